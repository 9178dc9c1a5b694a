cli_sources += files('narration.c', 'prose.c', 'report.c', 'slow.c', 'tables.c', 'why.c')
cli_commands += ['report', 'slow', 'why']
