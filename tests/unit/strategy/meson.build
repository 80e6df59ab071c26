test('strategy', executable('test_strategy',
  'test_gate_check.c',
  'test_overrides.c',
  'test_pod_builder.c',
  'test_settings.c',
  'test_spec.c',
  'test_template_hash.c',
  c_args: '-DRECORDED_HASHES="@0@"'.format(meson.current_source_dir() / 'template-hashes.json'),
  dependencies: [strategy, support]))
