#include "strategy/analysis/check.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <string.h>

#define RESULT(type, result) "{'status':'success','data':{'resultType':'" type "','result':" result "}}"
#define SERIES(value) "{'metric':{},'value':[1.5,'" value "']}"
#define VECTOR(series) RESULT("vector", "[" series "]")
#define SCALAR_WITH(fields, value) \
    "{'status':'success'," fields ",'data':{'resultType':'scalar','result':[1,'" value "']}}"
#define LABELED_SERIES(labels, value) "{'metric':{" labels "},'value':[1.5,'" value "']}"

static GateResult evaluate_response(GateKind kind, int status_code, const char *single_quoted_body)
{
    g_autofree char *body = g_strdelimit(g_strdup(single_quoted_body), "'", '"');
    return gate_check_evaluate(&(GateCheck){.kind = kind, .min = 0, .max = 1}, status_code, body, strlen(body));
}

static GateCheck *create_check(const Gate *gate)
{
    void *names[] = {"a.example", "b", "agent-1"};
    GPtrArray nodes = {names, 2};
    GPtrArray pods = {names + 2, 1};
    GPtrArray empty = {0};
    return gate_check_new(gate, &(GateContext){"ns", "agent", "agent-x", 1, &nodes, &empty, &pods});
}

Test(gate_check, expands_placeholders)
{
    static const struct {
        const char *query, *expanded;
    } cases[] = {
        {"up{node=~\"{{ canaryNodes }}\"}", "up{node=~\"a\\\\.example|b\"}"},
        {"up{node=~'{{canaryNodes}}',pod=~'{{ canaryPods }}'}", "up{node=~'a\\\\.example|b',pod=~'agent-1'}"},
        {"up{node=~`{{ canaryNodes }}`}", "up{node=~`a\\.example|b`}"},
        {"up{instance=~\"{{ canaryNodes }}:9100\"}", "up{instance=~\"(?:a\\\\.example|b):9100\"}"},
        {"up{node=~\"{{ stableNodes }}\"}", "up{node=~\"[^\\\\s\\\\S]\"}"},
        {"# it's `x\nup{a=\"\\\"`\",b=~\"{{ canaryNodes }}\"}", "# it's `x\nup{a=\"\\\"`\",b=~\"a\\\\.example|b\"}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GateCheck *check = create_check(&(Gate){.kind = GATE_METRIC, .query = (char *)cases[i].query});
        cr_expect_str_eq(check->body, cases[i].expanded, "%s: got %s", cases[i].query, check->body);
        gate_check_free(check);
    }
}

Test(gate_check, body_is_null_if_the_expanded_query_exceeds_the_size_limit)
{
    g_autofree char *name = g_strnfill(MAX_QUERY_SIZE / 2, 'n');
    GPtrArray nodes = {(void **)&name, 1};
    GateContext context = {"ns", "agent", "agent-x", 1, &nodes, &nodes, &nodes};
    GateCheck *at_limit =
        gate_check_new(&(Gate){.kind = GATE_METRIC, .query = "{{stableNodes}}{{canaryNodes}}"}, &context);
    GateCheck *over_limit =
        gate_check_new(&(Gate){.kind = GATE_METRIC, .query = "{{stableNodes}} {{canaryNodes}}"}, &context);
    cr_expect(at_limit->body && !over_limit->body);
    gate_check_free(at_limit);
    gate_check_free(over_limit);
}

Test(gate_check, webhook_body_identifies_the_canary)
{
    GateCheck *check = create_check(&(Gate){.kind = GATE_WEBHOOK, .name = "smoke"});
    json_auto_t *body = json_loads(check->body, 0, NULL);
    json_auto_t *expected =
        test_parse_json("{'namespace':'ns','name':'agent','revision':'agent-x','step':1,'gate':'smoke',"
                        "'type':'rollout','canaryNodes':['a.example','b'],'canaryPods':['agent-1']}");
    cr_expect(json_equal(body, expected), "%s", check->body);
    gate_check_free(check);
}

Test(gate_check, maps_responses_to_outcomes)
{
    static const struct {
        GateKind kind;
        int status_code;
        const char *body;
        GateOutcome expected_outcome;
    } cases[] = {
        {GATE_METRIC, 200, VECTOR(SERIES("0") "," SERIES("1e0")), GATE_PASSED},
        {GATE_METRIC, 200, VECTOR(SERIES("0") "," SERIES("1.01")), GATE_FAILED},
        {GATE_METRIC, 200, VECTOR(SERIES("-0.1")), GATE_FAILED},
        {GATE_METRIC, 200, VECTOR(SERIES("+Inf")), GATE_FAILED},
        {GATE_METRIC, 200, VECTOR(SERIES("NaN") "," SERIES("2")), GATE_FAILED},
        {GATE_METRIC, 200, VECTOR(SERIES("NaN") "," SERIES("1")), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, VECTOR(SERIES("1") "," SERIES("")), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, VECTOR(SERIES("0x")), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, VECTOR("{'histogram':[1,{}]}"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, VECTOR(""), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, RESULT("scalar", "[1,'0.5']"), GATE_PASSED},
        {GATE_METRIC, 200, RESULT("string", "[1,'0.5']"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'isPartial':false,'warnings':null", "0"), GATE_PASSED},
        {GATE_METRIC, 200, SCALAR_WITH("'isPartial':true", "0"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'isPartial':true", "2"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':[],'infos':['any note']", "0"), GATE_PASSED},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':['PromQL info: not a counter']", "0"), GATE_PASSED},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':['PromQL info: not a counter']", "2"), GATE_FAILED},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':['PromQL info: a','store is down']", "0"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':['PromQL warning: bad bucket']", "2"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':[7]", "0"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, SCALAR_WITH("'warnings':'store is down'", "0"), GATE_INCONCLUSIVE},
        {GATE_METRIC, 200, "<html>", GATE_INCONCLUSIVE},
        {GATE_METRIC, 500, VECTOR(SERIES("1")), GATE_INCONCLUSIVE},
        {GATE_METRIC, 0, "", GATE_INCONCLUSIVE},
        {GATE_WEBHOOK, 204, "", GATE_PASSED},
        {GATE_WEBHOOK, 302, "", GATE_FAILED},
        {GATE_WEBHOOK, 500, "", GATE_FAILED},
        {GATE_WEBHOOK, 429, "", GATE_INCONCLUSIVE},
        {GATE_WEBHOOK, 503, "", GATE_INCONCLUSIVE},
        {GATE_WEBHOOK, 0, "", GATE_INCONCLUSIVE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GateResult result = evaluate_response(cases[i].kind, cases[i].status_code, cases[i].body);
        cr_expect_eq(result.outcome, cases[i].expected_outcome, "%d %s: %s", cases[i].status_code, cases[i].body,
                     result.message);
    }
}

Test(gate_check, failure_message_has_the_value_threshold_and_labels)
{
#define ABOVE "the value is above thresholdRange.max: "
    static const struct {
        const char *body, *expected;
    } cases[] = {
        {RESULT("scalar", "[1,'50.25']"), ABOVE "50.25 > 1"},
        {VECTOR(SERIES("-0.1")), "the value is below thresholdRange.min: -0.1 < 0"},
        {VECTOR(SERIES("+Inf")), ABOVE "inf > 1"},
        {VECTOR(SERIES("1.0000000000000002")), ABOVE "1.0000000000000002 > 1"},
        {VECTOR(LABELED_SERIES("'node':'a'", "0") "," LABELED_SERIES("'job':'x y','node':'b'", "2")),
         ABOVE "2 > 1 for {job=\"x y\", node=\"b\"}"},
        {VECTOR(LABELED_SERIES("'a\\n':'\\u001b[2J\\u0000\\r\\u009b\\u202e\\u2028\\u00e9'", "2")),
         ABOVE "2 > 1 for {a=\"[2Jé\"}"},
        {VECTOR(LABELED_SERIES("'a':'\\'\\\\%s','b':7", "2")), ABOVE "2 > 1 for {a=\"\\\"\\\\%s\", b=\"\"}"},
        {VECTOR("{'metric':[1],'value':[1,'2']}"), ABOVE "2 > 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GateResult result = evaluate_response(GATE_METRIC, 200, cases[i].body);
        cr_expect_str_eq(result.message, cases[i].expected, "%s: got %s", cases[i].body, result.message);
    }
}

Test(gate_check, failure_message_is_truncated_at_a_character_boundary)
{
    for (int padding = 0; padding < 3; padding++) {
        g_autoptr(GString) labels = g_string_new(NULL);
        for (int i = 0; i < 20; i++) {
            g_string_append_printf(labels, "'label%d':'%*s", i, padding, "");
            for (int j = 0; j < 1000; j++)
                g_string_append(labels, "€");
            g_string_append(labels, "',");
        }
        g_autofree char *body = g_strdup_printf(VECTOR(LABELED_SERIES("%s'z':''", "2")), labels->str);
        GateResult result = evaluate_response(GATE_METRIC, 200, body);
        cr_expect(g_utf8_validate(result.message, -1, NULL) && strstr(result.message, "...\", label2=") &&
                      g_str_has_suffix(result.message, "€..."),
                  "%s", result.message);
    }
}
