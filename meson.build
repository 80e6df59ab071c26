project('extendeddaemonset', 'c',
  version: '0.1.0',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'b_pie=true'])

add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  '-Wno-unused-parameter', '-Wno-missing-field-initializers', '-DEDS_VERSION="@0@"'.format(meson.project_version()),
  language: 'c')

root = include_directories('.')
glib = dependency('glib-2.0', version: '>= 2.72', include_type: 'system')
jansson = dependency('jansson', version: '>= 2.13')

subdir('model')
subdir('selector')
subdir('strategy')
subdir('kube')
subdir('controller')
subdir('cli')

executable('eds-controller', 'controller/main.c', dependencies: controller)

executable('kubectl-eds', 'cli/kubectl_eds.c', dependencies: cli)
executable('check-eds', 'cli/check_eds.c', dependencies: cli)

if get_option('tests')
  subdir('tests')
endif
