#include "sync/evidence/frames.h"

enum weft_status weft_visit_frames(const struct input_file *input, frame_visitor *visit,
                                   void *context, bool *is_cut, struct weft_error **error)
{
    (void)visit;
    (void)context;
    *is_cut = false;
    return weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, input->path,
                        "this build reads no packet captures; build it with libpcap");
}
