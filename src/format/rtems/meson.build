library_dependencies += [dependency('inih'), dependency('nettle'), dependency('zlib')]
library_sources += files(
  'capture.c',
  'config.c',
  'emitter.c',
  'folder.c',
  'format.c',
  'index.c',
  'metadata.c',
  'name_table.c',
  'names.c',
  'notes.c',
  'packets.c',
  'records.c',
  'replay.c',
  'timeline.c',
  'unwrap.c',
)
