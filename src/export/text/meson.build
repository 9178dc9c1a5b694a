library_sources += files(
  'digits.c', 'layout.c', 'line.c', 'notation.c', 'object.c', 'print.c', 'program.c', 'quote.c', 'rare.c', 'stamp.c',
  'value.c',
)
