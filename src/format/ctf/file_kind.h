/* Tells streams from what editors, file managers and people leave in a trace's folder. */
#ifndef WEFT_FORMAT_CTF_FILE_KIND_H
#define WEFT_FORMAT_CTF_FILE_KIND_H

#include <weft/api.h>

/* Whether it is an editor's copy of a file that stands beside it. */
bool weft_is_backup(const char *path);

/* Whether its name is that of a document, a picture, an archive or the like. */
bool weft_has_unrelated_name(const char *path);

/* Whether its name ends as tracers number their streams, as in channel0_1. */
bool weft_has_stream_name(const char *path);

/* Whether bytes, or a regular file, start with CTF's magic number. */
bool weft_is_packet_start(const uint8_t *bytes, size_t length);
bool weft_starts_with_magic(const char *path);

/* For a file that holds no packet: whether it was never a stream, rather than a ruined one. `bytes`
 * are its first. */
bool weft_looks_unrelated(const char *path, const uint8_t *bytes, size_t length);

#endif
