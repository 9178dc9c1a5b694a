library_sources += files(
  'file_kind.c',
  'first_event.c',
  'folder.c',
  'index.c',
  'missing.c',
  'probe.c',
  'resume.c',
  'streams.c',
)
subdir('metadata')
