/* kubectl-eds: the kubectl plugin. */
#include "cli/commands/commands.h"
#include "cli/framework/completion.h"
#include "cli/framework/program.h"

static const Command *const COMMAND_TABLES[] = {
    PLAN_COMMANDS,  STATUS_COMMANDS, GET_COMMANDS,     PODS_COMMANDS,    CANARY_COMMANDS,     LOGS_COMMANDS,
    DIFF_COMMANDS,  RESUME_COMMANDS, ABORT_COMMANDS,   HISTORY_COMMANDS, UNDO_COMMANDS,       RESTART_COMMANDS,
    PAUSE_COMMANDS, FREEZE_COMMANDS, CONVERT_COMMANDS, MIGRATE_COMMANDS, COMPLETION_COMMANDS, NULL,
};

int main(int argc, char **argv)
{
    return program_run(
        &(Program){"kubectl eds", "kubectl-eds", "Inspect and manage ExtendedDaemonSet rollouts", COMMAND_TABLES},
        argv);
}
