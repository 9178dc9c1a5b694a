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
  'contents.c',
  'contents_paths.c',
  'events.c',
  'explain.c',
  'html.c',
  'lanes.c',
  'levels.c',
  'listing.c',
  'overview.c',
  'reading.c',
  'sketch.c',
  'spans.c',
  'stacks.c',
  'states.c',
  'tables.c',
  'timeline.c',
)
