library_sources += files('annex.c', 'cache.c', 'handover.c', 'history.c', 'index.c', 'indexing.c', 'key.c', 'legs.c', 'lives.c', 'replay.c', 'scouting.c', 'track.c', 'tracks.c')
