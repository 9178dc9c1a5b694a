library_sources += files(
  'activity.c',
  'chunk.c',
  'dictionary.c',
  'fact_tables.c',
  'footer.c',
  'group.c',
  'host.c',
  'layout.c',
  'packing.c',
  'pages.c',
  'parquet.c',
  'shred.c',
  'tables.c',
  'thrift.c',
)
library_dependencies += dependency('libzstd')
