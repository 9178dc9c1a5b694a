library_sources += files(
  'calls.c', 'history.c', 'packets.c', 'ranking.c', 'retries.c', 'slow_calls.c',
  'tables.c', 'team.c', 'tracer.c', 'waiters.c', 'waits.c', 'walk.c',
)
