library_sources += files(
  'file_kind.c',
  'fill.c',
  'first_event.c',
  'folder.c',
  'format.c',
  'index.c',
  'missing.c',
  'packet_list.c',
  'probe.c',
  'producer.c',
  'repair.c',
  'resume.c',
  'streams.c',
)
subdir('metadata')
