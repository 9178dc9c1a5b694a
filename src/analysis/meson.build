library_sources += files('groups.c', 'keys.c', 'registry.c', 'grouping.c', 'grouping_table.c')
subdir('kernel')
subdir('spans')
subdir('path')
