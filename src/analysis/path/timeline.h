/* What one host's threads and CPUs did in a window, kept so that it can be searched by time. */
#ifndef WEFT_ANALYSIS_PATH_TIMELINE_H
#define WEFT_ANALYSIS_PATH_TIMELINE_H

#include "analysis/path/disks.h"
#include "base/vector.h"
#include "kernel/state.h"

/* A thread's stretches are in order, and the time between two is unknown. */
struct stretch {
    struct weft_window span;
    const struct weft_submode *submode;
    uint32_t wake; /* counts the timeline's `wakes` from 1; 0 if none ended it */
    int16_t cpu;   /* that it waits for; or -1 */
    uint8_t status;
    bool is_uninterruptible : 1;
    bool has_timed_out : 1; /* by the result of its call, whoever seemed to wake it */
};

struct tenure {
    struct weft_window span;
    const struct weft_thread *thread; /* NULL if unknown */
};

struct thread_line {
    VECTOR(struct stretch) stretches;
    size_t last_block; /* counts `stretches` from 1; 0 if the thread's last was not kept */
    bool is_being_explained;
};

struct cpu_line {
    VECTOR(struct tenure) tenures;
    VECTOR(struct weft_cause) sends; /* why each packet was sent */
};

/* In order, not overlapping, and at least one. */
struct windows {
    struct weft_window *items;
    size_t count;
};

/* Wakes and sends after the window are kept too, as they end waits that began in it. */
struct timeline {
    const struct weft_host *host;
    struct windows windows;
    struct weft_state *state;
    const struct recording *recording;
    VECTOR(struct thread_line) threads; /* by index */
    VECTOR(struct cpu_line) cpus;       /* by number */
    VECTOR(struct weft_cause) wakes;
    struct disk_lines disks;
    int64_t held_tid;                           /* that a path last asked for */
    VECTOR(const struct weft_thread *) holders; /* of that tid */
    bool out_of_memory;
};

/* Reads all the host's events. Release the timeline even on failure. */
enum weft_status weft_timeline_read(struct timeline *timeline, const struct weft_traces *traces,
                                    const struct weft_host *host, struct windows windows,
                                    struct weft_error **error);
void weft_timeline_release(struct timeline *timeline);

/* Whether one of the windows holds all of `span`. */
bool weft_windows_hold(struct windows windows, struct weft_window span);

/* The first that ends after `time_ns`, or NULL. */
const struct stretch *weft_timeline_stretch(const struct timeline *timeline,
                                            const struct weft_thread *thread, int64_t time_ns);
const struct tenure *weft_timeline_tenure(const struct timeline *timeline, int32_t cpu,
                                          int64_t time_ns);

/* Why a CPU sent a packet at that very time; NULL if it sent none. */
const struct weft_cause *weft_timeline_send(const struct timeline *timeline, int32_t cpu,
                                            int64_t time_ns);

/* The part of a thread's life that the trace covers. */
struct weft_window weft_timeline_life(const struct timeline *timeline,
                                      const struct weft_thread *thread);

/* Whether a class is the event in which a packet leaves the network stack. */
bool weft_class_is_packet_send(const struct weft_class *event_class);

#endif
