#include "kube/auth/credentials.h"

#include "kube/auth/exec_plugin.h"
#include "model/json_fields.h"
#include "model/string_utils.h"

#define TOKEN_FILE_TTL MINUTE

/* Lets the queued requests use a plugin's credentials, even if the local clock says that they have already expired. */
#define MIN_PLUGIN_TTL SECOND

struct Credentials {
    uv_loop_t *loop;
    const KubeConfig *config;
    CredentialsRefreshCallback *on_refresh;
    void *data;
    Identity identity;
    json_t *identity_storage; /* owns the strings of a refreshed `identity` */
    Time expires_at;          /* wall-clock time, which advances during system suspend */
    ExecPlugin *plugin;
    uv_timer_t error_timer; /* reports `error_message` asynchronously */
    char *error_message;
};

Credentials *credentials_create(uv_loop_t *loop, const KubeConfig *config, CredentialsRefreshCallback *on_refresh,
                                void *data)
{
    Credentials *credentials = g_new(Credentials, 1);
    *credentials = (Credentials){
        .loop = loop,
        .config = config,
        .on_refresh = on_refresh,
        .data = data,
        .identity = {config->token},
        .expires_at = config->token_file || config->exec ? 0 : NEVER,
    };
    uv_timer_init(loop, &credentials->error_timer);
    credentials->error_timer.data = credentials;
    return credentials;
}

static void on_timer_closed(uv_handle_t *timer)
{
    Credentials *credentials = timer->data;
    json_decref(credentials->identity_storage);
    g_free(credentials->error_message);
    g_free(credentials);
}

void credentials_destroy(Credentials *credentials)
{
    if (credentials->plugin)
        exec_plugin_cancel(credentials->plugin);
    uv_close((uv_handle_t *)&credentials->error_timer, on_timer_closed);
}

static void on_error_timer(uv_timer_t *timer)
{
    Credentials *credentials = timer->data;
    g_autofree char *error_message = g_steal_pointer(&credentials->error_message);
    credentials->on_refresh(credentials->data, error_message);
}

static json_t *load_token(const char *path, GError **err)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, err))
        return NULL;
    json_t *token = *g_strstrip(text) && kube_is_valid_header_value(text) ? json_string(text) : NULL;
    if (!token)
        error_set(err, "%s does not contain a valid token", path);
    return token;
}

/* Keeps the previous token if the file cannot be read. */
static void read_token_file(Credentials *credentials)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *token = load_token(credentials->config->token_file, &error);
    if (token && !json_equal(token, credentials->identity_storage)) {
        json_decref(credentials->identity_storage);
        credentials->identity_storage = json_incref(token);
        credentials->identity.token = json_string_value(token);
    }
    if (credentials->identity.token) {
        credentials->expires_at = g_get_real_time() + TOKEN_FILE_TTL;
    } else {
        credentials->error_message = g_strdup(error->message);
        uv_timer_start(&credentials->error_timer, on_error_timer, 0, 0);
    }
}

static const char *get_nonempty_string(const json_t *status, const char *key)
{
    const char *text = field_get_string(status, key);
    return string_is_set(text) ? text : NULL;
}

static void handle_plugin_result(void *data, json_t *status, const char *error)
{
    Credentials *credentials = data;
    credentials->plugin = NULL;
    if (status) {
        json_decref(credentials->identity_storage);
        credentials->identity_storage = json_incref(status);
        credentials->identity =
            (Identity){get_nonempty_string(status, "token"), get_nonempty_string(status, "clientCertificateData"),
                       get_nonempty_string(status, "clientKeyData")};
        Time expiry = time_parse(field_get_string(status, "expirationTimestamp"));
        Time min_expiry = g_get_real_time() + MIN_PLUGIN_TTL;
        credentials->expires_at = expiry ? MAX(expiry, min_expiry) : NEVER;
    }
    credentials->on_refresh(credentials->data, error);
}

static bool is_refreshing(const Credentials *credentials)
{
    return credentials->plugin || credentials->error_message;
}

const Identity *credentials_get_identity(Credentials *credentials)
{
    if (!is_refreshing(credentials) && g_get_real_time() >= credentials->expires_at) {
        if (credentials->config->exec)
            credentials->plugin =
                exec_plugin_start(credentials->loop, credentials->config->exec, handle_plugin_result, credentials);
        else
            read_token_file(credentials);
    }
    return is_refreshing(credentials) ? NULL : &credentials->identity;
}

bool credentials_invalidate(Credentials *credentials)
{
    if (!credentials->config->token_file && !credentials->config->exec)
        return false;
    credentials->expires_at = 0;
    return true;
}
