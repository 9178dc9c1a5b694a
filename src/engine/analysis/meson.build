library_sources += files('collect.c', 'pages.c', 'pass.c', 'run.c', 'sightings.c')
