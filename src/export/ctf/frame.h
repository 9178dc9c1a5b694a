/* Builds the types that the writer declares itself. */
#ifndef WEFT_EXPORT_CTF_FRAME_H
#define WEFT_EXPORT_CTF_FRAME_H

#include "base/arena.h"
#include "model/type.h"

/* Each of these gives NULL when memory runs out, or ran out for one of its arguments. */

/* Aligned to a byte; a number is little-endian. */
struct weft_type *weft_frame_scalar(struct arena *arena, enum weft_kind kind, unsigned size_bits,
                                    unsigned roles);

/* With room for `capacity` members, and none yet. */
struct weft_type *weft_frame_structure(struct arena *arena, size_t capacity);

/* Returns `compound`. */
struct weft_type *weft_frame_add(struct weft_type *compound, const char *name,
                                 struct weft_type *type);

#endif
