selection_fixture = declare_dependency(
  link_with: static_library('selection_fixture', 'node_generator.c', 'selection_fixture.c',
    dependencies: [selector, support]),
  dependencies: [selector, support, meson.get_compiler('c').find_library('m')])

test('selector', executable('test-selector',
  'reference_solver.c',
  'test_explain.c',
  'test_node_matching.c',
  'test_optimal.c',
  'test_pod_affinity.c',
  'test_selection_job.c',
  'test_retention.c',
  dependencies: selection_fixture))

benchmark('selection', executable('bench-selection', '../../benchmark/bench_selection.c',
  dependencies: selection_fixture))
