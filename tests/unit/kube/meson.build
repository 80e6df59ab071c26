test('kube', executable('test-kube',
  'describe.c',
  'scratch.c',
  'test_config.c',
  'test_credentials.c',
  'test_decode.c',
  'test_documents.c',
  'test_wire.c',
  dependencies: [kube, support]))
