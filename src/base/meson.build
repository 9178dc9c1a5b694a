library_sources += files(
  'arena.c',
  'buffer.c',
  'error.c',
  'intern.c',
  'map.c',
  'options.c',
  'pool.c',
  'team.c',
  'vector.c',
  'version.c',
  'wide.c',
)
