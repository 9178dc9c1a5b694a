/* What the keys of the cache are made of. */
#ifndef WEFT_IO_IDENTITY_H
#define WEFT_IO_IDENTITY_H

#include <nettle/sha2.h>
#include <stdbool.h>
#include <time.h>

#define DIGEST_NUMBERS(sum, ...)                                                                   \
    sha256_update(sum, sizeof((uint64_t[]){__VA_ARGS__}),                                          \
                  (const uint8_t *)(uint64_t[]){__VA_ARGS__})

/* Of this very code. False if it has no build id. */
bool weft_digest_build(struct sha256_ctx *sum);

/* Its place, size and times. Raises `*changed`, unless that is NULL, to its last change. False if
 * the path names no regular file. */
bool weft_digest_file(struct sha256_ctx *sum, const char *path, time_t *changed);

#endif
