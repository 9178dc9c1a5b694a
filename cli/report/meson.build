cli_sources += files('narration.c', 'prose.c', 'report.c', 'tables.c', 'why.c')
cli_commands += ['report', 'why']
