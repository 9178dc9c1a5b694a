#include "format/live/backlog.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "io/scratch.h"

enum {
    COPY_BYTES = 32 << 10
};

enum weft_status weft_backlog_append(struct backlog *backlog, const void *bytes, size_t length,
                                     struct weft_error **error)
{
    if (!backlog->has_file) {
        TRY(weft_scratch_create(&backlog->descriptor, error));
        backlog->has_file = true;
    }
    backlog->partial_bytes += length;
    return weft_scratch_append(backlog->descriptor, bytes, length, error);
}

enum weft_status weft_backlog_end_packet(struct backlog *backlog, uint64_t end_cycles,
                                         struct weft_error **error)
{
    if (!VECTOR_PUSH(&backlog->packets,
                     (struct backlog_packet){backlog->partial_bytes, end_cycles})) {
        return weft_fail_memory(error);
    }
    backlog->size_bytes += backlog->partial_bytes;
    backlog->partial_bytes = 0;
    return WEFT_OK;
}

static enum weft_status copy_range(int from, uint64_t offset_bytes, uint64_t end_bytes, int to,
                                   struct weft_error **error)
{
    while (offset_bytes < end_bytes) {
        char bytes[COPY_BYTES];
        const ssize_t count = pread(from, bytes, sizeof bytes, (off_t)offset_bytes);
        if (count <= 0) {
            return weft_fail_errno(error, count < 0 ? errno : EIO, NULL, "read a temporary file");
        }
        TRY(weft_scratch_append(to, bytes, (size_t)count, error));
        offset_bytes += (uint64_t)count;
    }
    return WEFT_OK;
}

enum weft_status weft_backlog_trim(struct backlog *backlog, size_t count, struct weft_error **error)
{
    uint64_t dropped_bytes = 0;
    for (size_t index = 0; index < count; index++) {
        dropped_bytes += backlog->packets.items[index].size_bytes;
    }
    const uint64_t end_bytes = backlog->size_bytes + backlog->partial_bytes;
    if (count == 0 || dropped_bytes < end_bytes - dropped_bytes) {
        return WEFT_OK;
    }
    int fresh = -1;
    TRY(weft_scratch_create(&fresh, error));
    const enum weft_status status =
        copy_range(backlog->descriptor, dropped_bytes, end_bytes, fresh, error);
    close(status == WEFT_OK ? backlog->descriptor : fresh);
    TRY(status);
    backlog->descriptor = fresh;
    backlog->size_bytes -= dropped_bytes;
    backlog->packets.count -= count;
    memmove(backlog->packets.items, backlog->packets.items + count,
            backlog->packets.count * sizeof *backlog->packets.items);
    return WEFT_OK;
}

void weft_backlog_release(struct backlog *backlog)
{
    if (backlog->has_file) {
        close(backlog->descriptor);
    }
    VECTOR_RELEASE(&backlog->packets);
    *backlog = (struct backlog){0};
}
