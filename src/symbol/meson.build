libdw = dependency('libdw', version: '>=0.171', required: get_option('elf'))
if libdw.found()
  library_dependencies += [libdw, dependency('libelf')]
endif
library_sources += files(
  libdw.found() ? 'binary.c' : 'binary_absent.c',
  'debug_info.c',
  'image.c',
  'process.c',
  'symbols.c',
)
