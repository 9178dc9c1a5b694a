library_sources += files(
  'ctf.c',
  'encode.c',
  'frame.c',
  'json.c',
  'origin.c',
  'packets.c',
  'plan.c',
  'redact.c',
  'state.c',
  'stream.c',
  'tsdl.c',
  'types.c',
)
