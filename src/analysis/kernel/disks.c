/* Sums and times the requests of each disk. */
#include <stdio.h>

#include "analysis/kernel/advice.h"
#include "analysis/kernel/devices.h"
#include "base/error.h"
#include "kernel/requests.h"

enum {
    DISK_NAME_BYTES = 64
};

/* Room for its name, which is known only at the end. NULL when memory runs out. */
static char *disk_of(struct devices *devices, uint64_t number)
{
    char *name = weft_map_get(&devices->disk_by_number, number);
    if (name) {
        return name;
    }
    name = weft_arena_array(&devices->disk_names, DISK_NAME_BYTES, 1);
    return name && weft_map_put(&devices->disk_by_number, number, name) ? name : NULL;
}

enum weft_status weft_disks_take(struct devices *devices, const struct weft_fact *request,
                                 struct weft_error **error)
{
    struct weft_grouping *grouping = devices->grouping;
    const bool is_paired = request->begin_ns != WEFT_TIME_UNKNOWN;
    devices->unpaired_issues += request->end_ns == WEFT_TIME_UNKNOWN;
    if (request->flags & WEFT_FACT_IS_CUT || !weft_run_selects(grouping->run, request)) {
        return WEFT_OK;
    }
    if (!is_paired && devices->has_issues) {
        devices->unpaired_completions++;
        return WEFT_OK;
    }
    const struct weft_subject subject = {request->activity,
                                         disk_of(devices, request->cause->device),
                                         weft_request_kind_name(request->status), 0};
    if (!subject.text) {
        return weft_fail_memory(error);
    }
    const bool is_over = request->flags & WEFT_FACT_IS_WHOLE;
    int64_t *numbers =
        is_paired && is_over
            ? weft_grouping_add_duration(grouping, &subject, request->begin_ns, request->end_ns)
            : weft_grouping_numbers(grouping, &subject, request->end_ns);
    if (request->status == WEFT_REQUEST_READ || request->status == WEFT_REQUEST_WRITE) {
        numbers[request->status == WEFT_REQUEST_READ ? IO_READ : IO_WRITTEN] += request->value;
    }
    devices->failed_requests += is_over && request->flags & WEFT_FACT_HAS_FAILED;
    return WEFT_OK;
}

enum weft_status weft_disks_finish(struct devices *devices, struct weft_error **error)
{
    struct weft_run *run = devices->grouping->run;
    for (size_t i = 0; i < devices->disk_by_number.capacity; i++) {
        const struct map_entry disk = devices->disk_by_number.entries[i];
        if (disk.value) {
            (void)snprintf(disk.value, DISK_NAME_BYTES, "%s",
                           weft_disk_label(run->state, disk.key, (char[WEFT_QUANTITY_BYTES]){0}));
        }
    }
    const bool has_completions = weft_state_recording(run->state)->has_disk_completions;
    if (!devices->has_issues || !has_completions) {
        TRY(weft_advise_events(
            run, has_completions ? "the times of disk requests are" : "disk requests are",
            "block_rq_issue,block_rq_complete", error));
    }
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
    weft_arena_release(&devices->disk_names);
    weft_map_release(&devices->disk_by_number);
}
