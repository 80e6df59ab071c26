#include "tests/unit/strategy/rollout_fixture.h"

#include <criterion/criterion.h>

#include "strategy/nodes/expectations.h"
#include "strategy/storage/object_reader.h"
#include "tests/unit/support.h"

static json_t *build_spec(const char *revision_name)
{
    return test_parse_json("{'template':{'spec':{'nodeSelector':{%s},'containers':[{'name':'agent','image':'%s'}]}}}",
                           g_str_equal(revision_name, "old") ? "" : "'agent':'true'", revision_name);
}

Eds *fixture_create_eds(const char *target_name, const char *strategy)
{
    json_t *spec = build_spec(target_name);
    json_object_set_new(spec, "strategy", test_parse_json("{%s}", strategy ?: ""));
    json_auto_t *object = json_pack("{s:{s:s,s:s},s:o}", "metadata", "name", "agent", "uid", "agent", "spec", spec);
    return object_reader_create_eds(object, NULL);
}

Revision *fixture_add_revision(Eds *eds, const RevisionSpec *spec)
{
    json_auto_t *ers = test_parse_json("{'metadata':{'name':'%s','uid':'%s'}}", spec->name, spec->name);
    json_t *ers_spec = build_spec(spec->name);
    if (!spec->unreadable)
        json_object_set_new(ers_spec, "templateGeneration", json_string(spec->name));
    else
        json_object_set_new(ers_spec, "unreadable", json_string("spec.template: expected an object"));
    json_object_set_new(ers, "spec", ers_spec);

    Revision *revision = object_reader_create_revision(ers);
    revision->created_at = MINUTE_TO_TIME(spec->creation_minute);
    revision->deleting = spec->deleting;
    revision->owned_pod_count = spec->owned_pod_count;
    revision->persisted.number = spec->number;
    revision->persisted.update.halted_at = spec->halted ? MINUTE_TO_TIME(spec->activation_minute + 1) : 0;
    revision->persisted.has_completed = spec->has_completed;
    revision->persisted.has_failed_earlier = spec->has_failed_earlier || spec->halted;
    revision->persisted.activated_at = spec->activation_minute ? MINUTE_TO_TIME(spec->activation_minute) : 0;
    condition_set_flag(&revision->persisted.failed,
                       (ConditionUpdate){spec->failure_minute != 0, .time = MINUTE_TO_TIME(spec->failure_minute)});
    revision_reset_desired_state(revision);
    eds_add_revision(eds, revision);
    return revision;
}

void fixture_init(RolloutFixture *fixture, const char *strategy)
{
    Eds *eds = fixture->eds = fixture_create_eds("active", strategy);
    cr_assert_null(eds->spec_error, "%s", eds->spec_error);
    fixture_add_revision(eds, &(RevisionSpec){"old", .creation_minute = 5, .activation_minute = 10});
    Revision *active =
        fixture_add_revision(eds, &(RevisionSpec){"active", .creation_minute = 20, .activation_minute = 30});
    fixture_add_revision(eds, &(RevisionSpec){"failed", .creation_minute = 40, .failure_minute = 50});
    fixture_add_revision(eds, &(RevisionSpec){"canary", .creation_minute = 60});
    fixture->overrides = resource_overrides_new("default", "agent", NULL);
    node_table_init(&fixture->nodes);
    node_table_set_assignment(&fixture->nodes, &(RevisionAssignment){
                                                   .eds = eds,
                                                   .active = active,
                                                   .overrides = fixture->overrides,
                                                   .activated_at = active->persisted.activated_at,
                                                   .slow_start_began_at = active->persisted.activated_at,
                                               });
}

void fixture_clear(RolloutFixture *fixture)
{
    node_table_clear(&fixture->nodes);
    resource_overrides_free(fixture->overrides);
    eds_free(fixture->eds);
}

static void add_canary_node(RolloutFixture *fixture, Atom node_name)
{
    RevisionAssignment assignment = fixture->nodes.assignment;
    assignment.canary = eds_find_revision(fixture->eds, "canary");
    node_table_set_assignment(&fixture->nodes, &assignment);

    g_autoptr(GPtrArray) names = node_names_new();
    for (guint i = 0; i < fixture->nodes.canary_nodes->len; i++)
        g_ptr_array_add(names, (void *)atom_ref(fixture->nodes.canary_nodes->pdata[i]));
    g_ptr_array_add(names, (void *)atom_ref(node_name));
    node_table_set_canary_nodes(&fixture->nodes, names);
}

