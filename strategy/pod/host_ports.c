#include "strategy/pod/host_ports.h"

#include "model/json_fields.h"

typedef struct {
    json_int_t number;
    const char *protocol, *address;
} HostPort;

#define WILDCARD_ADDRESS "0.0.0.0"

static const char *get_string_or_default(const json_t *object, const char *key, const char *default_value)
{
    const char *value = field_get_string(object, key);
    return value && *value ? value : default_value;
}

/* With `host_network`, every containerPort is a host port. */
static void add_container_ports(GArray *ports, const json_t *container, bool host_network)
{
    size_t i;
    json_t *entry;
    json_array_foreach (field_get(container, "ports"), i, entry) {
        HostPort port = {json_integer_value(field_get(entry, host_network ? "containerPort" : "hostPort")),
                         get_string_or_default(entry, "protocol", "TCP"),
                         get_string_or_default(entry, "hostIP", WILDCARD_ADDRESS)};
        if (port.number > 0)
            g_array_append_val(ports, port);
    }
}

static GArray *list_host_ports(const json_t *template)
{
    GArray *ports = g_array_new(FALSE, FALSE, sizeof(HostPort));
    const json_t *spec = field_get(template, "spec");
    for (const char *const *key = NAMES("containers", "initContainers"); *key; key++) {
        size_t i;
        json_t *container;
        json_array_foreach (field_get(spec, *key), i, container)
            add_container_ports(ports, container, json_is_true(field_get(spec, "hostNetwork")));
    }
    return ports;
}

json_t *host_ports_extract(const json_t *template)
{
    if (!template)
        return NULL;
    g_autoptr(GArray) ports = list_host_ports(template);
    json_t *entries = json_array();
    for (guint i = 0; i < ports->len; i++) {
        const HostPort *port = &g_array_index(ports, HostPort, i);
        json_array_append_new(entries, json_pack("{s:I,s:s,s:s}", "hostPort", port->number, "protocol", port->protocol,
                                                 "hostIP", port->address));
    }
    return json_pack("{s:{s:[{s:o}]}}", "spec", "containers", "ports", entries);
}

static bool is_port_conflict(const HostPort *a, const HostPort *b)
{
    return a->number == b->number && g_str_equal(a->protocol, b->protocol) &&
           (g_str_equal(a->address, b->address) || g_str_equal(a->address, WILDCARD_ADDRESS) ||
            g_str_equal(b->address, WILDCARD_ADDRESS));
}

bool host_ports_conflict(const json_t *template, const json_t *other_template)
{
    g_autoptr(GArray) ports = list_host_ports(template);
    if (!other_template)
        return ports->len > 0;
    g_autoptr(GArray) other_ports = list_host_ports(other_template);
    for (guint i = 0; i < ports->len; i++)
        for (guint j = 0; j < other_ports->len; j++)
            if (is_port_conflict(&g_array_index(ports, HostPort, i), &g_array_index(other_ports, HostPort, j)))
                return true;
    return false;
}
