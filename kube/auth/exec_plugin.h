/* Runs a credential plugin as a child process, and validates the ExecCredential that it prints. */
#pragma once

#include "kube/auth/exec_config.h"

#include <uv.h>

typedef struct ExecPlugin ExecPlugin;

/* Exactly one of `status` (of a valid ExecCredential) and `error` is set. Both are borrowed. */
typedef void ExecPluginCallback(void *data, json_t *status, const char *error);

/* `exec` must outlive the result, which frees itself after `on_complete`. The callback never runs synchronously. */
ExecPlugin *exec_plugin_start(uv_loop_t *loop, const ExecConfig *exec, ExecPluginCallback *on_complete, void *data);

/* Kills the process. Valid only before `on_complete`, which is then not called. */
void exec_plugin_cancel(ExecPlugin *plugin);
