#include "record/relay.h"

#include <errno.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "record/erase.h"
#include "record/session.h"

enum {
    MOST_SPARE_BYTES = 64 << 20,
    WRITE_BYTES = 1 << 20,
};

static uint64_t free_bytes(int file)
{
    struct statvfs disk;
    return fstatvfs(file, &disk) == 0 && disk.f_blocks > 0 ? (uint64_t)disk.f_bavail * disk.f_frsize
                                                           : UINT64_MAX;
}

void weft_relay_begin(struct relay *relay, int file, const char *path, uint64_t last_bytes)
{
    relay->file = file;
    relay->path = path;
    relay->splitter.name = "perf's output";
    relay->spare_bytes = MINIMUM(free_bytes(file) / 8, MOST_SPARE_BYTES);
    relay->newest.size_bytes = last_bytes;
}

static enum weft_status take_sample(struct relay *relay, const struct piece *piece,
                                    struct weft_error **error)
{
    if (!weft_erase_payload(piece, relay->splitter.recording->big_endian)) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, relay->splitter.name,
                            "a sample lacks its format, so payload could not be erased from it");
    }
    relay->figures.events++;
    return WEFT_OK;
}

/* At its exit perf sums up the losses, both those that it has reported and the rest. */
static void count_loss(struct relay *relay, const struct piece *piece)
{
    struct other_record other = weft_other_record(relay->splitter.recording, piece->bytes);
    (void)weft_perf_take(&other.body, piece->type == RECORD_LOST, sizeof(uint64_t));
    *(piece->type == RECORD_LOST ? &relay->placed_losses : &relay->total_losses) +=
        weft_perf_take64(&other.body);
    relay->figures.lost_events = MAXIMUM(relay->placed_losses, relay->total_losses);
}

static enum weft_status write_whole(struct relay *relay, struct weft_error **error)
{
    const size_t length = relay->splitter.whole_bytes;
    const int failure = length == 0 ? 0
                        : free_bytes(relay->file) < relay->spare_bytes + length
                            ? ENOSPC
                            : weft_write_all(relay->file, relay->splitter.pending.bytes, length);
    if (failure != 0) {
        (void)!ftruncate(relay->file, (off_t)relay->figures.size_bytes);
        return weft_fail_in(error, WEFT_ERROR_SYSTEM, relay->path,
                            "%s, so the recording ends early; make room, or keep only the newest "
                            "events with --last SIZE",
                            failure == ENOSPC ? "the disk is full" : strerror(failure));
    }
    relay->figures.size_bytes += length;
    return WEFT_OK;
}

static enum weft_status pass_records(struct relay *relay, struct weft_error **error)
{
    const bool keeps_newest = relay->newest.size_bytes > 0;
    for (struct piece piece;;) {
        TRY(weft_splitter_next(&relay->splitter, &piece, error));
        if (!piece.bytes) {
            break;
        }
        if (weft_is_repeat(&relay->repeats, relay->splitter.recording, &piece)) {
            weft_splitter_cut(&relay->splitter, &piece);
            continue;
        }
        if (piece.type == RECORD_SAMPLE) {
            TRY(take_sample(relay, &piece, error));
        } else if (piece.type == RECORD_LOST || piece.type == RECORD_LOST_SAMPLES) {
            count_loss(relay, &piece);
        }
        if (relay->repeats.out_of_memory ||
            (keeps_newest && !weft_newest_add(&relay->newest, relay->splitter.recording, &piece))) {
            return weft_fail_memory(error);
        }
    }
    if (keeps_newest) {
        relay->figures.size_bytes = MINIMUM(relay->newest.held_bytes, relay->newest.size_bytes);
    }
    return keeps_newest ? WEFT_OK : write_whole(relay, error);
}

enum weft_status weft_relay_pass(struct relay *relay, struct weft_error **error)
{
    const struct weft_record_figures before = relay->figures;
    const enum weft_status status = relay->has_failed ? WEFT_OK : pass_records(relay, error);
    if (status != WEFT_OK) {
        relay->has_failed = true;
        relay->figures = before;
    }
    if (relay->has_failed) {
        relay->splitter.whole_bytes = relay->splitter.pending.length;
    }
    weft_splitter_advance(&relay->splitter);
    return status;
}

static enum weft_status take_newest(void *context, const void *bytes, size_t length,
                                    struct weft_error **error)
{
    struct relay *relay = context;
    weft_buffer_append(&relay->splitter.pending, bytes, length);
    TRY(relay->splitter.pending.failed ? weft_fail_memory(error) : WEFT_OK);
    return relay->splitter.pending.length < WRITE_BYTES ? WEFT_OK : weft_relay_pass(relay, error);
}

enum weft_status weft_relay_finish(struct relay *relay, struct weft_error **error)
{
    if (relay->newest.size_bytes == 0 || !relay->splitter.recording) {
        return WEFT_OK;
    }
    struct relay writer = {0};
    weft_relay_begin(&writer, relay->file, relay->path, 0);
    /* If the disk has less room, it is the oldest that must go. */
    const uint64_t room_bytes = free_bytes(relay->file) - writer.spare_bytes;
    relay->newest.size_bytes = MINIMUM(relay->newest.size_bytes, room_bytes - room_bytes / 16);
    int64_t duration_ns = 0;
    enum weft_status status = weft_newest_give(&relay->newest, relay->splitter.recording,
                                               take_newest, &writer, &duration_ns, error);
    status = status == WEFT_OK ? weft_relay_pass(&writer, error) : status;
    writer.figures.buffer_bytes = relay->figures.buffer_bytes;
    writer.figures.duration_ns = duration_ns;
    relay->figures = writer.figures;
    writer.file = -1;
    weft_relay_release(&writer);
    weft_newest_release(&relay->newest);
    return status;
}

void weft_relay_release(struct relay *relay)
{
    weft_splitter_release(&relay->splitter);
    weft_newest_release(&relay->newest);
    weft_repeats_release(&relay->repeats);
    weft_close_descriptor(&relay->file);
}
