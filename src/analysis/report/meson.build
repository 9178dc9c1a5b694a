library_sources += files('fatal.c', 'passes.c', 'report.c', 'verdicts.c')
