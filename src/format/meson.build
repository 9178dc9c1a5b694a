library_sources += files(
  'archive.c',
  'formats.c',
  'open.c',
  'origin.c',
  'outline.c',
  'protect.c',
  'repeats.c',
  'search.c',
  'share.c',
)
subdir('ctf')
subdir('ftrace')
subdir('ftrace_text')
subdir('perf')
subdir('rtems')
subdir('tracepoint')
subdir('live')
