library_sources += files(
  'calls.c', 'disks.c', 'history.c', 'packets.c', 'ranking.c', 'slow_calls.c', 'tables.c',
  'timeline.c', 'tracer.c', 'waits.c', 'walk.c',
)
