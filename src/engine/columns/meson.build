library_sources += files('column.c', 'columns.c')
