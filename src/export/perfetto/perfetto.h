/* Perfetto's trace format: a run of protobuf packets, written a host at a time. */
#ifndef WEFT_EXPORT_PERFETTO_H
#define WEFT_EXPORT_PERFETTO_H

#include <weft/cursor.h>
#include <weft/output.h>

enum weft_status weft_perfetto_write(const struct weft_traces *traces,
                                     const struct weft_selection *selection,
                                     struct weft_output *output, struct weft_error **error);

#endif
