library_sources += files(
  'count.c',
  'grouping.c',
  'grouping_table.c',
  'grouping_time.c',
  'groups.c',
  'info.c',
  'info_events.c',
  'keys.c',
  'registry.c',
)
subdir('kernel')
subdir('spans')
subdir('tasks')
subdir('diff')
subdir('path')
subdir('report')
