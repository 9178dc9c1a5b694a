library_sources += files(
  'conventions.c',
  'finder.c',
  'holes.c',
  'hosts.c',
  'markers.c',
  'marks.c',
  'nests.c',
  'open.c',
  'pairing.c',
  'sides.c',
  'spans.c',
)
