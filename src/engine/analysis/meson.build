library_sources += files('answer.c', 'collect.c', 'pages.c', 'pass.c', 'run.c', 'sightings.c')
