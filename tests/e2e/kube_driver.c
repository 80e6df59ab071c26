/* Exposes the API client to the end-to-end tests: reads one JSON command per line from stdin, and writes one JSON event
 * per line to stdout. Shuts down at EOF, and exits with 0 if no libuv handle remains open. */
#include "kube/informer/informer.h"
#include "model/object_meta.h"
#include "tests/unit/kube/record_to_json.h"

#include <unistd.h>

typedef struct {
    const KubeResource *resource;
    Informer *informer;
} Subscription;

static KubeClient *client;
static GPtrArray *subscriptions;
static GString *input;

static void print_event(json_t *line)
{
    json_dumpf(line, stdout, JSON_COMPACT);
    puts("");
    fflush(stdout);
    json_decref(line);
}

static json_t *record_to_json(const KubeResource *resource, const void *record)
{
    if (!record)
        return json_null();
    if (resource == &KUBE_NODES)
        return node_record_to_json(record);
    return resource == &KUBE_PODS ? pod_record_to_json(record) : json_pack("{s:s}", "name", object_get_name(record));
}

static void on_change(void *data, const void *before, const void *after)
{
    const Subscription *subscription = data;
    print_event(json_pack("{s:s,s:o,s:o}", "type", "change", "before", record_to_json(subscription->resource, before),
                          "after", record_to_json(subscription->resource, after)));
}

static void on_sync(void *data, const KubeResponse *failure)
{
    if (failure)
        print_event(json_pack("{s:s,s:i,s:s}", "type", "failure", "code", failure->code, "message", failure->message));
    else
        print_event(json_pack("{s:s}", "type", "synced"));
}

/* Also prints the record decoded from the response's JSON, if the object is a Node or a Pod. */
static void handle_response(void *data, const KubeResponse *response)
{
    const char *kind = field_get_string(response->object, "kind");
    g_autoptr(Node) node = g_strcmp0(kind, "Node") == 0 ? node_from_json(response->object, NULL) : NULL;
    g_autoptr(Pod) pod = g_strcmp0(kind, "Pod") == 0 ? pod_from_json(response->object, NULL) : NULL;
    print_event(json_pack("{s:s,s:i,s:s,s:s,s:I,s:o}", "type", "response", "code", response->code, "reason",
                          response->reason, "message", response->message, "version",
                          (json_int_t)response->resource_version, "record",
                          node ? node_record_to_json(node) : record_to_json(&KUBE_PODS, pod)));
}

static void on_text(void *data, const char *text, size_t size)
{
    print_event(json_pack("{s:s,s:s%}", "type", "text", "text", text, size));
}

static const KubeResource *find_resource(const char *plural)
{
    static const KubeResource *const resources[] = {&KUBE_NODES, &KUBE_PODS, &KUBE_NAMESPACES, &KUBE_EDS};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        if (g_str_equal(resources[i]->plural, plural))
            return resources[i];
    g_error("unknown resource %s", plural);
}

static void execute_command(const json_t *command)
{
    const char *verb = field_get_string(command, "verb");
    KubeRequest request = {.resource = find_resource(field_get_string(command, "resource")),
                           .namespace = field_get_string(command, "namespace"),
                           .name = field_get_string(command, "name"),
                           .subresource = field_get_string(command, "subresource"),
                           .body = field_get(command, "body"),
                           .metadata_only = json_is_true(field_get(command, "metadata_only")),
                           .urgent = json_is_true(field_get(command, "urgent")),
                           .timeout = json_integer_value(field_get(command, "timeout")) * SECOND};
    if (g_str_equal(verb, "start_informer")) {
        Subscription *subscription = g_new(Subscription, 1);
        KubeQuery query = {request.resource, request.namespace, field_get_string(command, "selector")};
        subscription->resource = request.resource;
        subscription->informer = informer_create(client, &query, &(InformerHandler){on_change, on_sync, subscription});
        g_ptr_array_add(subscriptions, subscription);
    } else if (g_str_equal(verb, "stop_informer")) {
        g_ptr_array_remove_index(subscriptions, subscriptions->len - 1);
    } else if (g_str_equal(verb, "stream")) {
        kube_client_open_stream(client, &request, on_text, handle_response, NULL);
    } else {
        while (!g_str_equal(kube_verb_get_method(request.verb), verb))
            request.verb++;
        kube_client_send(client, &request, handle_response, NULL);
    }
}

static void free_subscription(void *data)
{
    Subscription *subscription = data;
    informer_destroy(subscription->informer);
    g_free(subscription);
}

static void on_stdin_readable(uv_poll_t *poll, int status, int events)
{
    char bytes[4096];
    ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size <= 0) {
        g_ptr_array_unref(subscriptions);
        kube_client_destroy(client);
        uv_close((uv_handle_t *)poll, NULL);
        return;
    }
    g_string_append_len(input, bytes, size);
    for (const char *end; (end = strchr(input->str, '\n'));) {
        json_auto_t *command = json_loadb(input->str, (size_t)(end - input->str), 0, NULL);
        g_string_erase(input, 0, end + 1 - input->str);
        execute_command(command);
    }
}

int main(void)
{
    g_autoptr(GError) error = NULL;
    KubeConfig *config = kube_config_load(&(KubeFlags){0}, &error);
    if (!config)
        g_error("%s", error->message);
    uv_loop_t *loop = uv_default_loop();
    client = kube_client_create(loop, config, "kube-driver");
    subscriptions = g_ptr_array_new_with_free_func(free_subscription);
    input = g_string_new(NULL);
    uv_poll_t stdin_poll;
    uv_poll_init(loop, &stdin_poll, STDIN_FILENO);
    uv_poll_start(&stdin_poll, UV_READABLE, on_stdin_readable);
    uv_run(loop, UV_RUN_DEFAULT);
    g_string_free(input, true);
    return uv_loop_close(loop) == 0 ? 0 : 1;
}
