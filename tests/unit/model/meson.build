test('model', executable('test-model',
  'test_int_or_percent.c',
  'test_json_fields.c',
  'test_merge_patch.c',
  'test_pending_request.c',
  'test_quantity.c',
  'test_time.c',
  dependencies: support))
