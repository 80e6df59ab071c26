/* Revision roles, rollback and history. docs/rollouts.md and docs/fields.md specify the expected values. */
#include <criterion/criterion.h>

#include "strategy/revision/history.h"
#include "strategy/revision/roles.h"
#include "strategy/revision/rollback.h"
#include "tests/unit/strategy/rollout_fixture.h"

#define CANARY "'canary':{'replicas':1}"
#define WINDOW(count) CANARY ",'rollbackWindow':{'revisions':" #count "}"
#define COMPLETED .has_completed = true
#define MAX_REVISION_COUNT 5

typedef struct {
    const char *target, *active, *canary; /* the template in the spec, and the roles in the status */
    const char *strategy;
    RevisionSpec revisions[MAX_REVISION_COUNT];
} EdsSpec;

static Eds *create_eds(const EdsSpec *spec)
{
    Eds *eds = fixture_create_eds(spec->target, spec->strategy);
    eds->persisted.active_revision = atom_new(spec->active);
    eds->persisted.canary_revision = atom_new(spec->canary);
    eds_discard_changes(eds);
    for (int i = 0; i < MAX_REVISION_COUNT && spec->revisions[i].name; i++)
        fixture_add_revision(eds, &spec->revisions[i]);
    return eds;
}

static const char *get_name(const Revision *revision)
{
    return revision ? revision->name : NULL;
}

static PodSummary get_pod_summary(void *summary, const Revision *revision)
{
    return *(const PodSummary *)summary;
}

