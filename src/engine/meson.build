library_sources += files('count.c', 'cursor.c', 'render.c', 'selector.c', 'sweep.c')
subdir('columns')
subdir('analysis')
