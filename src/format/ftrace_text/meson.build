library_dependencies += dependency('zlib')
library_sources += files(
  'blocks.c',
  'classes.c',
  'clues.c',
  'fill.c',
  'format.c',
  'forms.c',
  'graph.c',
  'line.c',
  'names.c',
  'pattern.c',
  'piece.c',
  'spellings.c',
  'survey.c',
  'unwrap.c',
)