static void add_pod(NodeTable *nodes, NodeState *state, const PodSpec *spec, size_t index)
{
    g_autoptr(Pod) pod = pod_new();
    pod->name = g_strdup_printf("%s-%zu", state->name, index);
    pod->uid = g_strdup(pod->name);
    pod->node = atom_ref(state->name);
    pod->owner_uid = spec->flags & ORPHAN ? NULL : atom_new(spec->revision);
    pod->template_hash = spec->flags & MODIFIED ? NULL : atom_new(spec->revision);
    pod->has_drain_label = !(spec->flags & NO_DRAIN_LABEL);
    pod->has_canary_label = g_str_equal(spec->revision, "canary");
    pod->phase = spec->flags & FAILED ? POD_FAILED : POD_RUNNING;
    pod->unschedulable = spec->flags & UNSCHEDULABLE;
    pod->bound = !pod->unschedulable;
    pod->ready = !(spec->flags & (UNREADY | UNSCHEDULABLE | FAILED));
    pod->created_at = pod->ready_changed_at = spec->flags & CREATED_10S_AGO ? NOW - 10 * SECOND : MINUTE_TO_TIME(35);
    if (spec->readiness_seconds)
        pod->ready_changed_at = NOW - spec->readiness_seconds * SECOND;
    pod->deletion_deadline = spec->flags & TERMINATING ? NOW : 0;
    pod->restart_count = spec->restart_count;
    pod->last_run_duration = spec->last_run_seconds * SECOND;
    node_table_put_pod(nodes, pod);

    if (spec->flags & MODIFIED)
        node_state_get_pod(state, pod)->creation_key =
            assignment_get_creation_key(&nodes->assignment, nodes->assignment.active, state->node);
    if (spec->flags & (DELETION_IN_FLIGHT | DELETION_UNCONFIRMED))
        expectations_begin_write(state, EXPECT_DELETION, pod->name, 1);
    if (spec->flags & DELETION_UNCONFIRMED)
        expectations_mark_unconfirmed(state, NOW);
}

NodeState *fixture_add_node(RolloutFixture *fixture, const NodeSpec *spec)
{
    NodeTable *nodes = &fixture->nodes;
    g_autofree char *name = g_strdup_printf("n%0*u", spec->flags & LONG_NAME ? 252 : 1, g_hash_table_size(nodes->rows));
    g_autoptr(Node) node = test_create_node(name, spec->flags & LABEL_REMOVED ? "agent=false" : "agent=true");
    node->created_at = MINUTE_TO_TIME(spec->flags & NEW_NODE ? 95 : 0);
    node->ready = !(spec->flags & (FAILED_BEFORE_ROLLOUT | FAILED_DURING_ROLLOUT | UNREACHABLE));
    node->unreachable = spec->flags & UNREACHABLE;
    node->under_pressure = spec->flags & PRESSURE;
    node->cordoned = spec->flags & CORDONED;
    node->ready_changed_at = node->created_at + (spec->flags & (FAILED_DURING_ROLLOUT | UNREACHABLE) ? 80 : 1) * MINUTE;
    if (spec->flags & (NO_SCHEDULE_TAINT | NO_EXECUTE_TAINT))
        test_add_taint(node, "dedicated", spec->flags & NO_EXECUTE_TAINT ? TAINT_NO_EXECUTE : TAINT_NO_SCHEDULE);
    node_table_put_node(nodes, node);

    NodeState *state = node_table_find(nodes, node->name);
    for (size_t i = 0; i < G_N_ELEMENTS(spec->pods) && spec->pods[i].revision; i++)
        add_pod(nodes, state, &spec->pods[i], i);
    if (spec->record.revision)
        state->disruption = (NodeDisruption){atom_new(spec->record.revision), node->created_at, spec->record.type,
                                             spec->record.previous_health};
    if (spec->flags & CREATION_IN_FLIGHT)
        expectations_begin_write(state, EXPECT_CREATION, "created", 1);
    if (spec->flags & CANARY_NODE)
        add_canary_node(fixture, node->name);
    node_table_refresh(nodes, NOW, 0);
    if (spec->flags & NODE_DELETED) {
        node_table_remove_node(nodes, node);
        node_table_refresh(nodes, NOW, 0);
    }
    return state;
}

NodeState *fixture_add_nodes(RolloutFixture *fixture, const NodeGroup groups[MAX_GROUP_COUNT])
{
    NodeState *first_node = NULL;
    for (int i = 0; i < MAX_GROUP_COUNT; i++) {
        for (int j = 0; j < groups[i].node_count; j++) {
            NodeState *state = fixture_add_node(fixture, &groups[i].node);
            first_node = first_node ?: state;
        }
    }
    return first_node;
}

void fixture_halt(RolloutFixture *fixture)
{
    RevisionAssignment assignment = fixture->nodes.assignment;
    assignment.active->persisted.update.halted_at = MINUTE_TO_TIME(70);
    revision_reset_desired_state(assignment.active);
    assignment.fallback = eds_find_revision(fixture->eds, "old");
    node_table_set_assignment(&fixture->nodes, &assignment);
}

ReconcileContext fixture_get_context(RolloutFixture *fixture)
{
    const RevisionAssignment *assignment = &fixture->nodes.assignment;
    RevisionRoles roles = {assignment->active, assignment->canary, assignment->canary ?: assignment->active};
    return (ReconcileContext){.now = NOW, .eds = fixture->eds, .nodes = &fixture->nodes, .roles = {roles, roles}};
}
