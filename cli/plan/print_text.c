/* The human-readable output of `plan`. */
#include "cli/plan/print.h"

#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "model/json_fields.h"

#include <stdio.h>
#include <string.h>

/* Row limits without -o wide, which keep the output short enough for a pull request comment. */
enum { MAX_NODE_ROWS = 50, MAX_VALUE_ROWS = 12, MAX_UNCOVERED_ROWS = 10, BAR_WIDTH = 20 };

typedef struct {
    const Plan *plan;
    const Selection *selection;
    bool wide;
    GPtrArray *keys; /* Atom: the displayed label keys */
} PlanPrinter;

G_GNUC_PRINTF(2, 3) static void print_colored_line(Color color, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autoptr(GString) line = g_string_new(NULL);
    text_append_line(line, "%s", text);
    terminal_print(color, line->str);
}

static size_t limit_row_count(const PlanPrinter *printer, size_t count, size_t max_count)
{
    return printer->wide ? count : MIN(count, max_count);
}

static void print_omitted_count(size_t omitted_count, const char *description)
{
    if (omitted_count > 0)
        print_line("... and %zu more %s (-o wide shows all)", omitted_count, description);
}

static const char *get_label_name(const char *key)
{
    return strrchr(key, '/') ? strrchr(key, '/') + 1 : key;
}

/* Returns "zone" for topology.kubernetes.io/zone, unless another displayed key has the same name or -o wide is set. */
static const char *abbreviate_key(const PlanPrinter *printer, Atom key)
{
    for (size_t i = 0; i < printer->keys->len; i++)
        if (printer->keys->pdata[i] != key && g_str_equal(get_label_name(printer->keys->pdata[i]), get_label_name(key)))
            return key;
    return printer->wide ? key : get_label_name(key);
}

static const char *format_label_value(Atom value)
{
    if (!value)
        return "<none>";
    return *value ? value : "\"\"";
}

static void print_title(const Plan *plan)
{
    const Workload *workload = plan->input->workload;
    g_autoptr(GString) line = g_string_new(workload->kind == PLACEMENT_DAEMONSET ? "ds/" : "");
    g_string_append(line, workload->name);
    for (size_t i = 0; i < plan->changes->len; i++)
        g_string_append_printf(line, "%s %s", i ? "," : ":", (char *)plan->changes->pdata[i]);
    if (plan->changes->len == 0)
        g_string_append_printf(line, " in %s", workload->namespace);
    if (plan->removed_node_count == 0)
        g_string_append(line, "; no node loses its pod");
    else if (plan->removed_node_count > 0)
        g_string_append_printf(line, "; removes the pod from %d node%s", plan->removed_node_count,
                               text_get_plural_suffix(plan->removed_node_count));
    print_colored_line(plan->removed_node_count > 0 ? COLOR_YELLOW : COLOR_NONE, "%s", line->str);
}

static void print_filter_counts(const Plan *plan)
{
    const Selection *selection = plan->steps.selection;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_append_printf(line, "%u node%s", plan->input->nodes->len,
                           text_get_plural_suffix((int)plan->input->nodes->len));
    for (size_t i = 0; i < selection->filter_counts->len; i++) {
        const FilterCount *filter = &g_array_index(selection->filter_counts, FilterCount, i);
        g_string_append_printf(line, " > %d %s", filter->remaining_count, filter->label);
    }
    g_string_append_printf(line, " > %u selected", selection->selected_nodes->len);
    if (selection->selected_nodes->len > 0)
        g_string_append(line, selection->is_optimal ? " (optimal)" : " (best found)");
    print_colored_line(plan_is_blocked(plan) ? COLOR_RED : COLOR_GREEN, "%s", line->str);
}

static Table *new_node_table(const PlanPrinter *printer)
{
    g_autoptr(GStrvBuilder) headings = g_strv_builder_new();
    g_strv_builder_add(headings, "NODE");
    for (size_t k = 0; k < printer->keys->len; k++) {
        g_autofree char *heading = g_ascii_strup(abbreviate_key(printer, printer->keys->pdata[k]), -1);
        g_strv_builder_add(headings, heading);
    }
    if (printer->wide)
        g_strv_builder_add_many(headings, "CPU", "MEMORY", "GPUS", NULL);
    g_strv_builder_add(headings, "REASON");
    g_auto(GStrv) list = g_strv_builder_end(headings);
    return table_new(TABLE_PLAIN, (const char *const *)list);
}

