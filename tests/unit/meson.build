criterion = dependency('criterion', include_type: 'system')
support = declare_dependency(
  link_with: static_library('support', 'support.c', dependencies: [model, criterion]),
  dependencies: [model, criterion])

# One test program for each top-level directory of the product.
subdir('model')
subdir('selector')
subdir('strategy')
subdir('kube')
subdir('controller')
subdir('cli')
