#include "tests/simulation/scenarios/generators.h"

int select_random_value(Simulator *sim, int first, int second, int third)
{
    return (int[]){first, second, third}[random_int(sim, 0, 2)];
}

static int select_value_or_zero(Simulator *sim, int percent, int value)
{
    return random_bool(sim, percent) ? value : 0;
}

static IntOrPercent generate_count(Simulator *sim)
{
    return random_bool(sim, 25) ? (IntOrPercent){select_random_value(sim, 10, 30, 50), true}
                                : (IntOrPercent){select_random_value(sim, 1, 1, 2)};
}

static void generate_steps(Simulator *sim, SimStrategy *strategy)
{
    strategy->step_count = random_bool(sim, 65) ? 1 : random_int(sim, 2, MAX_STEP_COUNT);
    IntOrPercent replicas = random_bool(sim, 3) ? (IntOrPercent){0} : generate_count(sim);
    for (SimCanaryStep *step = strategy->steps; step < strategy->steps + strategy->step_count; step++) {
        step->replicas = replicas;
        step->pause = random_bool(sim, 70) ? SIM_PAUSE_TIMED : random_int(sim, SIM_PAUSE_NONE, SIM_PAUSE_INDEFINITE);
        step->pause_seconds = step->pause == SIM_PAUSE_TIMED ? select_random_value(sim, 5, 45, 120) : 0;
        replicas.value += replicas.is_percent ? 20 : 1;
    }
}

static void generate_canary(Simulator *sim, SimStrategy *strategy)
{
    generate_steps(sim, strategy);
    strategy->manual_validation = random_bool(sim, 8);
    strategy->node_selector = random_bool(sim, 20);
    strategy->zone_anti_affinity = random_bool(sim, 20);
    strategy->arch_coverage = random_bool(sim, 20);
    strategy->pod_anti_affinity = random_bool(sim, 4);
    strategy->tolerance = random_bool(sim, 20);
    strategy->no_restarts_duration = select_random_value(sim, 0, 30, DEFAULT_NO_RESTARTS_SECONDS);
    strategy->canary_timeout = select_value_or_zero(sim, 10, 400);
    strategy->max_slow_start_duration = select_value_or_zero(sim, 10, 15);
    strategy->no_auto_pause = random_bool(sim, 25);
    strategy->no_auto_fail = random_bool(sim, 10);
    strategy->metric_gate = random_bool(sim, 20);
    strategy->confirmation_gate = random_bool(sim, 6);
    strategy->failure_limit = random_int(sim, 0, 1);
}

/* The values that apply to `strategy: {}` and to `strategy: {canary: {}}`. */
static SimStrategy generate_default_strategy(Simulator *sim)
{
    return (SimStrategy){.reconcile_frequency = 10,
                         .max_unavailable = {1},
                         .slow_start_increase = 1,
                         .history_limit = 5,
                         .step_count = random_bool(sim, 70),
                         .steps = {{{1}, DEFAULT_BAKE_SECONDS}},
                         .no_restarts_duration = DEFAULT_NO_RESTARTS_SECONDS};
}

SimStrategy generate_strategy(Simulator *sim)
{
    if (random_bool(sim, 35))
        return generate_default_strategy(sim);
    SimStrategy strategy = {.reconcile_frequency = select_random_value(sim, 0, 2, 10)};
    strategy.max_unavailable = generate_count(sim);
    if (random_bool(sim, 30)) {
        strategy.max_surge = generate_count(sim);
        strategy.max_unavailable = random_bool(sim, 50) ? (IntOrPercent){0} : strategy.max_unavailable;
    }
    strategy.max_scheduler_failures = random_bool(sim, 15);
    strategy.max_parallel_creations = select_value_or_zero(sim, 15, 2);
    strategy.slow_start_increase = select_value_or_zero(sim, 25, 1);
    strategy.slow_start_interval = select_random_value(sim, 3, 15, 60);
    strategy.by_zone = random_bool(sim, 25);
    strategy.min_ready_seconds = select_value_or_zero(sim, 25, 4);
    strategy.history_limit = select_random_value(sim, 0, 1, 5);
    strategy.progress_deadline = select_random_value(sim, 0, 0, 90);
    if (random_bool(sim, 70))
        generate_canary(sim, &strategy);
    return strategy;
}

Release generate_release(Simulator *sim)
{
    Release release = {random_bool(sim, 40) ? DEFECT_NONE : random_int(sim, DEFECT_NONE + 1, DEFECT_COUNT - 1)};
    release.delay_seconds = random_bool(sim, 90) ? select_random_value(sim, 2, 8, 60) : 400;
    release.only_on_arm64 = random_bool(sim, 25);
    release.tolerates_unready_nodes = sim->releases[1].tolerates_unready_nodes;
    release.pool_only = random_bool(sim, 12);
    release.tolerates_admin_taint = random_bool(sim, 20);
    release.host_port = random_bool(sim, 20);
    return release;
}

SimNodeState generate_node(Simulator *sim)
{
    SimNodeState node = {.ready = random_bool(sim, 96)};
    node.zone = (char)(random_bool(sim, 90) ? random_int(sim, 'a', 'c') : 0);
    node.is_arm64 = random_bool(sim, 30);
    node.in_pool = random_bool(sim, 70);
    node.has_canary_label = random_bool(sim, 70);
    node.admin_taint = random_bool(sim, 4) ? ADMIN_TAINT_NO_SCHEDULE : ADMIN_TAINT_NONE;
    return node;
}
