library_sources += files(
  'clock.c',
  'schema.c',
  'schema_cache.c',
  'type.c',
)
