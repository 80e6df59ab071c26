model_lib = static_library('model',
  'atom.c',
  'backoff.c',
  'canonical_json.c',
  'error.c',
  'int_or_percent.c',
  'json_fields.c',
  'labels.c',
  'merge_patch.c',
  'node.c',
  'object_meta.c',
  'pending_request.c',
  'pod.c',
  'quantity.c',
  'string_utils.c',
  'time.c',
  implicit_include_directories: false, # time.h would shadow <time.h>
  include_directories: root, dependencies: [glib, jansson])
model = declare_dependency(link_with: model_lib, include_directories: root, dependencies: [glib, jansson])
