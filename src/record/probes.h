/* The dynamic probes of a recording: choosing them, and adding and removing them. */
#ifndef WEFT_RECORD_PROBES_H
#define WEFT_RECORD_PROBES_H

#include "record/host.h"

#define PACKET_OUT_NAME "packet_out"
#define PACKET_IN_NAME "packet_in"
#define MARKER_NAME "tracing_mark_write"

/* One place. Several may have the same group and name, and are then one event. */
struct probe {
    const char *group; /* as the kernel has it */
    const char *name;
    const char *binary; /* NULL in the kernel */
    int descriptor;     /* of that; it stays open, so that its path need not be a word */
    const char *place;  /* a function of the kernel, or an offset in the binary */
    const char *arguments;
    const char *filter;  /* or NULL */
    const char *subject; /* what goes missing without it */
    bool is_return;
    bool is_added;
    bool was_refused;
};

/* Zero but for the first three is empty. */
struct probes {
    struct session *session;
    const struct recorded_host *host;
    const char *owner; /* the start of each group; NULL for probes that the user will add */
    VECTOR(struct probe) all;
    VECTOR(int) descriptors;
};

/* Where FUNCTION starts in BINARY:FUNCTION; NULL if that is not its form. */
const char *weft_probe_function(const char *wish);

/* Each warns of what it cannot have. */
void weft_probes_choose_kernel(struct probes *probes, bool with_markers);
enum weft_status weft_probes_choose_user(struct probes *probes, struct weft_error **error);

/* For those two. The first warns that `subject` will be missing, unless that is NULL. */
bool weft_probes_are_possible(const struct probes *probes, bool is_in_kernel, const char *subject);
void weft_probes_push(struct probes *probes, struct probe probe);

/* The file of tracefs that takes it, and the line that defines it. */
const char *weft_probe_file(const struct probes *probes, bool is_in_kernel);
const char *weft_probe_definition(const struct probes *probes, const struct probe *probe);

/* Whether none before it, that the kernel took, is of the same event. */
bool weft_probe_is_first(const struct probes *probes, const struct probe *probe);

/* First removes those that dead recorders left. One that the kernel refuses is a warning. */
void weft_probes_add(struct probes *probes);

/* Removes those that were added. */
void weft_probes_release(struct probes *probes);

#endif
