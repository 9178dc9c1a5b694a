library_sources += files('locks.c', 'sites.c', 'watch.c')
