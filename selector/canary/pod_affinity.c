#include "selector/canary/pod_affinity.h"

#include "model/api_constants.h"
#include "selector/canary/constraints_internal.h"
#include "selector/match/placement_internal.h"

/* A term resolved against the namespace and pod labels of one EDS. */
typedef struct {
    const PodAffinityTerm *term;
    const char *default_namespace;        /* the namespace of the EDS */
    Requirements *label_key_requirements; /* from matchLabelKeys and mismatchLabelKeys */
    GHashTable *matching_domains;         /* the topology key's values on the nodes that have a matching pod */
} ResolvedTerm;

struct PodAffinityIndex {
    GArray *canary_terms, *template_terms; /* ResolvedTerm */
    /* The template matches its own affinity terms, and no existing pod does. The scheduler then ignores those terms on
     * any node that has their topology keys. */
    bool is_first_self_affine_pod;
};

/* Returns the labels of a pod created from the template. */
static Labels build_pod_labels(const SelectionInput *input)
{
    const Labels *template_labels = &input->placement->pod_labels;
    Labels labels = {0};
    for (size_t i = 0; i < template_labels->count; i++)
        if (validate_label_value(template_labels->items[i].value, NULL)) /* the value may be used in a PodQuery */
            labels_set(&labels, template_labels->items[i].key, template_labels->items[i].value);
    if (!input->placement->is_daemonset)
        labels_set(&labels, LABEL_EDS_NAME, input->name);
    return labels;
}

static void add_label_key_requirements(Requirements *requirements, GStrv keys, Operator op, const Labels *pod_labels)
{
    for (; *keys; keys++)
        if (labels_find(pod_labels, *keys))
            requirements_add(requirements, *keys, op, NAMES(labels_find(pod_labels, *keys)));
}

static void resolved_term_clear(void *data)
{
    ResolvedTerm *resolved = data;
    g_array_unref(resolved->label_key_requirements);
    g_hash_table_unref(resolved->matching_domains);
}

static GArray *resolve_terms(const Affinity *affinity, const SelectionInput *input)
{
    g_auto(Labels) pod_labels = build_pod_labels(input);
    GArray *terms = g_array_new(false, false, sizeof(ResolvedTerm));
    g_array_set_clear_func(terms, resolved_term_clear);
    for (size_t i = 0; i < affinity->pod_terms->len; i++) {
        const PodAffinityTerm *term = &g_array_index(affinity->pod_terms, PodAffinityTerm, i);
        ResolvedTerm resolved = {term, input->namespace, requirements_new(), g_hash_table_new(NULL, NULL)};
        add_label_key_requirements(resolved.label_key_requirements, term->match_label_keys, OP_IN, &pod_labels);
        add_label_key_requirements(resolved.label_key_requirements, term->mismatch_label_keys, OP_NOT_IN, &pod_labels);
        g_array_append_val(terms, resolved);
    }
    return terms;
}

static void pod_query_free(void *data)
{
    PodQuery *pod_query = data;
    g_free(pod_query->namespace);
    g_free(pod_query->label_selector);
    g_free(pod_query);
}

/* Skips duplicates. */
static void add_pod_query(AffinityQuery *query, const char *namespace, const char *selector)
{
    for (size_t i = 0; i < query->pod_queries->len; i++) {
        const PodQuery *existing = query->pod_queries->pdata[i];
        if (g_strcmp0(existing->namespace, namespace) == 0 && g_str_equal(existing->label_selector, selector))
            return;
    }
    PodQuery pod_query = {g_strdup(namespace), g_strdup(selector)};
    g_ptr_array_add(query->pod_queries, g_memdup2(&pod_query, sizeof pod_query));
}

static void add_term_queries(AffinityQuery *query, const ResolvedTerm *resolved)
{
    const PodAffinityTerm *term = resolved->term;
    g_autofree char *pod_selector = requirements_format(term->pod_selector, NULL);
    g_autofree char *key_selector = requirements_format(resolved->label_key_requirements, NULL);
    g_autofree char *selector =
        g_strconcat(pod_selector, *pod_selector && *key_selector ? "," : "", key_selector, NULL);
    if (term->namespace_selector) {
        add_pod_query(query, NULL, selector);
        query->needs_namespaces |= term->namespace_selector->len > 0;
        return;
    }
    if (!*term->namespaces)
        add_pod_query(query, resolved->default_namespace, selector);
    for (size_t i = 0; term->namespaces[i]; i++)
        add_pod_query(query, term->namespaces[i], selector);
}

