library_dependencies += dependency('libzstd')
library_sources += files(
  'attributes.c',
  'blocks.c',
  'chunks.c',
  'classes.c',
  'extents.c',
  'features.c',
  'fill.c',
  'format.c',
  'header.c',
  'own_records.c',
  'records.c',
  'state.c',
  'walk.c',
)
