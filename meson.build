project('weft', 'c',
  version: '0.2.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'])

fs = import('fs')
compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat-security',
  language: 'c')

public_includes = include_directories('include')
private_includes = include_directories('include', 'src')

# The library. Each folder adds its own files, libraries and compiler arguments to these.
library_sources = []
library_dependencies = [
  dependency('threads'),
  dependency('json-c', version: '>=0.14'),
  compiler.find_library('m'),
]
# Joining neighbouring members into vectors makes loads wait for the narrower stores before them.
library_arguments = ['-fno-semantic-interposition', '-fno-tree-slp-vectorize']
subdir('src')

use_lto = get_option('library_lto') and compiler.get_id() == 'gcc'
if use_lto
  library_arguments += '-flto'
endif
if get_option('fuzz')
  library_arguments += '-fsanitize=fuzzer-no-link'
endif
static_weft = static_library(use_lto ? 'weft-parts' : 'weft', library_sources,
  c_args: library_arguments,
  include_directories: private_includes,
  dependencies: library_dependencies,
  gnu_symbol_visibility: 'hidden')
if use_lto
  # Meson's b_lto would repeat this work for each library, program and test.
  optimised_object = custom_target(
    input: static_weft,
    output: 'weft-optimised.o',
    command: [
      compiler.cmd_array(), '-r', '-nostdlib', '-fPIC', '-flto=auto', '-flinker-output=nolto-rel',
      '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@',
    ])
  static_weft = static_library('weft', optimised_object)
endif

version_script = meson.current_source_dir() / 'abi/libweft.map'
shared_weft = shared_library('weft',
  link_whole: static_weft,
  dependencies: library_dependencies,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  install: true)
install_subdir('include/weft', install_dir: get_option('includedir'))
# Outside /usr the loader may not look, or not before ldconfig has run.
run_path = get_option('prefix') == '/usr' ? [] : ['-Wl,-rpath,${libdir}']
import('pkgconfig').generate(
  name: 'weft',
  description: 'Read CTF traces, put their hosts on one clock and analyse them',
  libraries: ['-L${libdir}', '-lweft', run_path])

# What users of the library get.
weft_dependency = declare_dependency(link_with: shared_weft, include_directories: public_includes)
meson.override_dependency('weft', weft_dependency)

# The commands hold the whole library, so they run from any prefix and lend its API to plugins.
embedded_weft = declare_dependency(
  link_whole: static_weft,
  link_args: '-Wl,--export-dynamic',
  include_directories: public_includes,
  dependencies: library_dependencies)

if get_option('command').disable_auto_if(meson.is_subproject()).allowed()
  # Declared here, so that they are at the top of the build folder.
  subdir('cli')
  weft_command = executable('weft', cli_main, dependencies: commands, install: true)
  install_symlink('rtems-record-lttng', pointing_to: 'weft', install_dir: get_option('bindir'))
  mpi = dependency('mpi', language: 'c', required: get_option('mpi'))
  if mpi.found()
    executable('weft-mpi', 'mpi/main.c', 'mpi/team.c',
      dependencies: [commands, mpi.as_system()],
      gnu_symbol_visibility: 'hidden',
      install: true)
  endif
  foreach folder : ['man', 'examples', 'python']
    if fs.exists(folder / 'meson.build')
      subdir(folder)
    endif
  endforeach
endif

cmocka = dependency('cmocka', required: get_option('tests').disable_auto_if(meson.is_subproject()))
if cmocka.found()
  subdir('tests')
endif
