/* The command tables of kubectl-eds, one per source file. kubectl_eds.c lists them. */
#pragma once

#include "cli/framework/command.h"

extern const Command ABORT_COMMANDS[], CANARY_COMMANDS[], CONVERT_COMMANDS[], DIFF_COMMANDS[], FREEZE_COMMANDS[],
    GET_COMMANDS[], HISTORY_COMMANDS[], LOGS_COMMANDS[], MIGRATE_COMMANDS[], PAUSE_COMMANDS[], PLAN_COMMANDS[],
    PODS_COMMANDS[], RESTART_COMMANDS[], RESUME_COMMANDS[], STATUS_COMMANDS[], UNDO_COMMANDS[];
