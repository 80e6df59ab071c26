#include "cli/plan/pod_requests.h"

#include "model/json_fields.h"
#include "model/quantity.h"

json_t *resource_list_parse(const json_t *quantities)
{
    json_t *list = json_object();
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)quantities, name, value) {
        Quantity quantity = 0;
        if (!quantity_from_json(value, &quantity, NULL))
            quantity = 0;
        json_object_set_new(list, name, json_integer(MAX(quantity_to_milli(quantity), 0)));
    }
    return list;
}

json_int_t resource_list_get(const json_t *list, const char *name)
{
    return json_integer_value(field_get(list, name));
}

void resource_list_add(json_t *sum, const json_t *addend)
{
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)addend, name, value) {
        json_int_t current = resource_list_get(sum, name);
        json_object_set_new(sum, name, json_integer(current + MIN(json_integer_value(value), INT64_MAX - current)));
    }
}

static void raise_to_maximum(json_t *maximum, json_t *list)
{
    const char *name;
    json_t *value;
    json_object_foreach (list, name, value)
        if (json_integer_value(value) >= resource_list_get(maximum, name))
            json_object_set(maximum, name, value);
}

char *resource_format_quantity(const char *name, json_int_t milli_value)
{
    const json_int_t kibibyte = 1024LL * 1000;
    bool is_size = g_strv_contains(NAMES("memory", "ephemeral-storage"), name) || g_str_has_prefix(name, "hugepages-");
    json_auto_t *text = is_size && milli_value % kibibyte == 0
                            ? json_sprintf("%" JSON_INTEGER_FORMAT "Ki", milli_value / kibibyte)
                            : json_sprintf("%" JSON_INTEGER_FORMAT "m", milli_value);
    return quantity_canonicalize(text, NULL);
}

/* The API server defaults a missing request to the limit. */
static json_t *get_container_requests(const json_t *resources)
{
    json_t *requests = resource_list_parse(field_get(resources, "limits"));
    json_object_update_new(requests, resource_list_parse(field_get(resources, "requests")));
    return requests;
}

/* A sidecar runs beside every later container. Any other init container runs only beside the earlier sidecars. */
static json_t *aggregate_container_requests(const json_t *pod_spec, const json_t *overrides)
{
    json_t *total = json_object();
    json_auto_t *init_peak = json_object();
    size_t i;
    json_t *container;
    json_array_foreach (field_get(pod_spec, "initContainers"), i, container) {
        json_auto_t *requests = get_container_requests(field_get(container, "resources"));
        if (g_strcmp0(field_get_string(container, "restartPolicy"), "Always") == 0) {
            resource_list_add(total, requests);
        } else {
            resource_list_add(requests, total);
            raise_to_maximum(init_peak, requests);
        }
    }
    json_array_foreach (field_get(pod_spec, "containers"), i, container) {
        const json_t *override = field_get(overrides, field_get_string(container, "name") ?: "");
        json_auto_t *requests = get_container_requests(override ?: field_get(container, "resources"));
        resource_list_add(total, requests);
    }
    raise_to_maximum(total, init_peak);
    return total;
}

json_t *pod_requests_compute(const json_t *pod_spec, const json_t *overrides)
{
    json_t *total = aggregate_container_requests(pod_spec, overrides);
    /* A pod-level request defaults to the containers' requests if there are any, and otherwise to the limit. */
    const json_t *pod_resources = field_get(pod_spec, "resources");
    json_object_update_missing_new(total, resource_list_parse(field_get(pod_resources, "limits")));
    json_object_update_new(total, resource_list_parse(field_get(pod_resources, "requests")));
    json_auto_t *overhead = resource_list_parse(field_get(pod_spec, "overhead"));
    resource_list_add(total, overhead);
    json_object_set_new(total, "pods", json_integer(1000));
    return total;
}
