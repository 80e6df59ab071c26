#include "kube/auth/exec_plugin.h"

#include "kube/auth/client_config.h"
#include "model/json_fields.h"
#include "model/string_utils.h"

#include <unistd.h>

enum { MAX_OUTPUT_SIZE = 1 << 20 };

struct ExecPlugin {
    const ExecConfig *exec;
    ExecPluginCallback *on_complete;
    void *data;
    uv_process_t process;
    uv_pipe_t pipe;
    uv_timer_t timer;
    int open_handle_count;
    bool running, output_at_eof;
    GString *output;
    char *failure;
    char read_buffer[4096];
};

static void on_handle_closed(uv_handle_t *handle)
{
    ExecPlugin *plugin = handle->data;
    if (--plugin->open_handle_count > 0)
        return;
    g_string_free(plugin->output, true);
    g_free(plugin->failure);
    g_free(plugin);
}

/* The handle of a running process is closed in on_plugin_exit, after the process is reaped. */
void exec_plugin_cancel(ExecPlugin *plugin)
{
    plugin->on_complete = NULL;
    uv_close((uv_handle_t *)&plugin->pipe, on_handle_closed);
    uv_close((uv_handle_t *)&plugin->timer, on_handle_closed);
    if (plugin->running)
        uv_process_kill(&plugin->process, SIGKILL);
}

/* Returns an error message, or NULL if `credential` is valid. The message never quotes the output, which may contain a
 * secret. */
static const char *validate_credential(const ExecConfig *exec, const json_t *credential)
{
    const json_t *status = field_get(credential, "status");
    const char *token = field_get_string(status, "token");
    const char *certificate = field_get_string(status, "clientCertificateData");
    const char *key = field_get_string(status, "clientKeyData");
    const char *expiry = field_get_string(status, "expirationTimestamp");
    bool has_certificate = string_is_set(certificate);
    if (g_strcmp0(field_get_string(credential, "kind"), "ExecCredential") != 0)
        return "did not print an ExecCredential";
    if (g_strcmp0(field_get_string(credential, "apiVersion"), exec->api_version) != 0)
        return "returned an apiVersion that differs from exec.apiVersion in the kubeconfig";
    if (has_certificate != string_is_set(key) || !(has_certificate || string_is_set(token)))
        return "returned neither a token nor a certificate with its key";
    if (!kube_is_valid_header_value(token))
        return "returned a token that contains a control character";
    return expiry && !time_parse(expiry) ? "returned an expirationTimestamp that is not an RFC 3339 timestamp" : NULL;
}

static void report_result(ExecPlugin *plugin, const char *failure)
{
    ExecPluginCallback *on_complete = plugin->on_complete;
    json_auto_t *credential = json_loadb(plugin->output->str, plugin->output->len, 0, NULL);
    failure = failure ? failure : validate_credential(plugin->exec, credential);
    g_autofree char *error =
        failure ? g_strdup_printf("the exec plugin %s %s", plugin->exec->arguments[0], failure) : NULL;
    exec_plugin_cancel(plugin);
    on_complete(plugin->data, error ? NULL : field_get(credential, "status"), error);
}

static void on_timeout(uv_timer_t *timer)
{
    ExecPlugin *plugin = timer->data;
    if (plugin->running) {
        g_autofree char *timeout = duration_format(plugin->exec->timeout);
        plugin->failure = g_strdup_printf("timed out after %s", timeout);
    }
    report_result(plugin, plugin->failure);
}

static void on_plugin_exit(uv_process_t *process, int64_t status, int signal_number)
{
    enum { DRAIN_TIMEOUT_MS = 100 };
    ExecPlugin *plugin = process->data;
    plugin->running = false;
    uv_close((uv_handle_t *)process, on_handle_closed);
    if (!plugin->on_complete)
        return;
    if (signal_number)
        plugin->failure = g_strdup_printf("was killed by signal %d", signal_number);
    else if (status)
        plugin->failure = g_strdup_printf("failed with exit code %d", (int)status);
    /* A child of the plugin, such as a browser, can keep the pipe open, so the wait for EOF is limited. */
    uv_timer_start(&plugin->timer, on_timeout, plugin->output_at_eof ? 0 : DRAIN_TIMEOUT_MS, 0);
}

static void provide_read_buffer(uv_handle_t *pipe, size_t suggested_size, uv_buf_t *buffer)
{
    ExecPlugin *plugin = pipe->data;
    *buffer = uv_buf_init(plugin->read_buffer, sizeof plugin->read_buffer);
}

static void on_output(uv_stream_t *pipe, ssize_t length, const uv_buf_t *buffer)
{
    ExecPlugin *plugin = pipe->data;
    if (length < 0) {
        plugin->output_at_eof = true;
        if (!plugin->running)
            report_result(plugin, plugin->failure);
    } else if (g_string_append_len(plugin->output, buffer->base, length)->len > MAX_OUTPUT_SIZE) {
        report_result(plugin, "printed more than 1 MiB");
    }
}

ExecPlugin *exec_plugin_start(uv_loop_t *loop, const ExecConfig *exec, ExecPluginCallback *on_complete, void *data)
{
    ExecPlugin *plugin = g_new(ExecPlugin, 1);
    *plugin = (ExecPlugin){
        .exec = exec, .on_complete = on_complete, .data = data, .open_handle_count = 3, .output = g_string_new(NULL)};
    uv_pipe_init(loop, &plugin->pipe, false);
    uv_timer_init(loop, &plugin->timer);
    /* UV_CREATE_PIPE creates a socket, which a script cannot open as /dev/stdout. */
    uv_file pipe_fds[2] = {-1, -1};
    if (uv_pipe(pipe_fds, UV_NONBLOCK_PIPE, 0) == 0)
        uv_pipe_open(&plugin->pipe, pipe_fds[0]);
    uv_stdio_container_t streams[] = {
        {.flags = exec->interactive ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDIN_FILENO},
        {.flags = UV_INHERIT_FD, .data.fd = pipe_fds[1]},
        {.flags = UV_INHERIT_FD, .data.fd = STDERR_FILENO},
    };
    uv_process_options_t options = {
        .exit_cb = on_plugin_exit,
        .file = exec->arguments[0],
        .args = exec->arguments,
        .env = exec->environment,
        .stdio = streams,
        .stdio_count = G_N_ELEMENTS(streams),
    };
    int spawn_status = uv_spawn(loop, &plugin->process, &options);
    close(pipe_fds[1]);
    plugin->process.data = plugin->pipe.data = plugin->timer.data = plugin;
    plugin->running = spawn_status == 0;
    if (plugin->running) {
        uv_read_start((uv_stream_t *)&plugin->pipe, provide_read_buffer, on_output);
    } else {
        const char *hint = spawn_status == UV_ENOENT ? exec->install_hint : NULL;
        plugin->failure =
            g_strdup_printf("cannot be run: %s%s%s", uv_strerror(spawn_status), hint ? ". " : "", hint ? hint : "");
        uv_close((uv_handle_t *)&plugin->process, on_handle_closed);
    }
    uv_update_time(loop);
    uv_timer_start(&plugin->timer, on_timeout, plugin->running ? (uint64_t)(exec->timeout / MILLISECOND) : 0, 0);
    return plugin;
}
