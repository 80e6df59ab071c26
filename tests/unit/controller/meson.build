test('controller', executable('test-controller',
  'test_event_recorder.c',
  'test_leader_election.c',
  'test_log.c',
  'test_metrics.c',
  'test_options.c',
  'test_provider_config.c',
  'test_workqueue.c',
  dependencies: [controller, support]))
