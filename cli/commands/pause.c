/* The `pause-rolling-update` and `unpause-rolling-update` commands. */
#include "cli/commands/commands.h"
#include "cli/commands/pause_annotation.h"
#include "model/api_constants.h"

static const PauseAnnotation PAUSE = {ANNOTATION_ROLLING_UPDATE_PAUSED, "rolling update", "paused", "unpaused"};

static bool run_pause(Invocation *invocation, GError **err)
{
    return pause_annotation_set(invocation, &PAUSE, true, err);
}

static bool run_unpause(Invocation *invocation, GError **err)
{
    return pause_annotation_set(invocation, &PAUSE, false, err);
}

const Command PAUSE_COMMANDS[] = {
    {
        .name = "pause-rolling-update",
        .arguments = "NAME",
        .summary = "Stop replacing pods; nodes without a pod still get one",
        .examples = "pause-rolling-update agent",
        .resource = &KUBE_EDS,
        .run = run_pause,
    },
    {
        .name = "unpause-rolling-update",
        .arguments = "NAME",
        .summary = "Resume replacing pods",
        .examples = "unpause-rolling-update agent",
        .resource = &KUBE_EDS,
        .run = run_unpause,
    },
    {0},
};
