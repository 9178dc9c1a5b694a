/* Binaries as a trace names them, and the files that describe them. */
#ifndef WEFT_SYMBOL_IMAGE_H
#define WEFT_SYMBOL_IMAGE_H

#include "symbol/binary.h"
#include "symbol/depot.h"

/* How an address in a process gives a place in the binary. */
enum addressing {
    BY_ADDRESS,     /* it is the same in the file */
    BY_BASE,        /* it is position independent */
    BY_FILE_OFFSET, /* as perf says of any */
};

struct image_name {
    const struct depot *depot;
    const char *path;
    const char *build_id;  /* in hexadecimal; empty if the trace gives none */
    const char *link_name; /* of a separate debug file; likewise */
    uint32_t link_checksum;
    enum addressing addressing;
};

struct image {
    const char *path;     /* on this system */
    bool is_unconfirmed;  /* the trace has a build id, and no file here matches it */
    struct binary *code;  /* the file that was mapped; or NULL */
    struct binary *debug; /* the one that best describes it, which may be the same */
    struct map sites;     /* for whoever names its places */
    struct map annotations;
};

struct images {
    /* Set by the caller; the rest starts as zero. */
    struct depots *depots;
    const char *debug_folder; /* or NULL */
    const char *lack;         /* what a warning says that there is none of */

    struct intern_set by_name;
};

/* Looks for the files the first time that it meets a name. NULL when memory runs out. */
struct image *weft_images_find(struct images *images, const struct image_name *name);

/* Whether `stated`, in hexadecimal, is that build id. */
bool weft_is_build_id(const char *stated, const void *bytes, size_t length);

void weft_images_release(struct images *images);

#endif
