library_dependencies += [dependency('nettle'), dependency('zlib')]
library_sources += files('annex.c', 'cache.c', 'handover.c', 'history.c', 'index.c', 'indexing.c', 'key.c', 'lives.c', 'replay.c', 'track.c', 'tracks.c')