/* A revision is {name, activation_minute, failure_minute}. */
static const struct {
    const char *name;
    EdsSpec eds;
    const char *expected_active, *expected_canary;
    RolesStatus expected_status;
    PodSummary target_pods;
    const char *validated_revision;
} ROLE_CASES[] = {
    /* clang-format off */
    {"a first install has no canary", {"v1", NULL, NULL, CANARY, {{"v1"}}}, "v1"},
    {"a new template starts a canary", {"v2", "v1", NULL, CANARY, {{"v1", 10}, {"v2"}}}, "v1", "v2"},
    {"without strategy.canary, a new template is promoted", {"v2", "v1", NULL, NULL, {{"v1", 10}, {"v2"}}}, "v2"},
    {"a new template replaces the running canary",
     {"v3", "v1", "v2", CANARY, {{"v1", 10}, {"v2"}, {"v3"}}}, "v1", "v3"},
    {"restoring the active template ends the canary", {"v1", "v1", "v2", CANARY, {{"v1", 10}, {"v2"}}}, "v1"},
    {"validation promotes the canary",
     {"v2", "v1", "v2", CANARY, {{"v1", 10}, {"v2"}}}, "v2", .validated_revision = "v2"},
    {"validation of another revision does not promote the canary",
     {"v3", "v1", "v3", CANARY, {{"v1", 10}, {"v2"}, {"v3"}}}, "v1", "v3", .validated_revision = "v2"},
    {"a template without an ERS changes no role",
     {"v3", "v1", "v2", CANARY, {{"v1", 10}, {"v2"}}}, "v1", "v2", ROLES_TARGET_MISSING},
    {"an invalid spec changes no role",
     {"v2", "v1", NULL, "'minReadySeconds':-1", {{"v1", 10}, {"v2"}}}, "v1", NULL, ROLES_INVALID_SPEC},

    {"a failed canary loses its role", {"v2", "v1", "v2", CANARY, {{"v1", 10}, {"v2", 0, 20}}}, "v1"},
    {"a failed template stays failed when it is reapplied",
     {"v2", "v1", NULL, NULL, {{"v1", 10}, {"v2", 0, 20}}}, "v1"},
    {"an abort after promotion restores the most recently active revision",
     {"v3", "v3", NULL, CANARY, {{"v1", 20}, {"v2", 10}, {"v3", 30, 40}}}, "v1"},
    {"a rollback skips failed and unpromoted revisions",
     {"v4", "v4", NULL, CANARY, {{"v1", 10}, {"v2", 20, 25}, {"v3"}, {"v4", 30, 40}}}, "v1"},
    {"a rollback skips a halted revision",
     {"v3", "v3", NULL, CANARY, {{"v1", 10}, {"v2", 20, .halted = true}, {"v3", 30, 40}}}, "v1"},
    {"a rollback restores a halted revision if there is no other",
     {"v3", "v3", NULL, CANARY, {{"v2", 20, .halted = true}, {"v3", 30, 40}}}, "v2"},
    {"a rollback skips a revision that is being deleted",
     {"v3", "v3", NULL, CANARY, {{"v1", 10}, {"v2", 20, .deleting = true}, {"v3", 30, 40}}}, "v1"},
    {"a failed revision without a rollback target stays active", {"v1", "v1", NULL, CANARY, {{"v1", 10, 20}}}, "v1"},

    {"a previously active revision with a Ready pod skips its canary",
     {"v1", "v2", NULL, CANARY, {{"v1", 10, .owned_pod_count = 1}, {"v2", 20}}}, "v1",
     .target_pods.has_ready_pod_outside_canary = true},
    {"a previously active revision without a Ready pod needs a canary",
     {"v1", "v2", NULL, CANARY, {{"v1", 10, .owned_pod_count = 1}, {"v2", 20}}}, "v2", "v1"},
    {"an unpromoted revision with a Ready pod needs a canary",
     {"v1", "v2", NULL, CANARY, {{"v1", .owned_pod_count = 1}, {"v2", 20}}}, "v2", "v1",
     .target_pods.has_ready_pod_outside_canary = true},

    {"the previous revision skips its canary", {"v1", "v2", NULL, CANARY, {{"v1", 10, COMPLETED}, {"v2", 20}}}, "v1"},
    {"the previous revision replaces a running canary",
     {"v1", "v2", "v3", CANARY, {{"v1", 10, COMPLETED}, {"v2", 20}, {"v3"}}}, "v1"},
    {"the rollback window has one revision by default",
     {"v1", "v3", NULL, CANARY, {{"v1", 10, COMPLETED}, {"v2", 20, COMPLETED}, {"v3", 30}}}, "v3", "v1"},
    {"a rollback window of 2 includes the revision before the previous one",
     {"v1", "v3", NULL, WINDOW(2), {{"v1", 10, COMPLETED}, {"v2", 20, COMPLETED}, {"v3", 30}}}, "v1"},
    {"a rollback window of 0 is disabled", {"v1", "v2", NULL, WINDOW(0), {{"v1", 10, COMPLETED}, {"v2", 20}}}, "v2", "v1"},
    {"failed and unpromoted canaries do not use the rollback window",
     {"v1", "v4", NULL, CANARY, {{"v1", 10, COMPLETED}, {"v2", 0, 15}, {"v3"}, {"v4", 20}}}, "v1"},
    {"the rollback window excludes a revision that never completed",
     {"v1", "v2", NULL, CANARY, {{"v1", 10}, {"v2", 20}}}, "v2", "v1"},
    {"the rollback window excludes a revision whose failure or halt was cleared",
     {"v1", "v2", NULL, CANARY, {{"v1", 10, COMPLETED, .has_failed_earlier = true}, {"v2", 20}}}, "v2", "v1"},
    {"a halted revision needs a canary even if it has a Ready pod",
     {"v1", "v2", NULL, CANARY, {{"v1", 10, COMPLETED, .owned_pod_count = 1, .halted = true}, {"v2", 20}}}, "v2", "v1",
     .target_pods.has_ready_pod_outside_canary = true},

    {"without a status, a promoted revision that owns pods is active",
     {"v2", NULL, NULL, CANARY, {{"v1", 10, .owned_pod_count = 1}, {"v2", .owned_pod_count = 5}}}, "v1", "v2"},
    {"the target replaces a deleted active revision", {"v2", "v1", "v2", CANARY, {{"v2"}}}, "v2"},
    {"a failed target does not replace a deleted active revision",
     {"v2", "v1", NULL, CANARY, {{"v2", 0, 20}}}, .expected_status = ROLES_ACTIVE_MISSING},
    {"a canary with a restart does not replace a deleted active revision",
     {"v2", "v1", "v2", CANARY, {{"v2"}}}, NULL, "v2", ROLES_ACTIVE_MISSING, {.has_restarted_pod = true}},
    {"an untested target does not replace the running pods of a deleted active revision",
     {"v2", "v1", NULL, CANARY, {{"v2"}}}, NULL, NULL, ROLES_ACTIVE_MISSING, {.has_unmanaged_pod = true}},
    {"an unreadable active revision with running pods blocks the rollout",
     {"v2", "v1", NULL, CANARY, {{"v1", 10, .unreadable = true}, {"v2"}}}, NULL, NULL, ROLES_ACTIVE_UNREADABLE,
     {.has_unmanaged_pod = true}},
    /* clang-format on */
};

