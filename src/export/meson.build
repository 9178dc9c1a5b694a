library_sources += files('convert.c', 'csv.c', 'folder.c')

subdir('text')
subdir('ctf')
subdir('parquet')
subdir('perfetto')
subdir('flame')
