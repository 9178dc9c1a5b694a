library_sources += files('live.c', 'mirror.c', 'relay.c', 'backlog.c', 'trace.c', 'url.c')
