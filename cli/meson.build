cli_sources = files(
  'catalog.c',
  'completion.c',
  'guard.c',
  'help.c',
  'job.c',
  'manual.c',
  'merge.c',
  'message.c',
  'nearest.c',
  'options.c',
  'parse.c',
  'partial.c',
  'parts.c',
  'program.c',
  'show.c',
  'terminal.c',
  'traces.c',
  'warnings.c',
)
cli_arguments = []
cli_dependencies = [dependency('json-c')]

# Each folder adds its files, the names of its commands, and any library that it needs.
cli_commands = []
foreach folder : ['record', 'report', 'basic', 'sync', 'analysis', 'view', 'convert', 'rtems', 'live']
  subdir(folder)
endforeach
cli_commands += ['merge', 'help', 'manual', 'completion', 'version']

configure_file(
  input: 'commands.inc.in',
  output: 'commands.inc',
  configuration: {'COMMANDS': 'COMMAND(' + ') COMMAND('.join(cli_commands) + ')'})

# All but the entry point, which weft-mpi replaces.
cli_includes = include_directories('.')
commands = declare_dependency(
  link_whole: static_library('commands', cli_sources,
    c_args: cli_arguments,
    include_directories: [cli_includes, public_includes],
    dependencies: cli_dependencies,
    gnu_symbol_visibility: 'hidden'),
  include_directories: cli_includes,
  dependencies: [embedded_weft, cli_dependencies])

cli_main = files('main.c')
