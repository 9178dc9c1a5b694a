/* The TSDL for what packets.h and emitter.h write. */
#ifndef WEFT_FORMAT_RTEMS_METADATA_H
#define WEFT_FORMAT_RTEMS_METADATA_H

#include "base/buffer.h"
#include "format/rtems/config.h"
#include "format/rtems/names.h"

/* rtems-record-lttng gives every trace this UUID, and one clock UUID too. */
#define RTEMS_TRACE_UUID "6a7715d0-b502-4c65-8678-6777ac7f755a"

/* `renaming` may be NULL. */
enum weft_status weft_rtems_metadata_write(const struct vocabulary *vocabulary,
                                           const struct renaming *renaming, struct buffer *text,
                                           struct weft_error **error);

#endif
