/* The exit code and output of `status`, and the result of `check-eds`, for the same objects. */
#include "cli/view/rollout_phase.h"
#include "cli/view/status_printer.h"
#include "cli/view/upgrade_check.h"
#include "tests/unit/support.h"

#include <criterion/criterion.h>
#include <string.h>

#define TEMPLATE "'template': {'spec': {'containers': [{'name': 'c', 'image': 'registry.example/agent:%d'}]}}"
#define BASE_TIME "2027-01-01T12:00:00Z"
#define CONDITION(type, status, reason)                                                                            \
    "{'type': '" type "', 'status': '" status "', 'reason': '" reason "', 'lastTransitionTime': '" BASE_TIME "', " \
    "'message': 'about r2'}"
#define CONDITIONS(list) "'conditions': [" list "]"
#define STATUS(fields) "{'status': {" fields "}}"
#define ANNOTATE(key, value) "{'metadata': {'annotations': {'" key "': '" value "'}}}"

#define CANARY                                                                                                    \
    "'activeReplicaSet': 'r1', 'state': 'Canary', 'canary': {'replicaSet': 'r2', 'step': 1, 'nodes': ['a', 'b', " \
    "'c']}, "
#define PAUSED_CANARY "'activeReplicaSet': 'r1', 'state': 'Canary Paused', 'canary': {'replicaSet': 'r2'}, "
#define PAUSED_ERS CONDITIONS(CONDITION("Canary-Paused", "True", "Error"))
#define FAILED_CANARY                                                                                                \
    "'activeReplicaSet': 'r1', 'state': 'Canary Failed', " CONDITIONS(                                               \
        "{'type': 'Canary-Failed', 'status': 'True', 'reason': 'CanaryFailed', 'message': 'canary failed with ers: " \
        "r2'}")
#define WAITING(reason) CONDITION("Waiting", "True", reason)
#define HOLDING(reason) CONDITIONS(CONDITION("Reconciling", "True", "Holding") "," WAITING(reason))
#define NO_ELIGIBLE_NODES                                      \
    "'desired': 0, 'current': 0, 'available': 0, " CONDITIONS( \
        CONDITION("Ready", "True", "NoEligibleNodes") "," CONDITION("Reconciling", "False", "NoEligibleNodes"))
#define FAILED_ERS CONDITIONS(CONDITION("Canary-Failed", "True", "Error"))
#define RECONCILING(reason) CONDITIONS(CONDITION("Reconciling", "True", reason))
#define READY CONDITIONS(CONDITION("Ready", "True", "Complete"))
#define STALLED(reason) CONDITION("Reconciling", "False", reason) "," CONDITION("Stalled", "True", reason)
#define OBSERVED "'observedGeneration': 2, "

/* An EDS of 100 pods with the revisions r1 and r2. r2 is active unless `eds_status` overrides status.activeReplicaSet.
 */
typedef struct {
    const char *name;
    int image_tag;                      /* the image tag in the EDS's template */
    const char *eds_status, *r2_status; /* JSON fields of the EDS status and of r2's status */
    const char *eds_patch;              /* merged into the EDS, or NULL */
} RolloutFixture;

static json_t *build_ers(int number, const char *status)
{
    return test_parse_json(
        "{'metadata': {'name': 'r%d', 'creationTimestamp': '2027-01-01T00:00:0%dZ', 'ownerReferences': "
        "[{'uid': 'u', 'controller': true}],"
        " 'annotations': {'" ANNOTATION_REVISION "': '%d', '" ANNOTATION_CANARY_PROGRESS
        "': '{\\'step\\': 1, \\'bakeStarted\\': \\'" BASE_TIME "\\'}'}},"
        " 'spec': {'templateGeneration': 'h', " TEMPLATE "}, 'status': {%s}}",
        number, number, number, number, status);
}

