library_sources += files(
  'folder.c',
  'head.c',
  'index.c',
  'missing.c',
  'probe.c',
  'resume.c',
  'stray.c',
  'streams.c',
)
subdir('metadata')