static void add_affinity_queries(AffinityQuery *query, const Affinity *affinity, const SelectionInput *input)
{
    g_autoptr(GArray) terms = resolve_terms(affinity, input);
    for (size_t i = 0; i < terms->len; i++)
        if (g_array_index(terms, ResolvedTerm, i).term->pod_selector)
            add_term_queries(query, &g_array_index(terms, ResolvedTerm, i));
}

AffinityQuery *selection_build_affinity_query(const SelectionInput *input)
{
    g_autoptr(AffinityQuery) query = g_new0(AffinityQuery, 1);
    query->pod_queries = g_ptr_array_new_with_free_func(pod_query_free);
    add_affinity_queries(query, &input->constraints->affinity, input);
    add_affinity_queries(query, &input->placement->affinity, input);
    return query->pod_queries->len > 0 ? g_steal_pointer(&query) : NULL;
}

void affinity_query_free(AffinityQuery *query)
{
    if (query)
        g_ptr_array_unref(query->pod_queries);
    g_free(query);
}

static bool term_matches_namespace(const ResolvedTerm *resolved, const char *namespace,
                                   const AffinitySnapshot *snapshot)
{
    const PodAffinityTerm *term = resolved->term;
    if (g_strv_contains((const char *const *)term->namespaces, namespace))
        return true;
    if (!term->namespace_selector)
        return !*term->namespaces && g_str_equal(namespace, resolved->default_namespace);
    const Labels *labels = g_hash_table_lookup(snapshot->namespaces, namespace);
    if (labels)
        return requirements_match(term->namespace_selector, labels);
    g_auto(Labels) default_labels = {0};
    labels_set(&default_labels, LABEL_NAMESPACE_NAME, namespace);
    return requirements_match(term->namespace_selector, &default_labels);
}

static bool term_matches_pod(const ResolvedTerm *resolved, const char *namespace, const Labels *labels,
                             const AffinitySnapshot *snapshot)
{
    return resolved->term->pod_selector && requirements_match(resolved->term->pod_selector, labels) &&
           requirements_match(resolved->label_key_requirements, labels) &&
           term_matches_namespace(resolved, namespace, snapshot);
}

/* The scheduler counts a pod towards podAffinity only if it matches all podAffinity terms. */
static bool matches_all_affinity_terms(const GArray *terms, const char *namespace, const Labels *labels,
                                       const AffinitySnapshot *snapshot)
{
    for (size_t i = 0; i < terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(terms, ResolvedTerm, i);
        if (!resolved->term->is_anti_affinity && !term_matches_pod(resolved, namespace, labels, snapshot))
            return false;
    }
    return true;
}

/* Returns false if `node` lacks the term's topology key. */
static bool add_matching_domain(const ResolvedTerm *resolved, const Node *node)
{
    Atom domain = labels_get(&node->labels, resolved->term->topology_key);
    if (domain)
        g_hash_table_add(resolved->matching_domains, (void *)domain);
    return domain != NULL;
}

static void index_pod(PodAffinityIndex *index, const Pod *pod, const Node *node, const SelectionInput *input)
{
    const AffinitySnapshot *snapshot = input->affinity_snapshot;
    const char *namespace = pod->namespace ? pod->namespace : input->namespace;
    for (size_t i = 0; i < index->canary_terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(index->canary_terms, ResolvedTerm, i);
        if (term_matches_pod(resolved, namespace, &pod->labels, snapshot))
            add_matching_domain(resolved, node);
    }
    bool matches_affinity = matches_all_affinity_terms(index->template_terms, namespace, &pod->labels, snapshot);
    for (size_t i = 0; i < index->template_terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(index->template_terms, ResolvedTerm, i);
        if (resolved->term->is_anti_affinity && term_matches_pod(resolved, namespace, &pod->labels, snapshot))
            add_matching_domain(resolved, node);
        else if (!resolved->term->is_anti_affinity && matches_affinity && add_matching_domain(resolved, node))
            index->is_first_self_affine_pod = false;
    }
}

