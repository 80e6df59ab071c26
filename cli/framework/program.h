/* The entry point that kubectl-eds and check-eds share. */
#pragma once

#include "cli/framework/command.h"

/* Parses `argv`, runs the selected command and returns the exit code. Prints an error to stderr as "Error: ...". */
int program_run(const Program *program, char **argv);
