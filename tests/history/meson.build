unit_tests += ['test_track']
shared_module('top', 'top_plugin.c',
  name_prefix: '',
  include_directories: public_includes)
shared_module('facts', 'facts_plugin.c',
  name_prefix: '',
  include_directories: public_includes)
