/* Parses a command line like kubectl: flags in any position, as -n x, -nx, -n=x, --namespace x or --namespace=x. */
#pragma once

#include "cli/framework/command.h"

/* The flags that every command accepts. */
extern const GOptionEntry COMMON_OPTIONS[];

typedef struct {
    const Command *command; /* NULL if the arguments match no command */
    GPtrArray *arguments;   /* positional arguments after the command name; `len` includes the terminating NULL */
    GPtrArray *flags;       /* normalized to --name or --name=value */
    const GOptionEntry *option_without_value;   /* the last flag, if its value is missing */
    const GOptionEntry *invalid_boolean_option; /* a boolean flag whose value is neither true nor false */
} CommandLine;

/* `args` excludes the program name. */
void command_line_init(CommandLine *line, const Program *program, char *const *args);
void command_line_clear(CommandLine *line);

bool command_line_has_flag(const CommandLine *line, const char *flag);

/* Stores each flag value in the arg_data of its GOptionEntry. Returns the common flags, or NULL on error. */
const KubeFlags *command_line_apply_flags(const CommandLine *line, GError **err);

/* Parses `text`, the value of `flag`, as a non-negative duration. */
bool command_line_parse_timeout(const char *flag, const char *text, Duration *timeout, GError **err);

/* Returns `name` followed by the flags that select its cluster and namespace, for use in a suggested command:
 * "agent -n ops --context prod". The caller frees the result. */
char *command_line_format_target(const char *name);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, command_line_clear)
