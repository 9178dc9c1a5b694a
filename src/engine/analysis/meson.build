library_sources += files('collect.c', 'pass.c', 'run.c', 'sightings.c')
