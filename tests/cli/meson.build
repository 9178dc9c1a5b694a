shared_module('puppet', 'puppet.c', name_prefix: '', override_options: ['b_sanitize=none'])
