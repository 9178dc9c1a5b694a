/* One capture, read from a file or a connection to its end, and sent to a sink as CTF packets. */
#ifndef WEFT_FORMAT_RTEMS_CAPTURE_H
#define WEFT_FORMAT_RTEMS_CAPTURE_H

#include "base/buffer.h"
#include "format/rtems/config.h"
#include "format/rtems/packets.h"
#include "io/file.h"

/* It starts as zero, but for `index`. */
struct conversion {
    struct capture_index *index; /* to fill in; or NULL */
    bool is_recognised;          /* as RTEMS records, even if it then failed */
    uint32_t cpu_count;
    uint64_t lost_items;
    struct buffer metadata;
    /* What ended the input early. The packets are a valid trace of all before it. */
    struct weft_error *damage;
    uint64_t skipped_bytes;
};

/* Fails if no event can be had. `member`, of an archive, is read in place of the input's path. It
 * and `renaming` may be NULL. Release `conversion` even on failure. */
enum weft_status weft_rtems_capture_convert(const struct weft_rtems_options *options,
                                            const struct input_file *member,
                                            const struct renaming *renaming,
                                            struct packet_sink sink, struct conversion *conversion,
                                            struct weft_error **error);

void weft_rtems_conversion_release(struct conversion *conversion);

#endif
