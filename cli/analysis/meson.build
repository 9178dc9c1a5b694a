cli_sources += files('analysis.c')
cli_sources += files('diff.c')
cli_commands += ['diff']
