library_sources += files(
  'calls.c', 'history.c', 'packets.c', 'ranking.c', 'slow_calls.c', 'tables.c',
  'tracer.c', 'waiters.c', 'waits.c', 'walk.c',
)
