cli_sources += files('analysis.c', 'diff.c', 'flame.c')
cli_commands += ['diff', 'flame']
