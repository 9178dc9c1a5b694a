/* When each of a host's disks had requests in flight. */
#ifndef WEFT_ANALYSIS_PATH_DISKS_H
#define WEFT_ANALYSIS_PATH_DISKS_H

#include "base/arena.h"
#include "base/vector.h"
#include "kernel/requests.h"

struct disk_line {
    const char *name;                /* or NULL */
    VECTOR(struct weft_window) busy; /* in order and apart */
};

/* Zero but for `requests.state` and `begin_ns` is empty. */
struct disk_lines {
    int64_t begin_ns; /* requests that end earlier are not kept */
    struct map by_device;
    struct arena arena;
};

enum weft_status weft_disk_lines_note_request(struct disk_lines *disks,
                                              const struct weft_fact *request,
                                              struct weft_error **error);
void weft_disk_lines_release(struct disk_lines *disks);

/* Never NULL. */
const struct disk_line *weft_disk_line(const struct disk_lines *disks, uint64_t device);

/* How many of its busy times begin before `time_ns`. */
size_t weft_disk_line_count_before(const struct disk_line *line, int64_t time_ns);

#endif
