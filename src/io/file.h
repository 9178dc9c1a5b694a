/* Reading input files. Reads are pread: a mapped file that shrinks would raise SIGBUS. */
#ifndef WEFT_IO_FILE_H
#define WEFT_IO_FILE_H

#include <weft/api.h>

#include "base/buffer.h"

/* What follows the last slash. */
const char *weft_file_name(const char *path);

/* Appends the whole file, then a NUL. One larger than `limit_bytes` is refused. */
enum weft_status weft_file_load(const char *path, size_t limit_bytes, struct buffer *content,
                                struct weft_error **error);

/* Reads from the start of a regular file. Returns how much there was; 0 for anything else. */
size_t weft_file_peek(const char *path, void *bytes, size_t length);

/* Returns 0, or the errno of the write that failed. */
int weft_write_all(int descriptor, const void *bytes, size_t length);

/* Keeps a bounded number of descriptors open for any number of files and threads. */
struct file_cache;

struct input_file {
    const char *path;
    uint64_t size_bytes; /* when it was found; what it gains later is not read */
    int descriptor;      /* -1 while closed. One given at the start stays its giver's. */
    bool is_member;      /* of an archive: it shares the descriptor, and lies at `start_bytes` */
    uint64_t start_bytes;
};

struct file_cache *weft_file_cache_create(void);
void weft_file_cache_destroy(struct file_cache *cache);

/* `*length` is how much to read, and becomes how much there was. `cache` may be NULL. */
enum weft_status weft_file_read(struct file_cache *cache, struct input_file *file,
                                uint64_t offset_bytes, void *bytes, size_t *length,
                                struct weft_error **error);

/* As weft_file_load. */
enum weft_status weft_file_read_whole(struct input_file *file, size_t limit_bytes,
                                      struct buffer *content, struct weft_error **error);

#endif