/* Returns the selection reason of `node`, with label keys abbreviated as in the column headings. */
static char *format_selection_reason(const PlanPrinter *printer, const Node *node)
{
    g_autofree char *full_reason = selection_format_selection_reason(printer->selection, node);
    GString *reason = g_string_new(full_reason);
    for (size_t k = 0; k < printer->keys->len; k++) {
        g_autofree char *key = g_strdup_printf(" %s=", (Atom)printer->keys->pdata[k]);
        g_autofree char *short_key = g_strdup_printf(" %s=", abbreviate_key(printer, printer->keys->pdata[k]));
        g_string_replace(reason, key, short_key, 1);
    }
    return g_string_free(reason, false);
}

static void print_selected_nodes(const PlanPrinter *printer)
{
    const GPtrArray *selected_nodes = printer->selection->selected_nodes;
    size_t count = limit_row_count(printer, selected_nodes->len, MAX_NODE_ROWS);
    g_autoptr(Table) table = new_node_table(printer);
    for (size_t i = 0; i < count; i++) {
        const Node *node = selected_nodes->pdata[i];
        table_add_cell(table, node->name);
        for (size_t k = 0; k < printer->keys->len; k++)
            table_add_cell(table, format_label_value(labels_get(&node->labels, printer->keys->pdata[k])));
        if (printer->wide) {
            table_add_cell_printf(table, "%g", (double)node->cpu_milli / 1000);
            table_add_cell_printf(table, "%.4gGi", (double)node->memory_bytes / (1 << 30));
            table_add_cell_printf(table, "%" G_GINT64_FORMAT, node->gpu_count);
        }
        g_autofree char *reason = format_selection_reason(printer, node);
        table_add_cell(table, reason);
    }
    putchar('\n');
    table_print(table);
    print_omitted_count(selected_nodes->len - count, "canary nodes");
}

static void add_distribution_row(Table *table, const char *value, LabelValueCount value_count, int eligible_count)
{
    g_autofree char *bar = text_format_bar(value_count.eligible_count, eligible_count, BAR_WIDTH, "█", "");
    double percent = 100.0 * value_count.eligible_count / MAX(eligible_count, 1);
    table_add_cell(table, value);
    table_add_cell_printf(table, "%d", value_count.canary_count);
    if (percent > 0 && percent < 1)
        table_add_cell_printf(table, "%s <1%%", bar);
    else
        table_add_cell_printf(table, "%s %.0f%%", bar, percent);
}

static void print_label_distribution(const PlanPrinter *printer, Atom key)
{
    g_autoptr(GArray) value_counts = plan_compute_label_distribution(printer->plan, key);
    g_autofree char *heading = g_ascii_strup(abbreviate_key(printer, key), -1);
    g_autoptr(Table) table = table_new(TABLE_PLAIN, NAMES(heading, "CANARY", "ELIGIBLE"));
    size_t count = limit_row_count(printer, value_counts->len, MAX_VALUE_ROWS);
    LabelValueCount omitted = {0};
    for (size_t i = 0; i < value_counts->len; i++) {
        LabelValueCount value_count = g_array_index(value_counts, LabelValueCount, i);
        if (i < count) {
            add_distribution_row(table, format_label_value(value_count.value), value_count,
                                 printer->selection->eligible_count);
        } else {
            omitted.canary_count += value_count.canary_count;
            omitted.eligible_count += value_count.eligible_count;
        }
    }
    if (count < value_counts->len) {
        g_autofree char *omitted_label = g_strdup_printf("(%zu more)", value_counts->len - count);
        add_distribution_row(table, omitted_label, omitted, printer->selection->eligible_count);
    }
    putchar('\n');
    table_print(table);
}

static void print_rejected_nodes(const PlanPrinter *printer)
{
    g_autoptr(GPtrArray) nodes = selection_get_rejected_nodes(printer->selection);
    if (nodes->len == 0)
        return;
    g_autoptr(Table) table = table_new(TABLE_PLAIN, NAMES("NOT A CANDIDATE", "REASON"));
    for (size_t i = 0; i < nodes->len; i++) {
        g_autofree char *reason = selection_format_rejection_reason(printer->selection, nodes->pdata[i]);
        table_add_cell(table, ((const Node *)nodes->pdata[i])->name);
        table_add_cell(table, reason);
    }
    putchar('\n');
    table_print(table);
}

