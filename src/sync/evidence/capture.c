/* Packet captures. Each is of the host that its file is named after. */
#include <string.h>

#include "format/archive.h"
#include "sync/evidence/evidence.h"
#include "sync/evidence/sides.h"

enum {
    NS_PER_MICROSECOND = 1000
};

struct capture {
    struct gathering *gathering;
    uint32_t host;
    int64_t tick_ns;
    bool is_cut;
};

static bool recognise(const char *path, const char *head, size_t length)
{
    (void)path;
    static const char magics[][5] = {
        "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d", "\n\r\r\n",
    };
    for (size_t i = 0; length >= 4 && i < COUNT_OF(magics); i++) {
        if (memcmp(head, magics[i], 4) == 0) {
            return true;
        }
    }
    return false;
}

static size_t measure_unpacked_name(const char *name)
{
    const size_t stem = weft_compressed_stem(name);
    return stem > 0 ? stem : strlen(name);
}

static bool have_one_name(const char *path, const char *other_path)
{
    const size_t length = measure_unpacked_name(basename(path));
    return length == measure_unpacked_name(basename(other_path)) &&
           memcmp(basename(path), basename(other_path), length) == 0;
}

/* Without the extension, and what rotation and compression put after it: .pcap0, .pcapng.1.gz. */
static size_t measure_host_name(const char *name)
{
    const size_t length = measure_unpacked_name(name);
    size_t end = length;
    while (end > 0 && strchr("0123456789.", name[end - 1])) {
        end--;
    }
    const char *dot = memrchr(name, '.', end);
    if (!dot || (strncasecmp(dot, ".pcap", 5) != 0 && strncasecmp(dot, ".cap", 4) != 0)) {
        dot = memrchr(name, '.', length);
    }
    return dot && dot > name ? (size_t)(dot - name) : length;
}

static enum weft_status number_host(struct gathering *gathering, const char *path, uint32_t *number,
                                    struct weft_error **error)
{
    const char *name = basename(path);
    return weft_gathering_name(gathering, name, measure_host_name(name), number, error);
}

static enum weft_status find_host(struct gathering *gathering, const char *path, uint32_t *host,
                                  struct weft_error **error)
{
    uint32_t number = 0;
    TRY(number_host(gathering, path, &number, error));
    if (number >= gathering->indexes.count) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, path, "it changed while it was being read");
    }
    *host = gathering->indexes.items[number];
    return WEFT_OK;
}

/* alpha/eth0.pcap and beta/eth0.pcap are surely not of one clock, as alpha.pcap0 and .pcap1 are. */
static enum weft_status name_host(struct gathering *gathering, const struct input_file *file,
                                  struct weft_error **error)
{
    for (const struct input_file *other = gathering->files.all.items; other != file; other++) {
        if (have_one_name(other->path, file->path)) {
            return weft_fail(error, WEFT_ERROR_USAGE,
                             "%s and %s have one name; name each capture after its host",
                             other->path, file->path);
        }
    }
    uint32_t number = 0;
    return number_host(gathering, file->path, &number, error);
}

static enum weft_status survey_frame(void *context, const struct frame *frame,
                                     struct weft_error **error)
{
    const struct capture *capture = context;
    struct sighting sighting = {.time_ns = frame->time_ns, .host = capture->host};
    uint64_t counters[HOST_COUNTERS] = {0};
    const bool is_of_use = frame->is_ip && !weft_packet_is_local(&frame->packet) &&
                           weft_packet_sight(&frame->packet, &sighting, counters);
    return !is_of_use || weft_sides_observe(capture->gathering->sides, &frame->packet, &sighting,
                                            frame->way)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status survey(struct gathering *gathering, const struct input_file *file,
                               struct weft_error **error)
{
    if (!gathering->sides) {
        gathering->sides = weft_sides_create(gathering->sync->hosts.count);
    }
    if (!gathering->sides) {
        return weft_fail_memory(error);
    }
    struct capture capture = {.gathering = gathering};
    TRY(find_host(gathering, file->path, &capture.host, error));
    return weft_team_owns(gathering->sync->team, capture.host)
               ? weft_visit_frames(file, survey_frame, &capture, &capture.is_cut, error)
               : WEFT_OK;
}

static enum weft_status read_frame(void *context, const struct frame *frame,
                                   struct weft_error **error)
{
    struct capture *capture = context;
    struct gathering *gathering = capture->gathering;
    struct sync_host *host = &gathering->sync->hosts.items[capture->host];
    weft_host_cover(host, frame->time_ns);
    host->counters[HOST_PACKETS]++;
    /* libpcap does not tell a file's precision. */
    capture->tick_ns = frame->time_ns % NS_PER_MICROSECOND ? 1 : capture->tick_ns;

    struct sighting sighting = {.time_ns = frame->time_ns, .host = capture->host, .cpu = -1};
    if (!frame->is_ip || !weft_packet_sight(&frame->packet, &sighting, host->counters) ||
        !weft_gathering_wants(gathering, &frame->packet)) {
        return WEFT_OK;
    }
    const enum frame_way way =
        frame->way != FRAME_UNTOLD
            ? frame->way
            : weft_sides_way(gathering->sides, capture->host, &frame->packet);
    sighting.flags |= way == FRAME_SENT ? SIGHTING_SENT : 0;
    return way != FRAME_UNTOLD ? weft_spool_add(&gathering->sightings, &sighting, 1, error)
                               : WEFT_OK;
}

static enum weft_status read_capture(struct gathering *gathering, const struct input_file *file,
                                     struct weft_error **error)
{
    struct weft_sync *sync = gathering->sync;
    struct capture capture = {.gathering = gathering, .tick_ns = NS_PER_MICROSECOND};
    TRY(find_host(gathering, file->path, &capture.host, error));
    struct sync_host *host = &sync->hosts.items[capture.host];
    host->identity.is_raw = false; /* the wall clock stamps a capture */
    host->is_side_unknown = weft_sides_is_undecided(gathering->sides, capture.host);
    if (weft_team_owns(sync->team, capture.host)) {
        TRY(weft_visit_frames(file, read_frame, &capture, &capture.is_cut, error));
        host->tick_ns = MAXIMUM(host->tick_ns, capture.tick_ns);
    }
    const uint64_t index = (uint64_t)(file - gathering->files.all.items);
    return !capture.is_cut || VECTOR_PUSH(&gathering->cuts, index) ? WEFT_OK
                                                                   : weft_fail_memory(error);
}

const struct evidence_module weft_capture_evidence = {
    .name = "capture",
    .summary = "pcap and pcapng files, each named after its host",
    .recognise = recognise,
    .name_hosts = name_host,
    .survey = survey,
    .read = read_capture,
};
