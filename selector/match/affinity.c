#include "selector/match/affinity.h"

#define REQUIRED_FIELD "requiredDuringSchedulingIgnoredDuringExecution"
#define PREFERRED_FIELD "preferredDuringSchedulingIgnoredDuringExecution"

enum { MAX_WEIGHT = 100 };

typedef struct {
    Requirements *match_expressions, *match_fields;
    Atom name_key; /* "metadata.name" */
    int weight;
} NodeSelectorTerm;

/* The output array for a list of terms, and the attributes that its terms inherit. */
typedef struct {
    GArray *terms;
    ParseMode mode;
    int weight;
    bool is_anti_affinity;
} TermContext;

typedef bool TermReader(const TermContext *context, const json_t *json, GError **err);

static void node_term_clear(void *data)
{
    NodeSelectorTerm *term = data;
    g_array_unref(term->match_expressions);
    g_array_unref(term->match_fields);
    atom_unref(term->name_key);
}

static void pod_term_clear(void *data)
{
    PodAffinityTerm *term = data;
    g_clear_pointer(&term->pod_selector, g_array_unref);
    g_clear_pointer(&term->namespace_selector, g_array_unref);
    g_strfreev(term->match_label_keys);
    g_strfreev(term->mismatch_label_keys);
    g_strfreev(term->namespaces);
    atom_unref(term->topology_key);
}

static GArray *term_array_new(size_t term_size, GDestroyNotify clear_term)
{
    GArray *terms = g_array_new(false, true, term_size);
    g_array_set_clear_func(terms, clear_term);
    return terms;
}

static bool read_node_term(const TermContext *context, const json_t *json, GError **err)
{
    NodeSelectorTerm term = {requirements_new(), requirements_new(), atom_new("metadata.name"), context->weight};
    g_array_append_val(context->terms, term);
    return validate_object_fields(context->mode, json, NAMES("matchExpressions", "matchFields"), err) &&
           requirements_read(term.match_expressions, json, "matchExpressions", REQUIREMENT_NODE_LABEL, context->mode,
                             err) &&
           requirements_read(term.match_fields, json, "matchFields", REQUIREMENT_NODE_FIELD, context->mode, err);
}

static bool read_selector(const json_t *term, const char *field, ParseMode mode, Requirements **out, GError **err)
{
    if (!field_get(term, field))
        return true;
    *out = requirements_parse_selector(field_get(term, field), mode, err);
    return *out || error_prepend_path(err, "%s", field);
}

static bool read_label_keys(const json_t *term, const char *field, GStrv *out, GError **err)
{
    *out = read_string_array(term, field, validate_label_key, err);
    if (*out && **out && !field_get(term, "labelSelector"))
        return error_set_field(err, field, "requires labelSelector to be set");
    return *out != NULL;
}

static bool read_pod_term(const TermContext *context, const json_t *json, GError **err)
{
    PodAffinityTerm initial_term = {.weight = context->weight, .is_anti_affinity = context->is_anti_affinity};
    g_array_append_val(context->terms, initial_term);
    PodAffinityTerm *term = &g_array_index(context->terms, PodAffinityTerm, context->terms->len - 1);
    const char *topology_key = "";
    if (!validate_object_fields(context->mode, json,
                                NAMES("labelSelector", "matchLabelKeys", "mismatchLabelKeys", "namespaces",
                                      "namespaceSelector", "topologyKey"),
                                err) ||
        !read_selector(json, "labelSelector", context->mode, &term->pod_selector, err) ||
        !read_selector(json, "namespaceSelector", context->mode, &term->namespace_selector, err) ||
        !read_label_keys(json, "matchLabelKeys", &term->match_label_keys, err) ||
        !read_label_keys(json, "mismatchLabelKeys", &term->mismatch_label_keys, err) ||
        !field_read_string(json, "topologyKey", &topology_key, err))
        return false;
    if (!validate_label_key(topology_key, err))
        return error_prepend_path(err, "topologyKey");
    term->topology_key = atom_new(topology_key);
    term->namespaces = read_string_array(json, "namespaces", validate_namespace, err);
    return term->namespaces != NULL;
}

/* Parses a preferred term: {"weight": N, <field>: term}. */
static bool read_weighted_term(TermContext context, const json_t *json, const char *field, TermReader *read_term,
                               GError **err)
{
    if (!field_validate_keys(json, NAMES("weight", field), err))
        return false;
    json_int_t weight = json_integer_value(field_get(json, "weight"));
    if (weight < 1 || weight > MAX_WEIGHT)
        return error_set_field(err, "weight", "expected an integer from 1 to %d", MAX_WEIGHT);
    context.weight = (int)weight;
    return read_term(&context, field_get(json, field), err) || error_prepend_path(err, "%s", field);
}

