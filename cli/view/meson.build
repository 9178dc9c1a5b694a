microhttpd = dependency('libmicrohttpd', version: '>=0.9.71', required: get_option('viewer_server'))
if microhttpd.found()
  cli_dependencies += [
    microhttpd.partial_dependency(compile_args: true, includes: true),
    compiler.find_library('dl', required: false),
  ]
endif
cli_sources += files('view.c', microhttpd.found() ? 'server.c' : 'server_absent.c')
cli_commands += 'view'
