/* Sums and times the requests of each disk. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/kernel/advice.h"
#include "analysis/kernel/devices.h"
#include "analysis/kernel/finder.h"
#include "base/error.h"
#include "kernel/machine.h"

enum {
    SECTOR_BYTES = 512,
    MINOR_BITS = 20,
    DISK_NAME_BYTES = 64,
};

struct disk {
    char name[DISK_NAME_BYTES]; /* its numbers, until the state dump names it */
};

struct dump_fields {
    struct devices *devices;
    const struct weft_field *device;
    const struct weft_field *name;
};

/* NULL when memory runs out. */
static struct disk *disk_of(struct devices *devices, uint32_t number)
{
    struct disk *disk = weft_map_get(&devices->disk_by_number, number);
    if (disk) {
        return disk;
    }
    disk = weft_run_allocate(devices->grouping->run, sizeof *disk);
    if (!disk || !weft_map_put(&devices->disk_by_number, number, disk)) {
        return NULL;
    }
    (void)snprintf(disk->name, sizeof disk->name, "%" PRIu32 ":%" PRIu32, number >> MINOR_BITS,
                   number & ((1U << MINOR_BITS) - 1));
    return disk;
}

static enum weft_status on_dump(void *data, const struct weft_event *event,
                                struct weft_error **error)
{
    const struct dump_fields *fields = data;
    struct disk *disk =
        disk_of(fields->devices, (uint32_t)weft_event_integer(event, fields->device, 0));
    const char *name = NULL;
    size_t length = 0;
    if (disk && weft_event_read_text(event, fields->name, &name, &length) && length > 0) {
        (void)snprintf(disk->name, sizeof disk->name, "%.*s", (int)MINIMUM(length, DISK_NAME_BYTES),
                       name);
    }
    return disk ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status count_step(struct devices *devices, const struct request_step *step,
                                   struct weft_error **error)
{
    static const char *const directions[] = {[REQUEST_READ] = "read",
                                             [REQUEST_WRITE] = "write",
                                             [REQUEST_FLUSH] = "flush",
                                             [REQUEST_OTHER] = "other"};
    const struct request *request = &step->request;
    const bool is_paired = request->issued_ns != WEFT_TIME_UNKNOWN;
    if (!is_paired && devices->requests.has_issues) {
        devices->unpaired_completions++;
        return WEFT_OK;
    }
    const struct disk *disk = disk_of(devices, request->device);
    if (!disk) {
        return weft_fail_memory(error);
    }
    struct weft_grouping *grouping = devices->grouping;
    const int64_t now_ns = grouping->run->state->now_ns;
    const struct weft_subject subject = {request->issuer, disk->name, directions[request->kind], 0};
    const bool is_over = step->change == REQUEST_COMPLETED;
    int64_t *numbers = is_paired && is_over ? weft_grouping_add_duration(grouping, &subject,
                                                                         request->issued_ns, now_ns)
                                            : weft_grouping_numbers(grouping, &subject, now_ns);
    if (request->kind == REQUEST_READ || request->kind == REQUEST_WRITE) {
        numbers[request->kind == REQUEST_READ ? IO_READ : IO_WRITTEN] +=
            (int64_t)step->moved_sectors * SECTOR_BYTES;
    }
    devices->failed_requests += is_over && request->has_failed;
    return WEFT_OK;
}

static enum weft_status on_request(void *data, const struct weft_event *event,
                                   struct weft_error **error)
{
    struct devices *devices = data;
    const struct weft_run *run = devices->grouping->run;
    const bool is_selected = weft_run_filter_keeps(run, NULL);
    struct request_step step;
    TRY(weft_requests_apply(&devices->requests, event, is_selected, &step, error));
    const bool counts = (step.change == REQUEST_ADVANCED || step.change == REQUEST_COMPLETED) &&
                        weft_run_covers(run, run->state->now_ns) &&
                        (is_selected || step.request.is_selected);
    return counts ? count_step(devices, &step, error) : WEFT_OK;
}

enum weft_status weft_disks_bind(struct devices *devices, const struct weft_class *event_class,
                                 struct weft_error **error)
{
    struct weft_run *run = devices->grouping->run;
    bool is_request = false;
    devices->requests.state = run->state;
    TRY(weft_requests_bind(&devices->requests, event_class, &is_request, error));
    if (is_request) {
        return weft_run_watch_class(run, event_class, on_request, devices, error);
    }
    if (!weft_state_class_is(run->state, event_class, "lttng_statedump_block_device")) {
        return WEFT_OK;
    }
    struct dump_fields *fields = weft_run_allocate(run, sizeof *fields);
    if (!fields) {
        return weft_fail_memory(error);
    }
    struct finder finder = {run->state, event_class, error, WEFT_OK};
    fields->devices = devices;
    fields->device = weft_find(&finder, "dev");
    fields->name = weft_find(&finder, "diskname");
    TRY(finder.status);
    return weft_run_watch_class(run, event_class, on_dump, fields, error);
}

static void count_open_request(void *context, const struct request *request)
{
    struct devices *devices = context;
    devices->unpaired_issues +=
        request->is_selected && weft_run_covers(devices->grouping->run, request->issued_ns);
}

enum weft_status weft_disks_finish(struct devices *devices, struct weft_error **error)
{
    struct weft_run *run = devices->grouping->run;
    const struct requests *requests = &devices->requests;
    if (!requests->has_issues || !requests->has_completions) {
        TRY(weft_advise_events(
            run, requests->has_completions ? "the times of disk requests are" : "disk requests are",
            "block_rq_issue,block_rq_complete", error));
    }
    /* When those were issued is forgotten too, so they go with the trace's last moment. */
    if (weft_run_covers(run, run->state->now_ns)) {
        devices->unpaired_issues += requests->forgotten_count;
    }
    weft_requests_visit_open(requests, count_open_request, devices);
    TRY(weft_run_count_oddity(run, "disk requests that failed, whose time counts but not the bytes",
                              devices->failed_requests, error));
    TRY(weft_run_count_oddity(run,
                              "issued disk requests left out, as the trace does not show their "
                              "completion",
                              devices->unpaired_issues, error));
    return weft_run_count_oddity(run,
                                 "completed disk requests left out, as the trace does not show "
                                 "their issue",
                                 devices->unpaired_completions, error);
}

void weft_disks_release(struct devices *devices)
{
    weft_requests_release(&devices->requests);
    weft_map_release(&devices->disk_by_number);
}
