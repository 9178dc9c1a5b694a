unit_tests += ['test_track']
shared_module('top', 'top_plugin.c',
  name_prefix: '',
  include_directories: public_includes)
shared_module('facts', 'facts_plugin.c',
  name_prefix: '',
  include_directories: public_includes)
test_programs += executable('compare_index', 'compare_index.c',
  dependencies: test_support,
  build_by_default: false)
