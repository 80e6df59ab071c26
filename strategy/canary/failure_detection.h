/* Decides whether a running canary fails or pauses. Both results are latched in conditions of its ERS. */
#pragma once

#include "strategy/analysis/scheduler.h"

/* Returns STAGE_PERSIST if this or an earlier stage has changed any desired state. */
StageResult failure_detection_run(AnalysisScheduler *analysis, ReconcileContext *context);
