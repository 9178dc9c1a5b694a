viewer_folder = meson.project_source_root() / 'viewer'
library_dependencies += [dependency('nettle'), dependency('zlib')]
library_sources += custom_target(
  input: viewer_folder / 'embed.py',
  output: 'viewer_page.c',
  depfile: 'viewer_page.d',
  command: [find_program('python3', native: true), '@INPUT@', '@OUTPUT@', '@DEPFILE@'])
library_sources += files(
  'answer.c',
  'arrows.c',
  'clocks.c',
  'events.c',
  'explain.c',
  'html.c',
  'lanes.c',
  'listing.c',
  'overview.c',
  'reading.c',
  'states.c',
  'timeline.c',
  'waits.c',
)
