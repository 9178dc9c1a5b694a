library_sources += files('diff.c', 'measures.c', 'noise.c', 'sides.c', 'work.c')
