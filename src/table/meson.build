library_sources += files(
  'aligned.c',
  'cell.c',
  'decode.c',
  'encode.c',
  'grid.c',
  'histogram.c',
  'json.c',
  'quantity.c',
  'result.c',
  'row_index.c',
  'sort.c',
  'table.c',
  'tally.c',
  'tally_read.c',
  'text.c',
  'write.c',
)
library_dependencies += compiler.find_library('csv', has_headers: ['csv.h'])
