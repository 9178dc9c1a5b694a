/* An output folder, filled under a hidden name so that it appears whole or not at all. */
#ifndef WEFT_EXPORT_FOLDER_H
#define WEFT_EXPORT_FOLDER_H

#include <weft/api.h>

#include "base/intern.h"

/* Set the first three members and zero the rest. */
struct output_folder {
    const char *name;
    bool may_replace;
    bool (*owns_file)(int folder, const char *name); /* only such files are ever replaced */

    const char *final_path;
    const char *working_path;
    struct arena arena;
};

/* Fails at once if the commit would be refused. Close the folder even then. */
enum weft_status weft_folder_open(struct output_folder *folder, struct weft_error **error);
enum weft_status weft_folder_commit(struct output_folder *folder, struct weft_error **error);

/* Removes what was not committed, or what the commit replaced. */
void weft_folder_close(struct output_folder *folder);

enum file_side {
    FILE_START,
    FILE_END,
};

/* For `owns_file`: whether `mark` is within 16 KiB of that side of the file. */
bool weft_folder_file_holds(int folder, const char *name, enum file_side side, const char *mark);

struct folder_file {
    const char *folder;
    const char *name;
    const char *output_name; /* for messages */
};

/* Creates the file if need be. It is open only meanwhile, as a folder may get more files than a
 * process has descriptors. */
enum weft_status weft_folder_write(struct folder_file file, uint64_t offset_bytes,
                                   const void *bytes, size_t length, struct weft_error **error);

/* The names given out in one folder. Zero is none. */
struct file_names {
    struct intern_set taken; /* in lower case, as some file systems ignore it */
    struct arena arena;
};

/* `wish`, which may come from a trace, made harmless and new. NULL when memory runs out. */
const char *weft_file_names_take(struct file_names *names, const char *wish);
void weft_file_names_release(struct file_names *names);

#endif
