/* The `freeze-rollout` and `unfreeze-rollout` commands. */
#include "cli/commands/commands.h"
#include "cli/commands/pause_annotation.h"
#include "model/api_constants.h"

static const PauseAnnotation FREEZE = {ANNOTATION_FROZEN, "rollout", "frozen", "unfrozen",
                                       .is_used_by_migration = true};

static bool run_freeze(Invocation *invocation, GError **err)
{
    return pause_annotation_set(invocation, &FREEZE, true, err);
}

static bool run_unfreeze(Invocation *invocation, GError **err)
{
    return pause_annotation_set(invocation, &FREEZE, false, err);
}

const Command FREEZE_COMMANDS[] = {
    {
        .name = "freeze-rollout",
        .arguments = "NAME",
        .summary = "Stop replacing and creating pods",
        .examples = "freeze-rollout agent",
        .resource = &KUBE_EDS,
        .run = run_freeze,
    },
    {
        .name = "unfreeze-rollout",
        .arguments = "NAME",
        .summary = "Resume replacing and creating pods",
        .examples = "unfreeze-rollout agent",
        .resource = &KUBE_EDS,
        .run = run_unfreeze,
    },
    {0},
};
