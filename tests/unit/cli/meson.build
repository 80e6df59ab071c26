test('cli', executable('test-cli',
  'test_argument_parser.c',
  'test_conversion.c',
  'test_log_source.c',
  'test_output.c',
  'test_pod_requests.c',
  'test_rollout_phase.c',
  dependencies: [cli, support]))
