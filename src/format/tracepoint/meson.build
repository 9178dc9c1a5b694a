library_dependencies += dependency('libtraceevent', version: '>=1.5', include_type: 'system')
library_sources += files('members.c', 'tidy.c', 'tracepoint.c')
