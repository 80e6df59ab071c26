#include "cli/framework/completion.h"

#include "cli/framework/argument_parser.h"
#include "model/object_meta.h"

#include <stdio.h>
#include <string.h>

static void print_candidate(const char *prefix, const char *word, const char *description)
{
    if (g_str_has_prefix(word, prefix))
        printf("%s%s%s\n", word, description ? "\t" : "", description ? description : "");
}

static void complete_flags(const char *prefix, const GOptionEntry *options)
{
    for (; options && options->long_name; options++) {
        g_autofree char *flag = g_strconcat("--", options->long_name, NULL);
        print_candidate(prefix, flag, options->description);
    }
}

/* Prints the values in `syntax` if it has the form "json|yaml". */
static void complete_values(const char *prefix, const char *syntax)
{
    g_auto(GStrv) values = g_strsplit(syntax && strchr(syntax, '|') ? syntax : "", "|", 0);
    for (char **value = values; *value; value++)
        print_candidate(prefix, *value, NULL);
}

static void complete_commands(const char *prefix, const Program *program, const char *group)
{
    g_autoptr(GPtrArray) commands = program_list_commands(program);
    g_autoptr(GHashTable) printed_words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        const char *rest = command_get_name_in_group(command, group);
        char *word = rest ? g_strndup(rest, strcspn(rest, " ")) : NULL;
        if (word && g_hash_table_add(printed_words, word))
            print_candidate(prefix, word, strchr(rest, ' ') ? NULL : command->summary);
    }
}

/* `kind_prefix` is prepended to each name: "eds/" or "". */
static void complete_object_names(const char *prefix, const Program *program, const CommandLine *line,
                                  const KubeResource *resource, const char *kind_prefix)
{
    const KubeFlags *parsed_flags = command_line_apply_flags(line, NULL);
    if (!parsed_flags)
        return;
    KubeFlags flags = *parsed_flags;
    flags.request_timeout = 3 * SECOND; /* the shell blocks until the request completes */
    g_autoptr(BlockingClient) client = blocking_client_new(&flags, program->binary);
    KubeQuery query = {resource, resource == &KUBE_NAMESPACES ? NULL : blocking_client_get_namespace(client)};
    g_autoptr(GPtrArray) objects = blocking_client_list_objects(client, &query, NULL);
    for (size_t i = 0; objects && i < objects->len; i++) {
        g_autofree char *word = g_strconcat(kind_prefix, object_get_name(objects->pdata[i]), NULL);
        print_candidate(prefix, word, NULL);
    }
}

static void complete_argument(const char *prefix, const Program *program, const CommandLine *line)
{
    const char *slash = strchr(prefix, '/');
    g_autofree char *kind_prefix = g_strndup(prefix, slash ? (size_t)(slash + 1 - prefix) : 0);
    bool is_daemonset = line->command->accepts_daemonset && argument_has_kind(&KUBE_DAEMONSETS, kind_prefix);
    const KubeResource *resource = is_daemonset ? &KUBE_DAEMONSETS : line->command->resource;
    if (!slash || argument_has_kind(resource, kind_prefix))
        complete_object_names(prefix, program, line, resource, kind_prefix);
}

/* Removes the last element of `args` and returns it. For --flag=value, removes only the value and sets
 * *has_inline_value, because kubectl's shell scripts expect candidates without the flag name. */
static const char *pop_current_word(char **args, bool *has_inline_value)
{
    if (!args[0])
        return "";
    char **last = &args[g_strv_length(args) - 1];
    char *equals = **last == '-' ? strchr(*last, '=') : NULL;
    if (!equals)
        return g_steal_pointer(last);
    *has_inline_value = true;
    *equals = '\0';
    return equals + 1;
}

