library_sources += files('activations.c', 'periods.c', 'records.c', 'schedule.c', 'tasks.c')
