#include "tests/unit/support.h"

#include <criterion/criterion.h>

json_t *test_parse_json(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    json_error_t error;
    json_t *value = json_loads(g_strdelimit(text, "'", '"'), JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    cr_assert(value, "%s in %s", error.text, text);
    return value;
}

Labels test_parse_labels(const char *pairs)
{
    Labels labels = {0};
    g_auto(GStrv) items = g_strsplit(pairs, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) pair = g_strsplit(*item, "=", 2);
        labels_set(&labels, pair[0], pair[1]);
    }
    return labels;
}

Node *test_create_node(const char *name, const char *label_pairs)
{
    Node *node = node_new();
    node->name = atom_new(name);
    node->labels = test_parse_labels(label_pairs);
    node->ready = true;
    return node;
}

void test_add_taint(Node *node, const char *key, TaintEffect effect)
{
    node->taints = g_renew(Taint, node->taints, node->taint_count + 1);
    node->taints[node->taint_count++] = (Taint){atom_new(key), atom_new(""), effect};
}