/* Parses the array object[field]. `term_field` names the field that contains the term in each weighted entry, and is
 * NULL for required terms. */
static bool read_terms(TermContext context, const json_t *object, const char *field, const char *term_field,
                       TermReader *read_term, GError **err)
{
    json_t *entries = NULL;
    if (term_field && context.mode == PARSE_LENIENT)
        return true;
    if (!field_read_array(object, field, &entries, err))
        return false;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        if (!(term_field ? read_weighted_term(context, entry, term_field, read_term, err)
                         : read_term(&context, entry, err)))
            return error_prepend_path(err, "%s[%zu]", field, i);
    }
    return true;
}

static bool read_node_affinity(Affinity *affinity, const json_t *json, ParseMode mode, GError **err)
{
    if (!validate_object_fields(mode, json, NAMES(REQUIRED_FIELD, PREFERRED_FIELD), err))
        return false;
    const json_t *required = field_get(json, REQUIRED_FIELD);
    if (required)
        affinity->required_node_terms = term_array_new(sizeof(NodeSelectorTerm), node_term_clear);
    if (!validate_object_fields(mode, required, NAMES("nodeSelectorTerms"), err) ||
        !read_terms((TermContext){affinity->required_node_terms, mode}, required, "nodeSelectorTerms", NULL,
                    read_node_term, err))
        return error_prepend_path(err, REQUIRED_FIELD);
    return read_terms((TermContext){affinity->preferred_node_terms, mode}, json, PREFERRED_FIELD, "preference",
                      read_node_term, err);
}

static bool read_pod_affinity(Affinity *affinity, const json_t *json, bool is_anti_affinity, ParseMode mode,
                              GError **err)
{
    TermContext context = {affinity->pod_terms, mode, .is_anti_affinity = is_anti_affinity};
    return validate_object_fields(mode, json, NAMES(REQUIRED_FIELD, PREFERRED_FIELD), err) &&
           read_terms(context, json, REQUIRED_FIELD, NULL, read_pod_term, err) &&
           read_terms(context, json, PREFERRED_FIELD, "podAffinityTerm", read_pod_term, err);
}

bool affinity_read(Affinity *affinity, const json_t *object, ParseMode mode, GError **err)
{
    affinity->preferred_node_terms = term_array_new(sizeof(NodeSelectorTerm), node_term_clear);
    affinity->pod_terms = term_array_new(sizeof(PodAffinityTerm), pod_term_clear);
    const json_t *json = field_get(object, "affinity");
    if (!validate_object_fields(mode, json, NAMES("nodeAffinity", "podAffinity", "podAntiAffinity"), err))
        return error_prepend_path(err, "affinity");
    if (!read_node_affinity(affinity, field_get(json, "nodeAffinity"), mode, err))
        return error_prepend_path(err, "affinity.nodeAffinity");
    if (!read_pod_affinity(affinity, field_get(json, "podAffinity"), false, mode, err))
        return error_prepend_path(err, "affinity.podAffinity");
    return read_pod_affinity(affinity, field_get(json, "podAntiAffinity"), true, mode, err) ||
           error_prepend_path(err, "affinity.podAntiAffinity");
}

void affinity_clear(Affinity *affinity)
{
    g_clear_pointer(&affinity->required_node_terms, g_array_unref);
    g_clear_pointer(&affinity->preferred_node_terms, g_array_unref);
    g_clear_pointer(&affinity->pod_terms, g_array_unref);
}

static bool node_term_matches(const NodeSelectorTerm *term, const Node *node)
{
    Label name = {term->name_key, node->name};
    return term->match_expressions->len + term->match_fields->len > 0 &&
           requirements_match(term->match_expressions, &node->labels) &&
           requirements_match(term->match_fields, &(Labels){&name, 1});
}

bool affinity_matches_node(const Affinity *affinity, const Node *node)
{
    if (!affinity->required_node_terms)
        return true;
    for (size_t i = 0; i < affinity->required_node_terms->len; i++)
        if (node_term_matches(&g_array_index(affinity->required_node_terms, NodeSelectorTerm, i), node))
            return true;
    return false;
}

int affinity_get_node_weight(const Affinity *affinity, const Node *node)
{
    int weight = 0;
    for (size_t i = 0; i < affinity->preferred_node_terms->len; i++) {
        const NodeSelectorTerm *term = &g_array_index(affinity->preferred_node_terms, NodeSelectorTerm, i);
        weight += node_term_matches(term, node) ? term->weight : 0;
    }
    return weight;
}
