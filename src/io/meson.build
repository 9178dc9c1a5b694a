libarchive = dependency('libarchive', version: '>=3.3.3', required: get_option('archive'))
if libarchive.found()
  library_dependencies += [
    libarchive.partial_dependency(compile_args: true, includes: true),
    compiler.find_library('dl', required: false),
  ]
endif
library_dependencies += dependency('nettle')
library_sources += files(
  libarchive.found() ? 'unpack.c' : 'unpack_absent.c',
  'cache_folder.c',
  'file.c',
  'hidden.c',
  'identity.c',
  'output.c',
  'packed.c',
  'scratch.c', 'spill.c',
  'socket.c',
)
