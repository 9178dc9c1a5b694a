/* Where the files of a recording go: into a folder that only the caller can read, or over ssh. */
#ifndef WEFT_RECORD_STORE_H
#define WEFT_RECORD_STORE_H

#include "record/session.h"

#define KALLSYMS_FILE_NAME "kallsyms"
#define BINARIES_FOLDER_NAME "root"

struct store {
    struct session *session;
    const char *path;
    int folder; /* or -1 */
    int wire;   /* or -1; it stays its giver's */
    bool is_new;
};

enum weft_status weft_store_open(struct session *session, const char *path, struct store *store,
                                 struct weft_error **error);

/* Removes a new folder that has stayed empty. */
void weft_store_close(struct store *store);

/* Only of a folder. It makes the folders in `name`, replaces nothing and follows no link. */
enum weft_status weft_store_create(const struct store *store, const char *name, int *file,
                                   struct weft_error **error);

/* Removes that file, and the folders above it that are then empty. */
void weft_store_remove(const struct store *store, const char *name);

/* A file of the first `size_bytes` at `bytes`, or if that is NULL in the file `source`. */
struct stored_file {
    const char *name;
    const char *bytes;
    int source;
    uint64_t size_bytes;
};

/* It appears whole or not at all. */
enum weft_status weft_store_put(const struct store *store, struct stored_file file,
                                struct weft_error **error);

#endif
