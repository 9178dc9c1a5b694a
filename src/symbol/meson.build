libdw = dependency('libdw', version: '>=0.171', required: get_option('elf'))
# The demangler of binutils and GCC.
libiberty = compiler.find_library('iberty', has_headers: 'libiberty/demangle.h',
  required: get_option('elf'))
if libdw.found() and libiberty.found()
  library_dependencies += [libdw, dependency('libelf'), libiberty]
  library_sources += files('binary.c', 'demangle.c', 'scopes.c', 'unwind.c')
else
  library_sources += files('binary_absent.c')
endif
library_sources += files(
  'captures.c',
  'chains.c',
  'debug_info.c',
  'depot.c',
  'frames.c',
  'image.c',
  'jit.c',
  'kallsyms.c',
  'loads.c',
  'process.c',
  'stacks.c',
  'symbols.c',
)
