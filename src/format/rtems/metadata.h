/* The TSDL for what packets.h and emitter.h write. */
#ifndef WEFT_FORMAT_RTEMS_METADATA_H
#define WEFT_FORMAT_RTEMS_METADATA_H

#include "base/buffer.h"
#include "format/ctf/format.h"
#include "format/rtems/config.h"
#include "format/rtems/names.h"

/* `renaming` may be NULL. */
enum weft_status weft_rtems_metadata_write(const struct vocabulary *vocabulary,
                                           const struct renaming *renaming, struct buffer *text,
                                           struct weft_error **error);

#endif
