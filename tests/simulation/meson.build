simulator = declare_dependency(
  link_with: static_library('simulator',
    'cluster/api_server.c',
    'cluster/controller_process.c',
    'cluster/kubelets.c',
    'cluster/nodes.c',
    'cluster/records.c',
    'cluster/simulator.c',
    'cluster/watches.c',
    'cluster/workload_spec.c',
    'invariants/canary_isolation.c',
    'invariants/checker.c',
    'invariants/completion.c',
    'invariants/disruption.c',
    'invariants/harm.c',
    'invariants/incremental_consistency.c',
    'invariants/observed_state.c',
    'invariants/promotion.c',
    'invariants/quiescence.c',
    'invariants/status.c',
    'scenarios/generators.c',
    'scenarios/operations.c',
    'scenarios/random_scenario.c',
    dependencies: strategy),
  dependencies: strategy)

simulate = executable('simulate', 'main.c', dependencies: simulator)
test('simulation', simulate, args: ['--count', '2000'], timeout: 120)

test('rollouts', executable('test_rollouts', 'scenarios/script.c', 'scenarios/test_budget.c', 'scenarios/test_canary.c',
  'scenarios/test_containment.c',
  dependencies: [simulator, criterion]))

benchmark('events', executable('bench_events', 'bench_events.c', dependencies: simulator))
