cli_lib = static_library('cli',
  'command.c',
  'command_line.c',
  'help.c',
  'session.c',
  'table.c',
  'terminal.c',
  dependencies: [model])
cli = declare_dependency(link_with: cli_lib, dependencies: [model])
