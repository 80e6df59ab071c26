strategy_lib = static_library('strategy',
  'gate_check.c',
  'gate_query.c',
  'gate_spec.c',
  'host_ports.c',
  'overrides.c',
  'pod_builder.c',
  'setting_index.c',
  'settings.c',
  'spec.c',
  'template_hash.c',
  'template_shapes.c',
  dependencies: selector)
strategy = declare_dependency(link_with: strategy_lib, dependencies: selector)