Test(roles, assigns_active_and_canary_revisions)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ROLE_CASES); i++) {
        const char *name = ROLE_CASES[i].name;
        g_autoptr(Eds) eds = create_eds(&ROLE_CASES[i].eds);
        eds->persisted.commands.validate_revision = atom_new(ROLE_CASES[i].validated_revision);
        eds_discard_changes(eds);
        PodSummarizer pods = {get_pod_summary, (void *)&ROLE_CASES[i].target_pods};

        RoleAssignment roles = roles_identify(eds, pods);
        if (roles.status == ROLES_RESOLVED)
            roles_assign(&roles, eds, pods, NOW);
        const char *active = get_name(roles.desired.active), *canary = get_name(roles.desired.canary);
        cr_expect_eq(roles.status, ROLE_CASES[i].expected_status, "%s: status is %d", name, roles.status);
        cr_expect(!g_strcmp0(active, ROLE_CASES[i].expected_active), "%s: active is %s", name, active ?: "NULL");
        cr_expect(!g_strcmp0(canary, ROLE_CASES[i].expected_canary), "%s: canary is %s", name, canary ?: "NULL");
    }
}

Test(roles, resets_earlier_progress_before_a_canary_starts)
{
    g_autoptr(Eds) eds = create_eds(&(EdsSpec){"v2", "v1", NULL, CANARY, {{"v1", 10}, {"v2"}}});
    Revision *target = eds_find_revision(eds, "v2");
    target->persisted.progress.step_index = target->desired.progress.step_index = 2;
    PodSummarizer pods = {get_pod_summary, &(PodSummary){0}};

    RoleAssignment roles = roles_identify(eds, pods);
    roles_assign(&roles, eds, pods, NOW);
    cr_expect_eq(roles.status, ROLES_AWAITING_WRITE);
    cr_expect_null(roles.desired.canary);
    cr_expect_eq(target->desired.progress.step_index, 0);
}

Test(roles, records_a_promotion_in_the_eds_before_the_ers)
{
    g_autoptr(Eds) eds = create_eds(&(EdsSpec){"v2", "v1", "v2", CANARY, {{"v1", 10}, {"v2"}}});
    Revision *previous = eds_find_revision(eds, "v1"), *target = eds_find_revision(eds, "v2");
    RoleAssignment roles = {.persisted = {previous, target}, .desired = {target, NULL, target}};
    roles_record(&roles, eds, (NodeSummary){.has_eligible_nodes = true}, NOW);
    cr_expect_eq(eds->desired.active_revision, target->name);
    cr_expect_null(eds->desired.canary_revision);
    cr_expect_not(revision_is_dirty(target));

    roles.persisted = (RevisionRoles){target};
    roles_record(&roles, eds, (NodeSummary){.has_eligible_nodes = true}, NOW);
    cr_expect_eq(target->desired.activated_at, NOW);
}

