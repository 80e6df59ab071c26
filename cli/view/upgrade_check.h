/* The decision logic for one poll of `check-eds upgrade`. Performs no I/O. */
#pragma once

#include "strategy/revision/eds.h"

typedef enum { UPGRADE_IN_PROGRESS, UPGRADE_COMPLETE, UPGRADE_FAILED } UpgradeResult;

typedef struct {
    const Eds *eds; /* with its active and failed revisions, if the status names them and they are readable */
    double completion_percent; /* complete when more than this percentage of the pods is updated and available */
    int completion_min;        /* also complete when fewer than this many pods are not */
} UpgradeCheck;

/* Sets `message` to a one-line explanation of the result. */
UpgradeResult upgrade_check_evaluate(const UpgradeCheck *check, GString *message);
