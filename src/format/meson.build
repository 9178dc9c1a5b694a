library_sources += files(
  'archive.c',
  'formats.c',
  'open.c',
  'origin.c',
  'protect.c',
  'repeats.c',
  'search.c',
)
subdir('ctf')
subdir('ftrace')
subdir('ftrace_text')
subdir('perf')
subdir('rtems')
subdir('tracepoint')
subdir('live')