Test(rollback, applies_only_to_a_revision_that_ended_after_the_active_one_was_created)
{
    static const struct {
        const char *name;
        RevisionSpec replaced;
        bool is_rollback;
    } cases[] = {
        {"a later failure is rolled back", {"v1", .failure_minute = 21}, true},
        {"an earlier failure is left to the rolling update", {"v1", .failure_minute = 19}, false},
        {"in the same second, a higher number is later", {"v1", .failure_minute = 20, .number = 3}, true},
        {"in the same second, a lower number is earlier", {"v1", .failure_minute = 20, .number = 1}, false},
        {"a promoted revision is left to the rolling update", {"v1", .activation_minute = 25}, false},
        {"a later halt is rolled back", {"v1", .activation_minute = 25, .halted = true}, true},
        {"a halt before a fix is left to the rolling update", {"v1", .activation_minute = 10, .halted = true}, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Eds) eds = fixture_create_eds("v2", NULL);
        const Revision *active =
            fixture_add_revision(eds, &(RevisionSpec){"v2", 30, .creation_minute = 20, .number = 2});
        const Revision *replaced = fixture_add_revision(eds, &cases[i].replaced);
        cr_expect_eq(rollback_applies(replaced, active), cases[i].is_rollback, "%s", cases[i].name);
    }
}

Test(history, expires_unused_revisions_beyond_the_limit)
{
    /* "v9" is active and the target. The revisions are numbered in the order listed. */
    static const struct {
        const char *name;
        int limit;
        RevisionSpec revisions[MAX_REVISION_COUNT];
        const char *expected_names;
        bool is_in_progress;
    } cases[] = {
        /* clang-format off */
        {"the oldest revisions expire", 1, {{"v1", 1}, {"v2", 2}, {"v3", 3}, {"v9", 9}}, "v2 v1 "},
        {"the active revision does not count", 2, {{"v1", 1}, {"v2", 2}, {"v9", 9}}, ""},
        {"a revision that owns pods is kept", 0, {{"v1", 1, .owned_pod_count = 1}, {"v2", 2}, {"v9", 9}}, "v2 "},
        {"the newest failure is kept", 0, {{"v1", 0, 1}, {"v2", 0, 2}, {"v9", 9}}, "v1 "},
        {"the rollback target has priority over an unpromoted revision", 1, {{"v1", 1}, {"v2"}, {"v9", 9}}, "v2 "},
        {"the rollback target is kept during a rollout", 0, {{"v1", 1}, {"v2", 2}, {"v9", 9}}, "v1 ", true},
        /* clang-format on */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Eds) eds = fixture_create_eds("v9", NULL);
        eds->strategy->history_limit = cases[i].limit;
        eds->persisted.reported.completed = !cases[i].is_in_progress;
        for (int j = 0; j < MAX_REVISION_COUNT && cases[i].revisions[j].name; j++)
            fixture_add_revision(eds, &cases[i].revisions[j])->persisted.number = j + 1;
        Revision *active = eds_find_revision(eds, "v9");

        g_autoptr(GSList) expired = history_find_expired(eds, &(RevisionRoles){active, NULL, active});
        g_autoptr(GString) names = g_string_new("");
        for (const GSList *link = expired; link; link = link->next)
            g_string_append_printf(names, "%s ", get_name(link->data));
        cr_expect_str_eq(names->str, cases[i].expected_names, "%s: expired %s", cases[i].name, names->str);
    }
}

Test(history, gives_a_reapplied_template_the_highest_number)
{
    g_autoptr(Eds) eds = create_eds(&(EdsSpec){"v1", .revisions = {{"v1", .number = 1}, {"v2", .number = 2}, {"v3"}}});
    history_assign_numbers(eds, eds_find_revision(eds, "v1"));
    cr_expect_eq(eds_find_revision(eds, "v2")->desired.number, 2);
    cr_expect_eq(eds_find_revision(eds, "v3")->desired.number, 3);
    cr_expect_eq(eds_find_revision(eds, "v1")->desired.number, 4);
}
