/* Shell completion. The shell scripts and kubectl get their candidates from the hidden `__complete` command. */
#pragma once

#include "cli/framework/command.h"

extern const Command COMPLETION_COMMANDS[];

/* The last element of `args` is the word to complete. Prints each candidate, then the directive that kubectl
 * expects. */
void completion_print_candidates(const Program *program, char **args);
