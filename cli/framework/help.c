#include "cli/framework/help.h"

#include "cli/framework/argument_parser.h"

#include <stdio.h>
#include <string.h>

static void print_options(const char *heading, const GOptionEntry *options)
{
    printf("\n%s:\n", heading);
    for (const GOptionEntry *option = options; option->long_name; option++) {
        char short_flag[] = {'-', option->short_name, ',', 0};
        g_autofree char *syntax = g_strjoin(" ", option->long_name, option->arg_description, NULL);
        printf("  %3s --%-28s %s\n", option->short_name ? short_flag : "", syntax, option->description);
    }
}

void help_print_command(const Program *program, const Command *command)
{
    printf("%s.\n", command->summary);
    if (command->details)
        printf("\n%s\n", command->details);
    g_autofree char *usage = g_strjoin(" ", program->name, command->name, command->arguments, NULL);
    printf("\nUsage:\n  %s [flags]\n\nExamples:\n", usage);
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", 0);
    for (char **example = examples; *example && **example; example++)
        printf("  %s %s\n", program->name, *example);
    if (command->options)
        print_options("Flags", command->options);
    print_options("Common flags", COMMON_OPTIONS);
}

bool help_print_command_group(const Program *program, const char *group)
{
    g_autoptr(GPtrArray) commands = program_list_commands(program);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < commands->len; i++) {
        const Command *command = commands->pdata[i];
        if (command_get_name_in_group(command, group))
            g_string_append_printf(list, "  %-24s%s\n", command->name, command->summary);
    }
    if (list->len == 0)
        return false;
    printf("%s.\n\nUsage:\n  %s COMMAND [flags]\n\nCommands:\n%s\n", program->summary, program->name, list->str);
    printf("Run \"%s COMMAND --help\" for the flags and examples of a command.\n", program->name);
    return true;
}
