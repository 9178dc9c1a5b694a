shared_module('endless', 'endless.c',
  name_prefix: '',
  include_directories: public_includes)
