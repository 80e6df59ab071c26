/* The `plan` command. */
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "cli/plan/canary_flags.h"
#include "cli/plan/node_fit.h"
#include "cli/plan/print.h"
#include "model/json_fields.h"

enum { EXIT_NO_CANDIDATE = 2 };

static struct {
    char **files;
    char *node, *output;
    CanaryFlags canary;
} flags;

static const GOptionEntry OPTIONS[] = {
    {"filename", 'f', 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.files, "YAML or JSON, or - for standard input; repeatable",
     "FILE"},
    {"node", 0, 0, G_OPTION_ARG_STRING, &flags.node, "Explain why this node is or is not selected", "NODE"},
    {"output", 'o', 0, G_OPTION_ARG_STRING, &flags.output, "Output format", "json|wide"},
    {"replicas", 0, 0, G_OPTION_ARG_STRING, &flags.canary.replicas, "Number or percentage of canary nodes", "N"},
    {"selector", 'l', 0, G_OPTION_ARG_STRING, &flags.canary.selector, "Label selector for canary nodes", "SELECTOR"},
    {"anti-affinity-keys", 0, 0, G_OPTION_ARG_STRING, &flags.canary.anti_affinity_keys,
     "Label keys to spread the canary nodes across", "KEY,..."},
    {"coverage-keys", 0, 0, G_OPTION_ARG_STRING, &flags.canary.coverage_keys,
     "Label keys that need a canary node for each value", "KEY,..."},
    {0},
};

static const Node *find_node(const GPtrArray *nodes, const char *name)
{
    for (size_t i = 0; i < nodes->len; i++)
        if (g_strcmp0(((const Node *)nodes->pdata[i])->name, name) == 0)
            return nodes->pdata[i];
    return NULL;
}

static void print_plan(const Plan *plan, const Node *explained_node)
{
    if (g_strcmp0(flags.output, "json") == 0) {
        plan_print_json(plan, explained_node);
    } else if (explained_node) {
        g_autofree char *explanation = selection_explain_node(plan->steps.selection, explained_node);
        print_line("%s", explanation);
    } else {
        plan_print_text(plan, flags.output != NULL);
    }
}

static bool run_plan(Invocation *invocation, GError **err)
{
    if (flags.output && !g_strv_contains(NAMES("json", "wide"), flags.output))
        return error_set(err, "--output: expected json or wide, not \"%s\"", flags.output);
    json_auto_t *canary_fields = canary_flags_to_json(&flags.canary, err);
    g_auto(PlanInput) input = {0};
    if (!canary_fields || !plan_input_init(&input, &(PlanRequest){flags.files, invocation->arguments[0], canary_fields},
                                           invocation->client, err))
        return false;
    const Node *explained_node = find_node(input.nodes, flags.node);
    if (flags.node && !explained_node)
        return error_set(err, "--node: node \"%s\" not found", flags.node);

    g_auto(Plan) plan = {0};
    plan_init(&plan, &input);
    node_fit_check(invocation->client, &input, plan.steps.canary_nodes, plan.warnings);
    print_plan(&plan, explained_node);
    invocation->exit_code = plan_is_blocked(&plan) ? EXIT_NO_CANDIDATE : 0;
    return true;
}

const Command PLAN_COMMANDS[] = {
    {
        .name = "plan",
        .arguments = "[NAME]",
        .summary = "Show which canary nodes the controller would select, and why",
        .details =
            "NAME is an ExtendedDaemonSet; ds/NAME is a DaemonSet. Modifies nothing, and does not contact a cluster\n"
            "if the files contain Nodes. Exit codes: 1 invalid input, 2 no candidate node.",
        .examples = "plan agent\n"
                    "plan -f agent.yaml\n"
                    "plan -f agent.yaml -f nodes.json --node n0412\n"
                    "plan ds/kube-proxy -n kube-system --replicas 3 --anti-affinity-keys topology.kubernetes.io/zone",
        .options = OPTIONS,
        .resource = &KUBE_EDS,
        .accepts_daemonset = true,
        .run = run_plan,
    },
    {0},
};
