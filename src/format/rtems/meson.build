library_dependencies += [dependency('inih'), dependency('nettle'), dependency('zlib')]
library_sources += files(
  'capture.c',
  'config.c',
  'emitter.c',
  'folder.c',
  'format.c',
  'metadata.c',
  'name_table.c',
  'names.c',
  'packets.c',
  'records.c',
  'timeline.c',
  'unwrap.c',
)