/* Indexes the bound, unfinished pods of the snapshot that do not belong to the workload itself. */
static void index_pods(PodAffinityIndex *index, const SelectionInput *input)
{
    g_autoptr(GHashTable) nodes_by_name = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < input->nodes->len; i++) {
        Node *node = input->nodes->pdata[i];
        g_hash_table_insert(nodes_by_name, (void *)node->name, node);
    }
    /* A DaemonSet's pods lack LABEL_EDS_NAME, so they are identified by name. */
    g_autoptr(GHashTable) owned_pod_names = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; input->pods && i < input->pods->len; i++) {
        const Pod *pod = input->pods->pdata[i];
        if (pod->name)
            g_hash_table_add(owned_pod_names, pod->name);
    }

    for (size_t i = 0; i < input->affinity_snapshot->pods->len; i++) {
        const Pod *pod = input->affinity_snapshot->pods->pdata[i];
        const Node *node = g_hash_table_lookup(nodes_by_name, pod->node);
        bool is_owned = g_strcmp0(pod->namespace, input->namespace) == 0 &&
                        (g_strcmp0(pod->eds_name, input->name) == 0 ||
                         (pod->name && g_hash_table_contains(owned_pod_names, pod->name)));
        if (node && pod->bound && !pod_is_finished(pod) && !is_owned)
            index_pod(index, pod, node, input);
    }
}

PodAffinityIndex *pod_affinity_index_new(const SelectionInput *input)
{
    PodAffinityIndex *index = g_new0(PodAffinityIndex, 1);
    index->canary_terms = resolve_terms(&input->constraints->affinity, input);
    index->template_terms = resolve_terms(&input->placement->affinity, input);
    if (input->affinity_snapshot && index->canary_terms->len + index->template_terms->len > 0) {
        g_auto(Labels) pod_labels = build_pod_labels(input);
        index->is_first_self_affine_pod =
            matches_all_affinity_terms(index->template_terms, input->namespace, &pod_labels, input->affinity_snapshot);
        index_pods(index, input);
    }
    return index;
}

void pod_affinity_index_free(PodAffinityIndex *index)
{
    g_array_unref(index->canary_terms);
    g_array_unref(index->template_terms);
    g_free(index);
}

static bool is_in_matching_domain(const ResolvedTerm *resolved, const Node *node)
{
    return g_hash_table_contains(resolved->matching_domains, labels_get(&node->labels, resolved->term->topology_key));
}

Atom pod_affinity_find_failed_canary_term(const PodAffinityIndex *index, const Node *node, bool is_anti_affinity)
{
    for (size_t i = 0; i < index->canary_terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(index->canary_terms, ResolvedTerm, i);
        if (resolved->term->weight == 0 && resolved->term->is_anti_affinity == is_anti_affinity &&
            is_in_matching_domain(resolved, node) == is_anti_affinity)
            return resolved->term->topology_key;
    }
    return NULL;
}

Atom pod_affinity_find_failed_template_term(const PodAffinityIndex *index, const Node *node)
{
    for (size_t i = 0; i < index->template_terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(index->template_terms, ResolvedTerm, i);
        const PodAffinityTerm *term = resolved->term;
        bool is_ignored =
            !term->is_anti_affinity && index->is_first_self_affine_pod && labels_get(&node->labels, term->topology_key);
        if (!is_ignored && is_in_matching_domain(resolved, node) == term->is_anti_affinity)
            return term->topology_key;
    }
    return NULL;
}

int pod_affinity_get_node_weight(const PodAffinityIndex *index, const Node *node)
{
    int weight = 0;
    for (size_t i = 0; i < index->canary_terms->len; i++) {
        const ResolvedTerm *resolved = &g_array_index(index->canary_terms, ResolvedTerm, i);
        if (is_in_matching_domain(resolved, node))
            weight += resolved->term->is_anti_affinity ? -resolved->term->weight : resolved->term->weight;
    }
    return weight;
}
