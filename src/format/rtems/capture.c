#include "format/rtems/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/rtems/metadata.h"
#include "format/rtems/unwrap.h"
#include "io/socket.h"

enum {
    DEFAULT_PORT = 1234,
    MESSAGE_BYTES = 1024,
    NOTABLE_ADJUSTMENT_NS = 100000, /* anchors of real targets jitter by less */
};

struct capture {
    const struct weft_rtems_options *options;
    const struct input_file *member;
    char peer[MESSAGE_BYTES];
    const char *name;
    int descriptor;
    uint64_t size_bytes; /* of a regular file; else 0 */
    uint64_t read_bytes;
    bool was_stopped; /* by the user or the limit, so it may end anywhere */
    struct unwrapper unwrapper;
    struct records records;
    uint8_t bytes[READ_BYTES];
};

static PRINTF_LIKE(2) void warn(const struct capture *capture, const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (capture->options->warn) {
        capture->options->warn(capture->options->context, text);
    }
}

static struct stop_request stop_of(const struct capture *capture)
{
    return (struct stop_request){capture->options->should_stop, capture->options->context};
}

static enum weft_status open_input(struct capture *capture, struct weft_error **error)
{
    const struct weft_rtems_options *options = capture->options;
    if (!options->input_path) {
        const char *host = options->host ? options->host : "127.0.0.1";
        const uint16_t port = options->port ? (uint16_t)options->port : DEFAULT_PORT;
        (void)snprintf(capture->peer, sizeof capture->peer, "%s:%u", host, port);
        capture->name = capture->peer;
        return weft_socket_connect(host, port, capture->name, stop_of(capture),
                                   &capture->descriptor, error);
    }
    capture->name = options->input_path;
    if (capture->member) {
        capture->size_bytes = capture->member->size_bytes;
        capture->descriptor = fcntl(capture->member->descriptor, F_DUPFD_CLOEXEC, 0);
        return lseek(capture->descriptor, (off_t)capture->member->start_bytes, SEEK_SET) >= 0
                   ? WEFT_OK
                   : weft_fail_errno(error, errno, capture->name, "open");
    }
    capture->descriptor = open(options->input_path, O_RDONLY | O_CLOEXEC);
    struct stat file;
    if (capture->descriptor < 0 || fstat(capture->descriptor, &file) != 0) {
        return weft_fail_errno(error, errno, capture->name, "open");
    }
    capture->size_bytes = S_ISREG(file.st_mode) ? (uint64_t)file.st_size : 0;
    return WEFT_OK;
}

static enum weft_status read_input(struct capture *capture, struct weft_error **error)
{
    uint64_t end_bytes = capture->options->limit_bytes ? capture->options->limit_bytes : UINT64_MAX;
    while (capture->read_bytes < end_bytes) {
        if (!capture->was_stopped &&
            !weft_descriptor_wait(capture->descriptor, POLLIN, stop_of(capture))) {
            const size_t waiting_bytes =
                capture->size_bytes > 0 ? 0 : weft_descriptor_waiting_bytes(capture->descriptor);
            end_bytes = MINIMUM(end_bytes, capture->read_bytes + waiting_bytes);
            capture->was_stopped = true;
            continue;
        }
        const uint64_t last_bytes = capture->member ? capture->size_bytes : end_bytes;
        const size_t wanted = (size_t)MINIMUM(READ_BYTES, last_bytes - capture->read_bytes);
        const ssize_t count = read(capture->descriptor, capture->bytes, wanted);
        if (count > 0) {
            capture->read_bytes += (uint64_t)count;
            TRY(weft_rtems_unwrap_feed(&capture->unwrapper, capture->bytes, (size_t)count, error));
        } else if (count == 0) {
            return WEFT_OK;
        } else if (errno != EINTR && errno != EAGAIN) {
            if (capture->options->input_path) {
                return weft_fail_errno(error, errno, capture->name, "read");
            }
            warn(capture, "%s: the connection was lost: %m", capture->name);
            return WEFT_OK;
        }
    }
    capture->was_stopped = true;
    return WEFT_OK;
}

static enum weft_status decode_input(struct capture *capture, struct weft_error **error)
{
    TRY(read_input(capture, error));
    if (capture->read_bytes == 0) {
        return weft_fail_in(error, WEFT_ERROR_TRUNCATED, capture->name, "%s",
                            capture->options->input_path ? "the file is empty" : "nothing arrived");
    }
    TRY(weft_rtems_unwrap_finish(&capture->unwrapper, error));
    TRY(weft_rtems_records_check_end(&capture->records, error));
    if (capture->records.timed_items == 0) {
        return weft_fail_in(error, WEFT_ERROR_TRUNCATED, capture->name,
                            "the records hold no event");
    }
    return WEFT_OK;
}

