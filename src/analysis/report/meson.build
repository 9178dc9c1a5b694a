library_sources += files('fatal.c', 'passes.c', 'report.c', 'span_count.c', 'verdicts.c', 'why.c')
