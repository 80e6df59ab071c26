selector_lib = static_library('selector',
  'affinity.c',
  'canary_rules.c',
  'label_selector.c',
  'node_profile.c',
  'placement.c',
  'requirement.c',
  'taints.c',
  dependencies: model)
selector = declare_dependency(link_with: selector_lib, dependencies: model)
