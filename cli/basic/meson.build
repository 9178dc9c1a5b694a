cli_sources += files('count.c', 'info.c', 'print.c')
cli_commands += ['info', 'count', 'print']