void completion_print_candidates(const Program *program, char **args)
{
    bool has_inline_value = false;
    const char *prefix = pop_current_word(args, &has_inline_value);
    g_auto(CommandLine) line = {0};
    command_line_init(&line, program, args + (g_strcmp0(args[0], "help") == 0));
    const GOptionEntry *flag = g_steal_pointer(&line.option_without_value);
    char **arguments = (char **)line.arguments->pdata;

    if (flag && g_str_equal(flag->long_name, "namespace")) {
        complete_object_names(prefix, program, &line, &KUBE_NAMESPACES, "");
    } else if (flag || has_inline_value) {
        complete_values(prefix, flag ? flag->arg_description : NULL);
    } else if (prefix[0] == '-') {
        complete_flags(prefix, line.command ? line.command->options : NULL);
        complete_flags(prefix, COMMON_OPTIONS);
    } else if (!line.command && g_strv_length(arguments) <= 1) {
        complete_commands(prefix, program, arguments[0]);
    } else if (line.command && !arguments[0] && line.command->resource) {
        complete_argument(prefix, program, &line);
    } else if (line.command && !arguments[0]) {
        complete_values(prefix, line.command->arguments);
    }
    puts(flag && g_str_equal(flag->arg_description, "FILE")
             ? ":0"
             : ":4"); /* ":0" enables file name completion; ":4" disables it */
}

/* PROGRAM is a placeholder for Program.binary. */
static const struct {
    const char *shell, *script;
} SCRIPTS[] = {
    {"bash", "_PROGRAM() {\n"
             "    local line words\n"
             "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
             "    [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')\n"
             "    COMPREPLY=()\n"
             "    while IFS= read -r line; do\n"
             "        case $line in\n"
             "        :0) compopt -o default ;;\n"
             "        :*) ;;\n"
             "        *) COMPREPLY+=(\"${line%%$'\\t'*}\") ;;\n"
             "        esac\n"
             "    done < <(PROGRAM __complete \"${words[@]:1}\" 2>/dev/null)\n"
             "}\n"
             "complete -F _PROGRAM PROGRAM\n"},
    {"zsh", "#compdef PROGRAM\n"
            "_PROGRAM() {\n"
            "    local -a lines=(\"${(@f)$(PROGRAM __complete \"${(@)words[2,CURRENT]}\" 2>/dev/null)}\")\n"
            "    compset -P 1 '-*='\n"
            "    [[ $lines[-1] == :0 ]] && { _files; return }\n"
            "    lines=(\"${(@)${(@)lines[1,-2]}//$'\\t'/:}\")\n"
            "    _describe PROGRAM lines\n"
            "}\n"
            "if [[ $funcstack[1] == _PROGRAM ]]; then _PROGRAM; else compdef _PROGRAM PROGRAM; fi\n"},
    {"fish", "function __PROGRAM\n"
             "    set -l typed (commandline -ct)\n"
             "    set -l lines (PROGRAM __complete (commandline -opc)[2..] \"$typed\" 2>/dev/null)\n"
             "    set -l parts (string match -r -- '^(-[^=]*=|)(.*)' \"$typed\")\n"
             "    test \"$lines[-1]\" = :0; and set -a lines (__fish_complete_path \"$parts[3]\")\n"
             "    printf '%s\\n' \"$parts[2]\"(string match -v -- ':*' $lines)\n"
             "end\n"
             "complete -c PROGRAM -f -a '(__PROGRAM)'\n"},
};

static bool run_completion(Invocation *invocation, GError **err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SCRIPTS); i++) {
        if (!g_str_equal(invocation->arguments[0], SCRIPTS[i].shell))
            continue;
        g_autoptr(GString) script = g_string_new(SCRIPTS[i].script);
        g_string_replace(script, "PROGRAM", invocation->program->binary, 0);
        fputs(script->str, stdout);
        return true;
    }
    return error_set(err, "expected bash, zsh or fish, got \"%s\"", invocation->arguments[0]);
}

const Command COMPLETION_COMMANDS[] = {
    {
        .name = "completion",
        .arguments = "bash|zsh|fish",
        .summary = "Print a shell completion script for commands, flags and object names",
        .examples = "completion bash >> ~/.bashrc",
        .run = run_completion,
    },
    {0},
};
