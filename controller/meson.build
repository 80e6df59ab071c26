controller_deps = [strategy, kube, dependency('libmicrohttpd', version: '>= 0.9.75')]
controller_lib = static_library('controller',
  'election.c',
  'events.c',
  'exposition.c',
  'leader.c',
  'log.c',
  'metrics.c',
  'object_metrics.c',
  'options.c',
  'pod_templates.c',
  'provider_list.c',
  'providers.c',
  'server.c',
  'settings.c',
  'upkeep.c',
  vcs_tag(input: 'build.c.in', output: 'build.c', command: ['git', 'describe', '--always', '--dirty'], fallback: 'unknown'),
  include_directories: root, dependencies: controller_deps)
controller = declare_dependency(link_with: controller_lib, dependencies: controller_deps)
