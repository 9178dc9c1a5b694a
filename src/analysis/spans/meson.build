library_sources += files('holes.c', 'endpoints.c', 'markers.c', 'open.c', 'spans.c')
