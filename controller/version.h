/* The Git commit and the time of this build. */
#pragma once

extern const char BUILD_COMMIT[], BUILD_TIME[];
