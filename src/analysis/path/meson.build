library_sources += files(
  'calls.c', 'cues.c', 'history.c', 'packets.c', 'ranking.c', 'retries.c', 'slow_calls.c',
  'tables.c', 'team.c', 'tracer.c', 'waiters.c', 'waiters_annex.c', 'waits.c', 'walk.c',
)
