library_sources += files('flame.c', 'lines.c', 'path.c', 'samples.c', 'table.c', 'times.c', 'tracks.c')
