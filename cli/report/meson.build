cli_sources += files(
  'alarms.c', 'fatal.c', 'findings.c', 'narration.c', 'prose.c', 'report.c', 'story.c', 'tables.c',
  'verdicts.c', 'why.c', 'worst.c',
)
cli_commands += ['report', 'why']
