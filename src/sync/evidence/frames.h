/* The frames of a capture file. */
#ifndef WEFT_SYNC_EVIDENCE_FRAMES_H
#define WEFT_SYNC_EVIDENCE_FRAMES_H

#include "io/file.h"
#include "sync/evidence/packet.h"

enum frame_way {
    FRAME_UNTOLD,
    FRAME_SENT,
    FRAME_RECEIVED,
};

struct frame {
    int64_t time_ns;
    enum frame_way way;
    bool is_ip;
    struct ip_packet packet;
};

typedef enum weft_status frame_visitor(void *context, const struct frame *frame,
                                       struct weft_error **error);

/* Sets `*is_cut` if the file ends within a frame, as it does when its writer is killed. */
enum weft_status weft_visit_frames(const struct input_file *input, frame_visitor *visit,
                                   void *context, bool *is_cut, struct weft_error **error);

#endif
