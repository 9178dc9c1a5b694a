library_sources += files(
  'analysis.c', 'blame.c', 'causes.c', 'choice.c', 'lacks.c', 'notes.c', 'slow.c', 'survey.c',
  'tables.c', 'team.c', 'throttling.c', 'timers.c', 'unlisted.c',
)
