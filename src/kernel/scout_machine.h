/* The inside of a scout: scout.c decides which events to note, and knowledge.c notes the rest. */
#ifndef WEFT_KERNEL_SCOUT_MACHINE_H
#define WEFT_KERNEL_SCOUT_MACHINE_H

#include "kernel/notes.h"
#include "kernel/scout.h"

/* What the scout knows of a thread is just as the true state would have it. It knows the mode from
 * the first call on, when `unproved` becomes NULL; and the waker unless its time is unknown. */
struct known_thread {
    bool has_status;       /* from its first switch in */
    bool has_changed;      /* since it was last noted; if it runs, see its CPU */
    int64_t cgroup_id;     /* that a noted switch showed */
    uint64_t blind_sleeps; /* in an unknown mode, since it was last noted */
};

/* Until its first switch, a CPU runs a stand-in for whoever the true state has there. */
struct known_cpu {
    bool has_switched;
    bool has_stack; /* from a switch or a call on, until a reception in an unknown mode */
    bool has_changed;
    uint32_t raise_vectors; /* from each one's first softirq on */
    uint32_t power_kinds;
    int64_t shown_until_ns; /* the trace may lack a thread that goes there later */
};

struct scout {
    const struct weft_state *truth; /* only for what never changes in it */
    struct weft_state *state;
    uint8_t *reaches;                    /* as the bindings */
    VECTOR(struct known_thread) threads; /* by index */
    struct known_cpu *cpus;              /* by number */
    size_t shared_submode_count;

    struct buffer *notes;
    int64_t stop_ns;
    uint64_t event_count;
    size_t noted_submode_count;
};

static inline struct known_thread *weft_scout_thread(const struct scout *scout,
                                                     const struct weft_thread *thread)
{
    return &scout->threads.items[thread->index];
}

static inline struct known_cpu *weft_scout_cpu(const struct scout *scout, const struct cpu *cpu)
{
    return &scout->cpus[cpu->activity.cpu];
}

/* After the machine has taken an event. False when memory runs out. */
bool weft_scout_meet_threads(struct scout *scout);

void weft_scout_write(struct scout *scout, enum note_kind kind, uint32_t subject, const void *note,
                      size_t size);

/* These note what has changed. Each accepts NULL. */
void weft_scout_note_thread(struct scout *scout, struct weft_thread *thread);
void weft_scout_note_cpu(struct scout *scout, const struct cpu *cpu);
void weft_scout_note_submodes(struct scout *scout);

#endif
