/* Prints --help text from the command tables. */
#pragma once

#include "cli/framework/command.h"

void help_print_command(const Program *program, const Command *command);

/* Lists the commands in `group`, such as "canary", or all commands if `group` is NULL. Returns false if there are
 * none. */
bool help_print_command_group(const Program *program, const char *group);
