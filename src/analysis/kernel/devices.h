/* The bytes that disks and network interfaces moved. */
#ifndef WEFT_ANALYSIS_KERNEL_DEVICES_H
#define WEFT_ANALYSIS_KERNEL_DEVICES_H

#include "analysis/grouping.h"
#include "base/intern.h"

/* The figures of the grouping. */
enum io_figure {
    IO_READ,
    IO_WRITTEN,
    IO_FIGURE_COUNT,
};

/* Zero but for `grouping` is empty. */
struct devices {
    struct weft_grouping *grouping;
    struct map disk_by_number;
    struct arena disk_names;
    struct intern_set interfaces;
    bool has_issues;
    bool has_receptions;
    bool has_transmissions;
    uint64_t failed_requests;
    uint64_t unpaired_issues;
    uint64_t unpaired_completions;
};

enum weft_status weft_disks_take(struct devices *devices, const struct weft_fact *request,
                                 struct weft_error **error);
enum weft_status weft_disks_finish(struct devices *devices, struct weft_error **error);
void weft_disks_release(struct devices *devices);

enum weft_status weft_interfaces_bind(struct devices *devices, const struct weft_class *event_class,
                                      struct weft_error **error);
void weft_interfaces_convert(const struct devices *devices, const struct weft_subject *subject,
                             const int64_t *numbers, struct weft_cell *figures);
enum weft_status weft_interfaces_finish(struct devices *devices, struct weft_error **error);

#endif
