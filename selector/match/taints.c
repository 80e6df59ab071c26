#include "selector/match/taints.h"

#include "selector/match/requirement.h"

static const char *const EFFECT_NAMES[] = {
    [TAINT_PREFER_NO_SCHEDULE] = "PreferNoSchedule",
    [TAINT_NO_SCHEDULE] = "NoSchedule",
    [TAINT_NO_EXECUTE] = "NoExecute",
};

typedef struct {
    Atom key; /* NULL matches every key */
    Atom value;
    Operator op;          /* OP_IN represents Equal */
    unsigned effect_mask; /* one bit for each TaintEffect */
} Toleration;

const char *taint_effect_to_string(TaintEffect effect)
{
    return EFFECT_NAMES[effect];
}

static void toleration_clear(void *data)
{
    Toleration *toleration = data;
    atom_unref(toleration->key);
    atom_unref(toleration->value);
}

/* A toleration with an unknown operator or effect matches no taint. */
static bool read_toleration(GArray *tolerations, const json_t *json, GError **err)
{
    static const struct {
        const char *name;
        Operator op;
    } operators[] = {{"", OP_IN}, {"Equal", OP_IN}, {"Exists", OP_EXISTS}, {"Gt", OP_GT}, {"Lt", OP_LT}};
    const char *key = "";
    const char *value = "";
    const char *operator_name = "";
    const char *effect = "";
    if (!validate_object_fields(PARSE_LENIENT, json, NAMES(NULL), err) || !field_read_string(json, "key", &key, err) ||
        !field_read_string(json, "value", &value, err) || !field_read_string(json, "operator", &operator_name, err) ||
        !field_read_string(json, "effect", &effect, err))
        return false;
    unsigned effect_mask = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(EFFECT_NAMES); i++)
        if (!*effect || g_str_equal(effect, EFFECT_NAMES[i]))
            effect_mask |= 1U << i;
    for (size_t i = 0; i < G_N_ELEMENTS(operators); i++) {
        if (g_str_equal(operator_name, operators[i].name)) {
            Toleration toleration = {*key ? atom_new(key) : NULL, atom_new(value), operators[i].op, effect_mask};
            g_array_append_val(tolerations, toleration);
        }
    }
    return true;
}

GArray *tolerations_read(const json_t *pod_spec, GError **err)
{
    g_autoptr(GArray) tolerations = g_array_new(false, false, sizeof(Toleration));
    g_array_set_clear_func(tolerations, toleration_clear);
    json_t *entries = NULL;
    if (!field_read_array(pod_spec, "tolerations", &entries, err))
        return NULL;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        if (!read_toleration(tolerations, json_array_get(entries, i), err)) {
            error_prepend_path(err, "tolerations[%zu]", i);
            return NULL;
        }
    }
    return g_steal_pointer(&tolerations);
}

void tolerations_add(GArray *tolerations, const char *key, TaintEffect effect)
{
    Toleration toleration = {atom_new(key), NULL, OP_EXISTS, 1U << effect};
    g_array_append_val(tolerations, toleration);
}

static bool toleration_matches(const Toleration *toleration, const Taint *taint)
{
    if (!(toleration->effect_mask & (1U << taint->effect)) || (toleration->key && toleration->key != taint->key))
        return false;
    if (toleration->op == OP_EXISTS)
        return true;
    if (toleration->op == OP_IN)
        return toleration->value == taint->value;
    int64_t taint_value = 0;
    int64_t toleration_value = 0;
    return parse_int64(taint->value, &taint_value) && parse_int64(toleration->value, &toleration_value) &&
           (toleration->op == OP_GT ? taint_value > toleration_value : taint_value < toleration_value);
}

static bool is_tolerated(const GArray *tolerations, const Taint *taint)
{
    for (size_t i = 0; i < tolerations->len; i++)
        if (toleration_matches(&g_array_index(tolerations, Toleration, i), taint))
            return true;
    return false;
}

const Taint *taints_find_untolerated(const GArray *tolerations, const Node *node, TaintPredicate *is_ignored)
{
    const Taint *most_severe = NULL;
    for (size_t i = 0; i < node->taint_count; i++) {
        const Taint *taint = &node->taints[i];
        if (taint->effect > (most_severe ? most_severe->effect : TAINT_PREFER_NO_SCHEDULE) &&
            !is_tolerated(tolerations, taint) && !(is_ignored && is_ignored(taint)))
            most_severe = taint;
    }
    return most_severe;
}

const Taint *taints_find(const Node *node, TaintPredicate *predicate)
{
    for (size_t i = 0; i < node->taint_count; i++)
        if (predicate(&node->taints[i]))
            return &node->taints[i];
    return NULL;
}

bool taint_is_scale_down(const Taint *taint)
{
    /* Before version 1.0, Karpenter used the key karpenter.sh/disruption. */
    return g_strv_contains(NAMES("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"),
                           taint->key);
}

bool taint_is_not_ready(const Taint *taint)
{
    return g_strv_contains(NAMES(NODE_TAINT("not-ready"), NODE_TAINT("unreachable")), taint->key);
}

bool taint_is_node_lifecycle(const Taint *taint)
{
    return g_str_has_prefix(taint->key, NODE_TAINT("")) ||
           g_str_equal(taint->key, "node.cloudprovider.kubernetes.io/shutdown") || taint_is_scale_down(taint);
}

bool node_is_marked_for_removal(const Node *node)
{
    return node->cordoned || node->deleting || taints_find(node, taint_is_scale_down);
}
