library_sources += files('holes.c', 'endpoints.c', 'open.c', 'spans.c')
