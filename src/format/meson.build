library_sources += files(
  'archive.c',
  'formats.c',
  'open.c',
  'protect.c',
  'search.c',
)
subdir('ctf')
subdir('rtems')
subdir('live')
