kube_dependencies = [
  model,
  dependency('libuv'),
  dependency('yajl', include_type: 'system'),
  dependency('yaml-0.1'),
]
kube_lib = static_library('kube',
  'config.c',
  'credentials.c',
  'documents.c',
  'exec_plugin.c',
  'files/parse_json.c',
  'files/parse_yaml.c',
  'files/scalar.c',
  'files/source.c',
  'files/tree.c',
  'kubeconfig.c',
  dependencies: kube_dependencies)
kube = declare_dependency(link_with: kube_lib, dependencies: kube_dependencies)
