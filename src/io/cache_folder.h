/* The user's cache folder: files that are named by a key of INDEX_KEY_BYTES, and that may vanish at
 * any time. */
#ifndef WEFT_IO_CACHE_FOLDER_H
#define WEFT_IO_CACHE_FOLDER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    INDEX_KEY_BYTES = 32
};

/* A descriptor that the caller closes, or -1. */
int weft_cache_folder_open(const uint8_t *key);

/* Copies a file. Readers see the old one or the new, so several processes may write at once. */
bool weft_cache_folder_store(const uint8_t *key, int descriptor);
void weft_cache_folder_remove(const uint8_t *key);

#endif
