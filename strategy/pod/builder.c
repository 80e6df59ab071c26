#include "strategy/pod/builder.h"

#include "model/api_constants.h"
#include "model/canonical_json.h"
#include "model/object_meta.h"
#include "model/packed_template.h"
#include "selector/match/placement.h"

#include <string.h>

#define MAX_LABEL_VALUE_LENGTH 63

typedef enum {
    PLACEHOLDER_POD_NAME,
    PLACEHOLDER_NODE_NAME,
    PLACEHOLDER_LABELS, /* labels and annotations are appended to an object that is never empty */
    PLACEHOLDER_ANNOTATIONS,
    PLACEHOLDER_RESOURCES,
} PlaceholderKind;

/* A byte range of PodBuilder.text that differs between pods. */
typedef struct {
    PlaceholderKind kind;
    size_t start, end;
    const char *container; /* PLACEHOLDER_RESOURCES only; an Atom in PodBuilder.placeholders */
} Placeholder;

struct PodBuilder {
    Atom namespace;
    GString *text;
    GArray *placeholders; /* sorted by offset in `text` */
};

/* Address of a JSON value in the pod -> Placeholder. Keyed by address, so that no string in a template can be mistaken
 * for a placeholder. */
typedef GHashTable PlaceholderMap;

static json_t *add_placeholder(PlaceholderMap *placeholders, json_t *value, PlaceholderKind kind, const char *container)
{
    Placeholder placeholder = {.kind = kind, .container = container};
    g_hash_table_insert(placeholders, value, g_memdup2(&placeholder, sizeof placeholder));
    return value;
}

/* Returns the field `key`. If it is absent, sets it to the result of `create_value` first. */
static json_t *get_or_create_field(json_t *object, const char *key, json_t *(*create_value)(void))
{
    if (!field_get(object, key))
        json_object_set_new(object, key, create_value());
    return field_get(object, key);
}

/* As in a DaemonSet, the pod inherits only labels, annotations and finalizers from `template_metadata`. */
static json_t *build_metadata(const json_t *ers, json_t *template_metadata, PlaceholderMap *placeholders)
{
    json_t *labels = get_or_create_field(template_metadata, "labels", json_object);
    for (const char *const *key = NAMES(LABEL_CANARY, LABEL_SETTING_NAME, LABEL_SETTING_NAMESPACE); *key; key++)
        json_object_del(labels, *key);
    json_object_update_new(labels, json_pack("{s:s?,s:s}", LABEL_EDS_NAME, object_get_label(ers, LABEL_EDS_NAME),
                                             LABEL_ERS_NAME, object_get_name(ers)));
    /* An evicted pod is recreated at once, so Cluster API's drain would otherwise never end. */
    if (!field_get(labels, LABEL_DRAIN))
        json_object_set_new(labels, LABEL_DRAIN, json_string("skip"));

    json_t *annotations = get_or_create_field(template_metadata, "annotations", json_object);
    json_object_del(annotations, ANNOTATION_NODE_HASH);
    json_object_del(annotations, ANNOTATION_SETTING_HASH);
    json_object_update_new(annotations,
                           json_pack("{s:s?,s:s?,s:s}", ANNOTATION_TEMPLATE_HASH,
                                     field_get_string(field_get(ers, "spec"), "templateGeneration"),
                                     ANNOTATION_EXTRA_HASH, object_get_annotation(ers, ANNOTATION_EXTRA_HASH),
                                     KEY_AUTOSCALER_DAEMONSET_POD, "true"));

    return json_pack("{s:o,s:s+,s:s,s:O,s:O,s:O*,s:[o]}", "name",
                     add_placeholder(placeholders, json_string(""), PLACEHOLDER_POD_NAME, NULL), "generateName",
                     object_get_name(ers), "-", "namespace", object_get_namespace(ers), "labels",
                     add_placeholder(placeholders, labels, PLACEHOLDER_LABELS, NULL), "annotations",
                     add_placeholder(placeholders, annotations, PLACEHOLDER_ANNOTATIONS, NULL), "finalizers",
                     field_get(template_metadata, "finalizers"), "ownerReferences",
                     object_new_owner_reference(ers, KIND_ERS));
}

/* nodeSelectorTerms are ORed, so each term must require `node_name`. Existing matchFields are replaced, because they
 * can test only metadata.name. */
static void set_node_name_affinity(json_t *spec, json_t *node_name)
{
    json_t *node_affinity =
        get_or_create_field(get_or_create_field(spec, "affinity", json_object), "nodeAffinity", json_object);
    json_t *required =
        get_or_create_field(node_affinity, "requiredDuringSchedulingIgnoredDuringExecution", json_object);
    json_t *terms = get_or_create_field(required, "nodeSelectorTerms", json_array);
    if (json_array_size(terms) == 0)
        json_array_append_new(terms, json_object());
    json_auto_t *match_fields =
        json_pack("[{s:s,s:s,s:[O]}]", "key", "metadata.name", "operator", "In", "values", node_name);
    size_t i;
    json_t *term;
    json_array_foreach (terms, i, term)
        json_object_set(term, "matchFields", match_fields);
}

static json_t *build_spec(json_t *spec, BindingMode mode, PlaceholderMap *placeholders)
{
    placement_add_tolerations(get_or_create_field(spec, "tolerations", json_array));
    json_auto_t *node_name = add_placeholder(placeholders, json_string(""), PLACEHOLDER_NODE_NAME, NULL);
    if (mode == BIND_BY_NODE_NAME)
        json_object_set(spec, "nodeName", node_name);
    else
        set_node_name_affinity(spec, node_name);
    size_t i;
    json_t *container;
    json_array_foreach (field_get(spec, "containers"), i, container)
        if (field_get_string(container, "name"))
            add_placeholder(placeholders, get_or_create_field(container, "resources", json_object),
                            PLACEHOLDER_RESOURCES, field_get_string(container, "name"));
    return spec;
}

