/* The controller's flags and environment variables. */
#pragma once

#include "controller/log.h"
#include "strategy/pod/builder.h"
#include "strategy/spec/strategy.h"

/* The strings are borrowed from the arguments and the environment. */
typedef struct {
    const char *metrics_addr, *health_addr;
    const char *kubeconfig, *providers_file, *election_namespace; /* or NULL */
    GStrv namespaces;                                             /* NULL means all namespaces */
    bool leader_election, revert_failed_template;
    bool help, version;
    BindingMode binding;
    ValidationMode validation_mode;
    LogLevel log_level;
    LogEncoder log_encoder;
} Options;

enum { EXIT_USAGE = 2 };

/* `args` excludes the program name. Returns 0 on success. Otherwise sets `err` and returns the exit status. */
int options_parse(Options *options, char **args, char **environment, GError **err);
void options_clear(Options *options);

/* Returns the --help text. The caller frees it. */
char *options_format_help(void);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
