library_dependencies += [dependency('libzstd'), dependency('zlib')]
library_sources += files(
  'addresses.c',
  'blocks.c',
  'bprint.c',
  'clock.c',
  'container.c',
  'cursor.c',
  'fill.c',
  'format.c',
  'index.c',
  'options.c',
  'records.c',
  'recover.c',
)
