cli_sources += files('record.c')
cli_commands += 'record'