static void warn_of_doubts(const struct capture *capture)
{
    const struct timing_doubts *doubts = &capture->records.timeline.doubts;
    const struct unwrapper *unwrapper = &capture->unwrapper;
    if (doubts->guessed_items > 0) {
        warn(capture,
             "%s: %" PRIu64 " items have no uptime record to date them: their spacing is right, "
             "but their place in time is a guess",
             capture->name, doubts->guessed_items);
    }
    if (doubts->steps_back > 0 || doubts->largest_adjustment_ns > NOTABLE_ADJUSTMENT_NS) {
        warn(capture,
             "%s: the target's time stepped back by up to %" PRIu64
             " ns; events keep the last time until it has caught up",
             capture->name, doubts->largest_adjustment_ns);
    }
    if (doubts->unseen_wraps > 0) {
        warn(capture,
             "%s: uptime records show %" PRIu64 " more counter wraps than the stamps do, so the "
             "events just before them may be early",
             capture->name, doubts->unseen_wraps);
    }
    if (unwrapper->dump_count > 1 && capture->options->dump == 0) {
        warn(capture,
             "%s: the log holds %zu dumps, and only the first was read; "
             "`weft rtems --dump N` converts another",
             capture->name, unwrapper->dump_count);
    }
    if (unwrapper->bytes_after_zlib > 0) {
        warn(capture, "%s: ignored %" PRIu64 " bytes after the end of the zlib data", capture->name,
             unwrapper->bytes_after_zlib);
    }
}

/* Sorts what went wrong with the input into failure, damage, and an end that is to be expected. */
static enum weft_status judge(const struct capture *capture, struct conversion *conversion,
                              struct weft_error **error)
{
    const enum weft_status status = weft_error_status(conversion->damage);
    const bool is_input_fault = status == WEFT_ERROR_DAMAGED || status == WEFT_ERROR_TRUNCATED;
    if (!is_input_fault || capture->records.timed_items == 0) {
        return weft_fail_like(error, conversion->damage);
    }
    if (status == WEFT_ERROR_TRUNCATED && (capture->was_stopped || !capture->options->input_path)) {
        if (!capture->was_stopped) {
            warn(capture, "%s", weft_error_message(conversion->damage));
        }
        weft_error_destroy(conversion->damage);
        conversion->damage = NULL;
        return WEFT_OK;
    }
    const uint64_t used_bytes =
        capture->records.is_wrapped ? capture->read_bytes : capture->records.offset_bytes;
    conversion->skipped_bytes = MAXIMUM(capture->size_bytes, used_bytes) - used_bytes;
    return WEFT_OK;
}

static enum weft_status convert(struct capture *capture, const struct renaming *renaming,
                                struct conversion *conversion, struct weft_error **error)
{
    TRY(open_input(capture, error));
    capture->records.path = capture->name;
    weft_rtems_unwrap_start(&capture->unwrapper, capture->options, &capture->records);
    const enum weft_status status = decode_input(capture, &conversion->damage);
    conversion->is_recognised = !weft_rtems_unwrap_found_nothing(&capture->unwrapper);
    if (status != WEFT_OK) {
        TRY(judge(capture, conversion, error));
    }
    TRY(weft_rtems_records_finish(&capture->records, error));
    warn_of_doubts(capture);
    conversion->cpu_count = capture->records.target.cpu_count;
    conversion->lost_items = capture->records.emitter.lost_items;
    return weft_rtems_metadata_write(&capture->records.target.vocabulary, renaming,
                                     &conversion->metadata, error);
}

enum weft_status weft_rtems_capture_convert(const struct weft_rtems_options *options,
                                            const struct input_file *member,
                                            const struct renaming *renaming,
                                            struct packet_sink sink, struct conversion *conversion,
                                            struct weft_error **error)
{
    struct capture *capture = calloc(1, sizeof *capture);
    if (!capture) {
        return weft_fail_memory(error);
    }
    capture->options = options;
    capture->member = member;
    capture->descriptor = -1;
    capture->records.index = conversion->index;
    capture->records.emitter = (struct emitter){.options = options, .sink = sink};
    const enum weft_status status = convert(capture, renaming, conversion, error);
    if (capture->descriptor >= 0) {
        close(capture->descriptor);
    }
    weft_rtems_unwrap_release(&capture->unwrapper);
    weft_rtems_records_release(&capture->records);
    free(capture);
    return status;
}

void weft_rtems_conversion_release(struct conversion *conversion)
{
    weft_buffer_release(&conversion->metadata);
    weft_error_destroy(conversion->damage);
}
