package_files = [
  '__init__.py', '_analyses.py', '_columns.py', '_events.py', '_library.py', '_set.py', '_table.py',
  '_traces.py', 'py.typed',
]
soname = 'libweft.so.' + meson.project_version().split('.')[0]

# A copy that finds this build's library, for PYTHONPATH=build/python.
package_copies = []
foreach name : package_files
  package_copies += fs.copyfile(name)
endforeach
custom_target('python-library-link',
  output: soname,
  command: ['ln', '-sfr', '@INPUT@', '@OUTPUT@'],
  input: shared_weft,
  depends: package_copies,
  build_by_default: true)

# Debian's Python looks in the first folder under /usr, but in one with its version under /usr/local.
package_folder = 'lib/python3/dist-packages/weft'
system_python = find_program('/usr/bin/python3', required: false)
if get_option('prefix') == '/usr/local' and system_python.found()
  own_folder = run_command(system_python, '-c',
    'import sysconfig; print(sysconfig.get_path("purelib"), end="")', check: true).stdout()
  if own_folder.startswith('/usr/local/')
    package_folder = own_folder / 'weft'
  endif
endif
install_data(package_files, install_dir: package_folder)
if get_option('prefix') != '/usr'
  install_symlink(soname,
    install_dir: package_folder,
    pointing_to: '../../../..' / get_option('libdir') / soname)
endif
