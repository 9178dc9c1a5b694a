library_sources += files('answer.c', 'fatal.c', 'passes.c', 'paths.c', 'report.c', 'span_count.c', 'verdicts.c', 'why.c')
