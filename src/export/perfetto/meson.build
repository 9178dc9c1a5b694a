library_sources += files('annotations.c', 'events.c', 'host.c', 'perfetto.c', 'schedule.c', 'sequence.c')
