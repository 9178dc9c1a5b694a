library_sources += files(
  'file.c',
  'hidden.c',
  'output.c',
  'scratch.c',
  'socket.c',
)
