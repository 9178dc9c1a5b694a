library_sources += files('flame.c', 'picture.c', 'pprof.c')
library_sources += custom_target(
  input: [meson.project_source_root() / 'viewer/embed.py', meson.project_source_root() / 'viewer/flame.js'],
  output: 'flame_script.c',
  command: [find_program('python3', native: true), '@INPUT0@', '@OUTPUT@', '--file', '@INPUT1@', 'weft_flame_script'])
