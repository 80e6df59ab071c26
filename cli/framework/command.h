/* The command tables of a program. Argument parsing, help and shell completion are all generated from them. */
#pragma once

#include "cli/client/blocking_client.h"
#include "model/error.h"

typedef struct Program Program;

typedef struct {
    const Program *program;
    BlockingClient *client;
    char **arguments; /* positional arguments after the command name; NULL-terminated */
    int exit_code;    /* set by the command; if it is 0 and the command fails, the program exits with 1 */
} Invocation;

typedef struct {
    const char *name;      /* "get", or a command group and a subcommand: "canary pause" */
    const char *arguments; /* "NAME": one required argument; "[NAME]": one optional argument; NULL: none */
    const char *summary;   /* one line */
    const char *details;   /* additional lines, or NULL */
    const char *examples;  /* one per line, without the program name */
    /* The command's flags, or NULL. For completion, an arg_description such as "json|yaml" lists the values, and
     * "FILE" selects file names. */
    const GOptionEntry *options;
    const KubeResource *resource; /* the resource type of the argument, or NULL */
    bool accepts_daemonset;       /* the argument can also be ds/NAME, so its KIND/ prefix is not removed */
    bool (*run)(Invocation *invocation, GError **err);
} Command;

struct Program {
    const char *name;    /* as the user types it: "kubectl eds" */
    const char *binary;  /* "kubectl-eds" */
    const char *summary; /* one line */
    /* A NULL-terminated list of arrays. Each array ends with a zeroed Command. */
    const Command *const *command_tables;
};

/* Returns all commands of `program`, in table order. The caller owns the array. */
GPtrArray *program_list_commands(const Program *program);

/* Returns the name of `command` without the prefix `group`, or NULL if it is not in `group`. If `group` is NULL,
 * returns the full name. */
const char *command_get_name_in_group(const Command *command, const char *group);

/* Returns "eds", "ers" or "ds". */
const char *resource_get_short_name(const KubeResource *resource);

/* Returns true if the KIND in `argument` (KIND/NAME) is the singular, plural or short name of `resource`. */
bool argument_has_kind(const KubeResource *resource, const char *argument);

/* Returns the name in "agent" or "eds/agent", or NULL if `argument` has a kind other than `resource`. */
const char *argument_get_name(const KubeResource *resource, const char *argument);