static void print_unmet_constraints(const PlanPrinter *printer)
{
    const Selection *selection = printer->selection;
    size_t count = limit_row_count(printer, selection->uncovered_values->len, MAX_UNCOVERED_ROWS);
    for (size_t i = 0; i < count; i++) {
        const UncoveredValue *uncovered = &g_array_index(selection->uncovered_values, UncoveredValue, i);
        print_colored_line(COLOR_YELLOW, "Not covered: %s=%s (%d node%s, %s)", abbreviate_key(printer, uncovered->key),
                           uncovered->value, uncovered->node_count, text_get_plural_suffix(uncovered->node_count),
                           uncovered->cause);
    }
    print_omitted_count(selection->uncovered_values->len - count, "not covered");
    for (size_t i = 0; i < selection->unmet_constraints->len; i++)
        print_colored_line(COLOR_YELLOW, "Not met: %s", (char *)selection->unmet_constraints->pdata[i]);
}

static void print_steps(const Plan *plan)
{
    g_autoptr(GString) line = g_string_new("Nodes per step");
    if (plan->steps.step_index > 0)
        g_string_append_printf(line, " (from step %zu)", plan->steps.step_index + 1);
    g_string_append_c(line, ':');
    for (size_t i = 0; i < plan->steps.node_counts->len; i++)
        g_string_append_printf(line, " %d,", g_array_index(plan->steps.node_counts, int, i));
    g_string_append_printf(line, " %d", plan->steps.selection->eligible_count);
    g_autofree char *total_pause = duration_format(plan->steps.total_pause);
    if (plan->steps.total_pause > 0)
        g_string_append_printf(line, "; requires at least %s", total_pause);
    if (plan->steps.approval_count > 0)
        g_string_append_printf(line, "%s %d approval%s", plan->steps.total_pause > 0 ? " and" : "; requires",
                               plan->steps.approval_count, text_get_plural_suffix(plan->steps.approval_count));
    print_line("%s", line->str);
}

/* Returns the label keys of the canary constraints or, if there are none, the default keys that an eligible node
 * has. */
static GPtrArray *get_displayed_keys(const Plan *plan)
{
    GPtrArray *keys = g_ptr_array_new_with_free_func((GDestroyNotify)atom_unref);
    for (size_t i = 0; i < plan->steps.selection->keys->len; i++)
        g_ptr_array_add(keys, (void *)atom_ref(plan->steps.selection->keys->pdata[i]));
    const char *const *default_keys = NAMES("topology.kubernetes.io/zone", "kubernetes.io/arch");
    for (; *default_keys && plan->steps.selection->keys->len == 0; default_keys++) {
        g_auto(Atom) key = atom_new(*default_keys);
        if (plan_has_eligible_node_with_label(plan, key))
            g_ptr_array_add(keys, (void *)atom_ref(key));
    }
    return keys;
}

void plan_print_text(const Plan *plan, bool wide)
{
    g_autoptr(GPtrArray) keys = get_displayed_keys(plan);
    PlanPrinter printer = {plan, plan->steps.selection, wide, keys};
    print_title(plan);
    print_filter_counts(plan);
    if (plan->workload_profile)
        print_line("nodeProfile requires %s", plan->workload_profile);
    if (plan->canary_profile)
        print_line("canary.nodeProfile requires %s", plan->canary_profile);
    if (plan->steps.selection->selected_nodes->len > 0) {
        print_selected_nodes(&printer);
        for (size_t k = 0; k < keys->len; k++)
            print_label_distribution(&printer, keys->pdata[k]);
    }
    if (wide)
        print_rejected_nodes(&printer);
    putchar('\n');
    if (plan_is_blocked(plan)) {
        g_autofree char *summary = step_selection_format_summary(&plan->steps);
        print_colored_line(COLOR_RED, "%s", summary);
    } else if (plan->steps.node_counts->len > 0) {
        print_unmet_constraints(&printer);
        print_steps(plan);
    }
    for (size_t i = 0; i < plan->warnings->len; i++)
        print_colored_line(COLOR_YELLOW, "Warning: %s", (char *)plan->warnings->pdata[i]);
}
