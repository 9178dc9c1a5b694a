library_sources += files(
  'grouping.c',
  'grouping_table.c',
  'grouping_time.c',
  'groups.c',
  'keys.c',
  'registry.c',
)
subdir('kernel')
subdir('spans')
subdir('path')
subdir('report')
