library_sources += files(
  'folder.c',
  'head.c',
  'index.c',
  'probe.c',
  'resume.c',
  'stray.c',
  'streams.c',
)
subdir('metadata')
