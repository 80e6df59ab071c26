#include "controller/metrics/text_format.h"

struct MetricSet {
    GTree *families; /* metric name -> GString with its lines */
};

static int compare_names(const void *a, const void *b, void *data)
{
    return strcmp(a, b);
}

static void free_lines(void *lines)
{
    g_string_free(lines, TRUE);
}

MetricSet *metric_set_new(void)
{
    MetricSet *metrics = g_new(MetricSet, 1);
    metrics->families = g_tree_new_full(compare_names, NULL, NULL, free_lines);
    return metrics;
}

void metric_set_free(MetricSet *metrics)
{
    g_tree_unref(metrics->families);
    g_free(metrics);
}

static void append_label(GString *lines, const char *name, const char *value)
{
    g_autoptr(GString) escaped = g_string_new(value);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    g_string_replace(escaped, "\n", "\\n", 0);
    g_string_append_printf(lines, "%s=\"%s\"", name, escaped->str);
}

void metric_set_add(MetricSet *metrics, const char *name, const char *help, const char *const *labels, double value)
{
    GString *lines = g_tree_lookup(metrics->families, name);
    if (!lines) {
        lines = g_string_new(NULL);
        g_string_printf(lines, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
                        g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        g_tree_insert(metrics->families, (char *)name, lines);
    }
    g_string_append(lines, name);
    char separator = '{';
    for (; labels && labels[0]; labels += 2) {
        if (labels[1]) {
            append_label(g_string_append_c(lines, separator), labels[0], labels[1]);
            separator = ',';
        }
    }
    g_string_append_printf(lines, "%s %.15g\n", separator == ',' ? "}" : "", value);
}

void metric_set_format(MetricSet *metrics, GString *out)
{
    for (GTreeNode *node = g_tree_node_first(metrics->families); node; node = g_tree_node_next(node))
        g_string_append(out, ((const GString *)g_tree_node_value(node))->str);
}