static void init_view(RolloutView *view, const RolloutFixture *fixture)
{
    json_auto_t *eds = test_parse_json(
        "{'metadata': {'name': 'agent', 'uid': 'u', 'generation': 2}, 'spec': {" TEMPLATE
        ", 'strategy': {'canary': {'steps':"
        " [{'replicas': 1}, {'replicas': 3, 'pause': {'duration': '30m'}}, {'replicas': 9, 'pause': {}}]}}},"
        " 'status': {'desired': 100, 'current': 100, 'available': 100,"
        " 'activeReplicaSet': 'r2', 'state': 'Running'}}",
        fixture->image_tag);
    json_auto_t *status = test_parse_json(STATUS("%s"), fixture->eds_status);
    json_auto_t *patch = test_parse_json("%s", fixture->eds_patch ? fixture->eds_patch : "{}");
    json_object_update_recursive(eds, status);
    json_object_update_recursive(eds, patch);
    g_autoptr(GPtrArray) revisions = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
    g_ptr_array_add(revisions, build_ers(2, fixture->r2_status));
    g_ptr_array_add(revisions,
                    build_ers(1, "'current': 100, 'available': 100, " CONDITIONS(CONDITION("Active", "False", ""))));
    rollout_view_init(view, eds, revisions);
}

Test(rollout_phase, computes_exit_code_and_upgrade_result_ignoring_stale_status)
{
    static const struct {
        RolloutFixture fixture;
        int exit_code;
        UpgradeResult upgrade_result;
    } cases[] = {
        {{"complete", 2, OBSERVED READY, "'available': 100"}, 0, UPGRADE_COMPLETE},
        {{"complete before the last edit", 2, "'observedGeneration': 1, " READY, "'available': 100"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"complete, generation pruned", 2, READY, "'available': 100"}, 0, UPGRADE_COMPLETE},
        {{"a newer template, generation pruned", 3, READY, "'available': 100"}, 4, UPGRADE_IN_PROGRESS},
        {{"an older template, generation pruned", 1, READY, "'available': 100"}, 4, UPGRADE_IN_PROGRESS},
        {{"complete by DataDog's controller", 2, "", "'desired': 100, 'available': 100"}, 0, UPGRADE_COMPLETE},
        {{"rolling by DataDog's controller", 2, "", "'desired': 100, 'available': 50"}, 4, UPGRADE_IN_PROGRESS},
        {{"nine pods remaining", 2, OBSERVED RECONCILING("Progressing"), "'available': 91"}, 4, UPGRADE_COMPLETE},
        {{"ten pods remaining", 2, OBSERVED RECONCILING("Progressing"), "'available': 90"}, 4, UPGRADE_IN_PROGRESS},
        {{"exactly 95%", 2, OBSERVED "'current': 1000, " RECONCILING("Progressing"), "'available': 950"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"above 95%", 2, OBSERVED "'current': 1000, " RECONCILING("Progressing"), "'available': 951"},
         4,
         UPGRADE_COMPLETE},
        {{"half of the nodes have no pod", 2, OBSERVED "'current': 50, " RECONCILING("Progressing"), "'available': 50"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"the nodes without a pod are unresponsive", 2,
          OBSERVED "'current': 50, 'ignoredUnresponsiveNodes': 50, " READY, "'available': 50"},
         0,
         UPGRADE_COMPLETE},
        {{"few pods, none available", 2, OBSERVED "'current': 3, " RECONCILING("Progressing"), "'current': 3"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"paused", 2, OBSERVED "'state': 'RollingUpdate Paused', " RECONCILING("Paused"), "'available': 95"},
         4,
         UPGRADE_FAILED},
        {{"stalled", 2, OBSERVED CONDITIONS(CONDITION("Stalled", "True", "")), "'available': 5"},
         1,
         UPGRADE_IN_PROGRESS},
        {{"halted at 96%", 2, OBSERVED CONDITIONS(STALLED("Halted")), "'available': 96"}, 1, UPGRADE_IN_PROGRESS},
        {{"pending: resumed", 2, OBSERVED CONDITIONS(STALLED("Halted")), "'available': 96",
          ANNOTATE(ANNOTATION_RESUME, "true")},
         4,
         UPGRADE_IN_PROGRESS},
        {{"DataDog's controller ignores resume", 2, "", "'desired': 100, 'available': 100",
          ANNOTATE(ANNOTATION_RESUME, "true")},
         0,
         UPGRADE_COMPLETE},
        {{"degraded at 96%", 2, OBSERVED CONDITIONS(STALLED("Degraded")), "'available': 96"}, 1, UPGRADE_IN_PROGRESS},
        {{"no available pod, with a stale ERS status", 2, OBSERVED RECONCILING("NoAvailablePods"), "'available': 100"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"Ready without an available pod", 2, OBSERVED "'available': 0, " READY, "'available': 100"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"Ready without an updated pod", 2, OBSERVED "'upToDate': 0, " READY, "'available': 0"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"DataDog's controller has not counted the nodes", 2, "", "'desired': 0, 'available': 0"},
         4,
         UPGRADE_IN_PROGRESS},
        {{"no eligible node", 2, OBSERVED NO_ELIGIBLE_NODES, ""}, 0, UPGRADE_COMPLETE},
        {{"no eligible node for a canary", 2, OBSERVED CANARY NO_ELIGIBLE_NODES, ""}, 0, UPGRADE_COMPLETE},
        {{"an invalid strategy", 2, OBSERVED CONDITIONS(STALLED("InvalidSpec")), "'available': 100"},
         1,
         UPGRADE_IN_PROGRESS},
        {{"progress deadline exceeded at 96%", 2, OBSERVED CONDITIONS(STALLED("ProgressDeadlineExceeded")),
          "'available': 96"},
         1,
         UPGRADE_COMPLETE},
        {{"an invalid spec with the previous template", 1,
          OBSERVED CANARY CONDITIONS(
              CONDITION("Reconciling", "False", "InvalidSpec") "," CONDITION("Stalled", "True", "")),
          ""},
         1,
         UPGRADE_IN_PROGRESS},
        {{"baking", 2, OBSERVED CANARY RECONCILING("Baking"), ""}, 4, UPGRADE_IN_PROGRESS},
        {{"awaiting approval", 2, OBSERVED CANARY RECONCILING("AwaitingApproval"), ""}, 3, UPGRADE_IN_PROGRESS},
        {{"pending: promoted", 2, OBSERVED CANARY RECONCILING("AwaitingApproval"), "",
          ANNOTATE(ANNOTATION_CANARY_PROMOTE, "r2/1")},
         4,
         UPGRADE_IN_PROGRESS},
        {{"promoted at an earlier step", 2, OBSERVED CANARY RECONCILING("AwaitingApproval"), "",
          ANNOTATE(ANNOTATION_CANARY_PROMOTE, "r2/0")},
         3,
         UPGRADE_IN_PROGRESS},
        {{"pending: validated", 2, OBSERVED CANARY RECONCILING("AwaitingApproval"), "",
          ANNOTATE(ANNOTATION_CANARY_VALID, "r2")},
         4,
         UPGRADE_IN_PROGRESS},
        {{"failed", 2, OBSERVED FAILED_CANARY, FAILED_ERS}, 1, UPGRADE_FAILED},
        {{"failed, generation pruned", 2, FAILED_CANARY, FAILED_ERS}, 1, UPGRADE_FAILED},
        {{"a fix after a failure, generation pruned", 3, FAILED_CANARY, FAILED_ERS}, 4, UPGRADE_IN_PROGRESS},
        {{"undone after a failure, generation pruned", 1, FAILED_CANARY, FAILED_ERS}, 4, UPGRADE_IN_PROGRESS},
        {{"pending: retried", 2, OBSERVED FAILED_CANARY, FAILED_ERS, ANNOTATE(ANNOTATION_CANARY_RETRY, "r2")},
         4,
         UPGRADE_IN_PROGRESS},
        {{"pending: aborted", 2, OBSERVED READY, "'available': 100, " FAILED_ERS}, 1, UPGRADE_FAILED},
        {{"reverted", 1,
          OBSERVED "'activeReplicaSet': 'r1', " CONDITIONS(
              CONDITION("Ready", "True", "") "," CONDITION("Canary-Failed", "False", "CanaryFailed")),
          FAILED_ERS},
         1,
         UPGRADE_FAILED},
        {{"superseded", 1,
          OBSERVED "'activeReplicaSet': 'r1', " CONDITIONS(
              CONDITION("Ready", "True", "") "," CONDITION("Canary-Failed", "False", "Superseded")),
          FAILED_ERS},
         0,
         UPGRADE_COMPLETE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(RolloutView) view = {0};
        init_view(&view, &cases[i].fixture);
        cr_expect_eq(display_phase_get_exit_code(display_phase_compute(&view)), cases[i].exit_code, "status: %s",
                     cases[i].fixture.name);
        g_autoptr(GString) message = g_string_new(NULL);
        UpgradeCheck check = {view.eds, 95, 10};
        cr_expect_eq(upgrade_check_evaluate(&check, message), cases[i].upgrade_result, "check-eds: %s: %s",
                     cases[i].fixture.name, message->str);
    }
}

Test(rollout_phase, ignores_a_reported_halt_that_the_ers_has_lifted)
{
    g_auto(RolloutView) view = {0};
    init_view(&view, &(RolloutFixture){"", 2, OBSERVED CONDITIONS(STALLED("Halted")), ""});
    UpdateProgress *update = &eds_find_revision(view.eds, "r2")->persisted.update;
    *update = (UpdateProgress){.started_at = SECOND, .halted_at = MINUTE};
    cr_expect_eq(display_phase_compute(&view), DISPLAY_PHASE_STALLED);
    update_progress_restart(update, HOUR);
    cr_expect_eq(display_phase_compute(&view), DISPLAY_PHASE_UNOBSERVED);
}

static char *render_report(const RolloutFixture *fixture, const char *revision_name, GArray *statuses)
{
    g_auto(RolloutView) view = {0};
    init_view(&view, fixture);
    GString *out = g_string_new(NULL);
    RevisionPods pods = {eds_find_revision(view.eds, revision_name), statuses};
    status_report_render(&(StatusReport){&view, &pods, statuses != NULL, "", time_parse(BASE_TIME) + 6 * MINUTE}, out);
    return g_string_free(out, FALSE);
}

Test(rollout_phase, report_contains_the_reason_and_the_next_command)
{
    static const struct {
        RolloutFixture fixture;
        const char *text;
    } cases[] = {
        {{"complete", 2, OBSERVED READY, "'available': 100"},
         "DONE  [############] 100/100 updated, 100/100 available  agent:2\n"},
        {{"complete before the ERS status is updated", 2, OBSERVED "'upToDate': 100, 'available': 100, " READY,
          "'available': 99"},
         "DONE  [############] 100/100 updated, 100/100 available  agent:2\n"},
        {{"rolling", 2, OBSERVED RECONCILING("Progressing"), "'available': 50"},
         "ROLLING after 6m  [######......] 50/100 updated, 100/100 available  agent:1 -> agent:2\nProgress: about "
         "r2\nNext: kubectl eds status agent "
         "--watch\n"},
        {{"rolling back", 1, OBSERVED "'activeReplicaSet': 'r1', 'desired': 103, " RECONCILING("Progressing"),
          "'current': 3"},
         "ROLLING after 6m  [###########.] 100/103 updated, 100/103 available  agent:2 -> agent:1\nProgress: about "
         "r2\nNext: kubectl eds status agent "
         "--watch\n"},
        {{"failed", 2, OBSERVED FAILED_CANARY, FAILED_ERS},
         "FAILED  [............] 0/100 updated, 100/100 available  agent:1 -> agent:2\nReason: revision r2 failed: "
         "Error, about r2\n"
         "Rolled back to agent:1 on 100 of 100 nodes.\n"
         "Next: kubectl eds undo agent\n  or: kubectl eds canary retry agent\n"},
        {{"failed while frozen", 2, OBSERVED "'desired': 103, " FAILED_CANARY, FAILED_ERS,
          ANNOTATE(ANNOTATION_FROZEN, "true")},
         "FAILED  [............] 0/103 updated, 100/103 available  agent:1 -> agent:2\nReason: revision r2 failed: "
         "Error, about r2\n"
         "Rollback is blocked because the rollout is frozen. agent:1 is available on 100 of 103 nodes.\n"
         "Next: kubectl eds unfreeze-rollout agent\n  or: kubectl eds undo agent\n"
         "  or: kubectl eds canary retry agent\n"},
        {{"failed under an invalid spec", 2, OBSERVED "'desired': 103, " CANARY CONDITIONS(STALLED("InvalidSpec")),
          FAILED_ERS},
         "FAILED  [............] 0/103 updated, 100/103 available  agent:1 -> agent:2\nReason: revision r2 failed: "
         "Error, about r2\n"
         "Rollback is blocked because the spec is invalid (about r2). agent:1 is available on 100 of 103 nodes.\n"
         "Next: kubectl eds get agent -o yaml\n"},
        {{"no eligible node", 2, OBSERVED "'desired': 0, 'available': 0, " READY, ""},
         "NO ELIGIBLE NODES  [............] 0/0 updated, 0/0 available  agent:2\nReason: about r2\nNext: kubectl eds "
         "plan agent\n"},
        {{"no available pod", 2, OBSERVED "'available': 0, " RECONCILING("NoAvailablePods"), ""},
         "NO AVAILABLE PODS after 6m  [............] 0/100 updated, 0/100 available  agent:1 -> agent:2\nReason: about "
         "r2\n"
         "Next: kubectl eds pods agent --select=not-ready\n  or: kubectl eds status agent --watch\n"},
        {{"degraded", 2, OBSERVED "'available': 50, " CONDITIONS(STALLED("Degraded") "," WAITING("PodCrashing")),
          "'available': 50"},
         "DEGRADED  [######......] 50/100 updated, 50/100 available  agent:1 -> agent:2\nReason: about r2\n"
         "Next: kubectl eds pods agent --select=not-ready\n  or: kubectl eds logs agent\n  or: kubectl eds abort "
         "agent\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = render_report(&cases[i].fixture, NULL, NULL);
        cr_expect_str_eq(text, cases[i].text, "%s: got\n%s", cases[i].fixture.name, text);
    }
}

Test(rollout_phase, report_suggests_the_action_that_unblocks_the_rollout)
{
    static const struct {
        RolloutFixture fixture;
        const char *line;
    } cases[] = {
        {{"no candidate", 2, OBSERVED CANARY HOLDING("NoCandidate"), ""}, "Next: kubectl eds plan agent\n"},
        {{"no candidate, past the deadline", 2,
          OBSERVED CANARY CONDITIONS(STALLED("ProgressDeadlineExceeded") "," WAITING("NoCandidate")), ""},
         "Next: kubectl eds plan agent\n"},
        {{"pod creation rejected", 2, OBSERVED HOLDING("PodRejected"), ""}, "Next: kubectl eds undo agent\n"},
        {{"the old DaemonSet has pods", 2, OBSERVED HOLDING("OldDaemonSet"), "",
          ANNOTATE(ANNOTATION_OLD_DAEMONSET, "old")},
         "Next: kubectl eds migrate ds/old\n"},
        {{"the old-daemonset annotation was removed", 2, OBSERVED HOLDING("OldDaemonSet"), ""},
         "Next: kubectl eds status agent --watch\n"},
        {{"blocked for another reason", 2, OBSERVED HOLDING("InputUnreadable"), "",
          ANNOTATE(ANNOTATION_OLD_DAEMONSET, "old")},
         "Next: kubectl eds status agent --watch\n"},
        {{"halted", 2, OBSERVED CONDITIONS(STALLED("Halted")), ""},
         "  or: kubectl eds resume agent\n  or: kubectl eds abort agent\n"},
        {{"halted and frozen", 2, OBSERVED CONDITIONS(STALLED("Halted")), "", ANNOTATE(ANNOTATION_FROZEN, "true")},
         "Next: kubectl eds unfreeze-rollout agent\n"},
        {{"paused automatically", 2, OBSERVED PAUSED_CANARY RECONCILING("Paused"), PAUSED_ERS},
         "Next: kubectl eds resume agent\n"},
        {{"paused by a user", 2, OBSERVED PAUSED_CANARY RECONCILING("Paused"), PAUSED_ERS,
          ANNOTATE(ANNOTATION_CANARY_PAUSED, "true")},
         "Next: kubectl eds canary unpause agent\n"},
        {{"paused by DataDog's controller", 2, PAUSED_CANARY CONDITIONS(""), PAUSED_ERS},
         "Next: kubectl eds canary unpause agent\n"},
        {{"manual by the controller's default", 2, OBSERVED CANARY RECONCILING("AwaitingApproval"), "",
          "{'spec': {'strategy': {'canary': {'steps': null}}}, 'status': {'canary': {'step': 0}}}"},
         "Remaining before the rolling update: at least 1 approval\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = render_report(&cases[i].fixture, NULL, NULL);
        cr_expect(strstr(text, cases[i].line), "%s: got\n%s", cases[i].fixture.name, text);
    }
}

Test(rollout_phase, finds_a_ready_alternative_to_an_unready_rollback_target)
{
    static const struct {
        const char *name, *r1_status, *r2_status; /* the status of r1, and of r2, the rollback target */
        bool has_alternative;
    } cases[] = {
        {"only the earlier revision has Ready pods", "'ready': 8", "'current': 2", true},
        {"both have Ready pods", "'ready': 8", "'ready': 1", false},
        {"neither has a Ready pod", "'current': 8", "", false},
        {"the earlier revision has failed", "'ready': 8, " FAILED_ERS, "", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        json_auto_t *eds = test_parse_json("{'metadata': {'name': 'agent', 'uid': 'u'}}");
        g_autoptr(GPtrArray) revisions = g_ptr_array_new_with_free_func((GDestroyNotify)json_decref);
        g_ptr_array_add(revisions, build_ers(1, cases[i].r1_status));
        g_ptr_array_add(revisions, build_ers(2, cases[i].r2_status));
        g_ptr_array_add(revisions, build_ers(3, "'ready': 9"));
        g_auto(RolloutView) view = {0};
        rollout_view_init(&view, eds, revisions);
        cr_expect_eq(rollout_view_find_ready_alternative(&view, rollout_view_find_revision(&view, "r2")),
                     cases[i].has_alternative ? rollout_view_find_revision(&view, "r1") : NULL, "%s", cases[i].name);
    }
}

Test(rollout_phase, detects_a_rollback_target_that_has_never_worked)
{
    const RevisionState active = {.activated_at = 2}, replaced = {.activated_at = 1};
    const RevisionState updating = {.activated_at = 2, .update.replaces_pods = true};
    const struct {
        const char *name;
        RevisionState target_state, active_state;
        int current_count, available_count; /* of the rollback target; the active revision has 10 pods */
        bool has_never_worked;
    } cases[] = {
        {"completed", {.number = 1, .activated_at = 1, .has_completed = true}, updating},
        {"superseded while it has available pods", updating, updating, 5, 5},
        {"superseded without an available pod", updating, updating, .has_never_worked = true},
        {"a first install that never completed", {.number = 1, .activated_at = 1}, updating, .has_never_worked = true},
        {"a first install that an earlier release replaced", {.number = 1, .activated_at = 1}, active},
        {"a first install whose successor an earlier release halted",
         {.number = 1, .activated_at = 1},
         {.activated_at = 2, .update.replaces_pods = true, .has_failed_earlier = true}},
        {"a first install by DataDog's controller", {.number = 1}, updating},
        {"replaced across an upgrade", {.number = 4, .activated_at = 1}, updating},
        {"replaced except on an unreachable node", replaced, active, 1},
        {"unavailable on most nodes", replaced, active, 90, .has_never_worked = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        Revision target = {
            .persisted = cases[i].target_state,
            .status.counters = {.current = cases[i].current_count, .available = cases[i].available_count}};
        Revision successor = {.persisted = cases[i].active_state, .status.counters.current = 10};
        g_autoptr(GPtrArray) history = g_ptr_array_new();
        RolloutView view = {.history = history, .active = &successor, .target = &successor};
        cr_expect_eq(rollout_view_has_never_worked(&view, &target), cases[i].has_never_worked, "%s", cases[i].name);
    }
}

Test(rollout_phase, report_escapes_the_messages_of_stable_pods_and_lists_errors_first)
{
    Pod starting = {.node = "a"};
    Pod unschedulable = {.node = "b", .unschedulable = true, .status_message = "Insufficient cpu"};
    Pod crashing = {.node = "c",
                    .restart_count = 1,
                    .exit_code = 2,
                    .waiting_reason = "CrashLoopBackOff",
                    .failing_container = "proxy",
                    .status_message = "\x1b[2J\nNext: %s"};
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    g_ptr_array_add(pods, &starting);
    g_ptr_array_add(pods, &unschedulable);
    g_ptr_array_add(pods, &crashing);
    g_autoptr(GArray) statuses = node_pod_statuses_new(NULL, pods);
    g_autofree char *text =
        render_report(&(RolloutFixture){"", 2, OBSERVED CANARY RECONCILING("Baking"), ""}, "r1", statuses);
    cr_expect(strstr(text, "3 of 3 pods of agent:1 not Ready\n"
                           "  b  Unschedulable: Insufficient cpu\n"
                           "  c  CrashLoopBackOff, exit 2, 1 restart, container proxy: \\x1b[2J\\x0aNext: %s\n"
                           "  a  not started\n"),
              "got\n%s", text);
    cr_expect_null(strstr(text, "--canary"), "got\n%s", text);
}

Test(rollout_phase, report_lists_labels_common_to_unready_nodes)
{
    g_autoptr(Node) a = test_create_node("a", "kubernetes.io/arch=arm64,beta.kubernetes.io/arch=arm64,os=linux,zone=1");
    g_autoptr(Node) b = test_create_node("b", "kubernetes.io/arch=arm64,beta.kubernetes.io/arch=arm64,os=linux,zone=2");
    g_autoptr(Node) c = test_create_node("c", "kubernetes.io/arch=amd64,os=linux,zone=3");
    Pod crashing = {.restart_count = 4, .exit_code = 1, .waiting_reason = "CrashLoopBackOff"},
        healthy = {.ready = true};
    g_autoptr(GArray) statuses = g_array_new(FALSE, FALSE, sizeof(NodePodStatus));
    g_array_append_vals(statuses, ((NodePodStatus[]){{"a", &crashing, a}, {"b", NULL, b}, {"c", &healthy, c}}), 3);
    g_autofree char *text =
        render_report(&(RolloutFixture){"", 2, OBSERVED CANARY RECONCILING("Holding"), "'current': 2, 'available': 1"},
                      "r2", statuses);
    cr_expect_str_eq(text,
                     "BLOCKED step 2/3 after 6m  [#...........] 1/100 updated, 100/100 available  agent:1 -> agent:2\n"
                     "Reason: about r2\n"
                     "2 of 3 pods not Ready, all on nodes with kubernetes.io/arch=arm64\n"
                     "  a  CrashLoopBackOff, exit 1, 4 restarts\n"
                     "  b  no new pod yet\n"
                     "Remaining before the rolling update: at least 24m and 1 approval\n"
                     "New nodes run agent:1. The canary fails above autoFail.maxRestarts=5.\n"
                     "Next: kubectl eds logs agent --canary\n  or: kubectl eds abort agent\n",
                     "got\n%s", text);
}