static void append_string(GString *out, const char *text)
{
    json_auto_t *string = json_string(text);
    canonical_json_append(out, string);
}

static void write_value(PodBuilder *builder, PlaceholderMap *placeholders, json_t *value);

/* Omits null fields, as the template hash does. */
static void write_fields(PodBuilder *builder, PlaceholderMap *placeholders, json_t *object)
{
    const char *separator = "";
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (json_is_null(value))
            continue;
        append_string(g_string_append(builder->text, separator), key);
        g_string_append_c(builder->text, ':');
        write_value(builder, placeholders, value);
        separator = ",";
    }
}

static void write_value(PodBuilder *builder, PlaceholderMap *placeholders, json_t *value)
{
    GString *text = builder->text;
    size_t start = text->len;
    if (json_is_object(value)) {
        g_string_append_c(text, '{');
        write_fields(builder, placeholders, value);
        g_string_append_c(text, '}');
    } else if (json_is_array(value)) {
        g_string_append_c(text, '[');
        for (size_t i = 0; i < json_array_size(value); i++) {
            g_string_append(text, i ? "," : "");
            write_value(builder, placeholders, json_array_get(value, i));
        }
        g_string_append_c(text, ']');
    } else {
        canonical_json_append(text, value);
    }
    Placeholder *placeholder = g_hash_table_lookup(placeholders, value);
    if (placeholder) {
        Placeholder located = {placeholder->kind, start, text->len, atom_new(placeholder->container)};
        g_array_append_val(builder->placeholders, located);
    }
}

PodBuilder *pod_builder_new(const json_t *ers, BindingMode mode)
{
    g_autoptr(GHashTable) placeholders = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    json_auto_t *template = spec_copy_template(field_get(ers, "spec"));
    json_auto_t *pod =
        json_pack("{s:s,s:s,s:o,s:O}", "apiVersion", "v1", "kind", "Pod", "metadata",
                  build_metadata(ers, get_or_create_field(template, "metadata", json_object), placeholders), "spec",
                  build_spec(get_or_create_field(template, "spec", json_object), mode, placeholders));
    PodBuilder *builder = g_new(PodBuilder, 1);
    *builder = (PodBuilder){atom_new(object_get_namespace(ers)), g_string_new(NULL),
                            g_array_new(FALSE, FALSE, sizeof(Placeholder))};
    write_value(builder, placeholders, pod);
    return builder;
}

void pod_builder_free(PodBuilder *builder)
{
    if (!builder)
        return;
    atom_unref(builder->namespace);
    for (guint i = 0; i < builder->placeholders->len; i++)
        atom_unref(g_array_index(builder->placeholders, Placeholder, i).container);
    g_string_free(builder->text, TRUE);
    g_array_unref(builder->placeholders);
    g_free(builder);
}

/* Appends a field to the JSON object at the end of `out`. Does nothing if `value` is NULL. */
static void append_field(GString *out, const char *key, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(g_string_truncate(out, out->len - 1), ",\"%s\":", key);
    append_string(out, value);
    g_string_append_c(out, '}');
}

static void append_labels(GString *out, const char *namespace, bool canary, const char *setting_name)
{
    append_field(out, LABEL_CANARY, canary ? "true" : NULL);
    /* This label is informational, so omit it if its length would make the API server reject the pod. */
    append_field(out, LABEL_SETTING_NAME,
                 setting_name && strlen(setting_name) <= MAX_LABEL_VALUE_LENGTH ? setting_name : NULL);
    append_field(out, LABEL_SETTING_NAMESPACE, setting_name ? namespace : NULL);
}

GBytes *pod_builder_render(PodBuilder *builder, const PodParameters *parameters)
{
    g_auto(NodeOverrides) overrides = resource_overrides_resolve(parameters->overrides, parameters->node);
    GString *out = g_string_sized_new(builder->text->len + 512);
    size_t copied_length = 0;
    for (guint i = 0; i < builder->placeholders->len; i++) {
        const Placeholder *placeholder = &g_array_index(builder->placeholders, Placeholder, i);
        g_string_append_len(out, builder->text->str + copied_length, (gssize)(placeholder->end - copied_length));
        copied_length = placeholder->end;
        size_t start = out->len - (placeholder->end - placeholder->start);
        switch (placeholder->kind) {
        case PLACEHOLDER_POD_NAME:
        case PLACEHOLDER_NODE_NAME:
            append_string(g_string_truncate(out, start),
                          placeholder->kind == PLACEHOLDER_POD_NAME ? parameters->name : parameters->node->name);
            break;
        case PLACEHOLDER_LABELS:
            append_labels(out, builder->namespace, parameters->canary, overrides.setting_name);
            break;
        case PLACEHOLDER_ANNOTATIONS:
            append_field(out, ANNOTATION_NODE_HASH, overrides.node_hash);
            append_field(out, ANNOTATION_SETTING_HASH, overrides.setting_hash);
            break;
        case PLACEHOLDER_RESOURCES:
            if (field_get(overrides.resources, placeholder->container))
                canonical_json_append(g_string_truncate(out, start),
                                      field_get(overrides.resources, placeholder->container));
            break;
        }
    }
    return g_string_free_to_bytes(g_string_append(out, builder->text->str + copied_length));
}
