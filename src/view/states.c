/* An unknown mode gets a draft of a name, which is settled when the trace has been read. */
#include "view/states.h"

#include <string.h>

#include "base/error.h"

enum {
    CAUSE_KINDS = 8 /* room for enum weft_cause_kind in a label */
};

static NEVER_INLINE struct shown_cpu *add_cpu(struct painter *painter, int32_t number)
{
    struct shown_cpu *cpu = ARENA_NEW(&painter->host->arena, struct shown_cpu);
    if (!cpu || !VECTOR_PUSH(&painter->host->cpus, cpu) ||
        !weft_map_put(&painter->cpus, (uint64_t)number, cpu)) {
        painter->out_of_memory = true;
        return NULL;
    }
    cpu->cpu = number;
    cpu->runs.track.spill = cpu->modes.track.spill = painter->timeline->spill;
    return cpu;
}

static ALWAYS_INLINE struct shown_cpu *find_cpu(struct painter *painter, int32_t number)
{
    struct shown_cpu *cpu = weft_map_get(&painter->cpus, (uint64_t)number);
    return LIKELY(cpu) ? cpu : add_cpu(painter, number);
}

static struct shown_thread *find_thread(struct painter *painter, size_t index)
{
    if (!VECTOR_REACH(&painter->host->threads, index,
                      (struct shown_thread){.lane.track.spill = painter->timeline->spill})) {
        painter->out_of_memory = true;
        return NULL;
    }
    return &painter->host->threads.items[index];
}

static NEVER_INLINE uint32_t add_name(struct painter *painter, const struct weft_submode *submode)
{
    uint32_t name = 0;
    if (submode->is_provisional) {
        name = FIRST_DRAFT_NAME + (uint32_t)painter->drafts.count;
        name = VECTOR_PUSH(&painter->drafts, submode) ? name : 0;
    } else {
        const struct interned *text =
            weft_intern(&painter->host->names, submode->name, strlen(submode->name));
        name = text ? (uint32_t)text->number + 1 : 0;
    }
    uint32_t *kept = name ? weft_arena_copy(&painter->arena, &name, sizeof name) : NULL;
    painter->out_of_memory |= !kept || !weft_map_put(&painter->names, (uintptr_t)submode, kept);
    return name;
}

static uint32_t name_of(struct painter *painter, const struct weft_submode *submode)
{
    if (!submode->name && !submode->is_provisional) {
        return 0;
    }
    const uint32_t *name = weft_map_get(&painter->names, (uintptr_t)submode);
    return LIKELY(name) ? *name : add_name(painter, submode);
}

static uint32_t number_of(const struct weft_thread *thread)
{
    return thread && !thread->is_idle ? thread->index + 1 : 0;
}

static enum shown_state state_of_run(const struct weft_thread *thread)
{
    if (!thread) {
        return SHOWN_UNKNOWN;
    }
    return thread->is_idle ? SHOWN_IDLE : SHOWN_RUNNING;
}

static enum shown_state state_of_mode(enum weft_mode mode, enum shown_state if_unknown)
{
    static const enum shown_state by_mode[MODE_COUNT] = {
        [WEFT_MODE_USER] = SHOWN_USER,       [WEFT_MODE_SYSCALL] = SHOWN_SYSCALL,
        [WEFT_MODE_TRAP] = SHOWN_TRAP,       [WEFT_MODE_IRQ] = SHOWN_IRQ,
        [WEFT_MODE_SOFTIRQ] = SHOWN_SOFTIRQ, [WEFT_MODE_KERNEL] = SHOWN_KERNEL,
        [WEFT_MODE_IDLE] = SHOWN_IDLE,
    };
    return mode == WEFT_MODE_UNKNOWN ? if_unknown : by_mode[mode];
}

/* Turns times into offsets. False if nothing of them is in the timeline. */
static bool clip(const struct painter *painter, int64_t *begin_ns, int64_t *end_ns)
{
    *begin_ns = weft_timeline_offset(painter->timeline, *begin_ns);
    *end_ns = weft_timeline_offset(painter->timeline, *end_ns);
    return *begin_ns < *end_ns;
}

static void paint_stretches(void *context, const struct weft_fact *first,
                            const struct held_stretch *stretches, size_t count)
{
    struct painter *painter = context;
    const struct weft_thread *thread = first->activity.thread;
    int64_t begin_ns = first->begin_ns;
    int64_t last_ns = stretches[count - 1].end_ns;
    struct shown_cpu *cpu = thread && clip(painter, &begin_ns, &last_ns)
                                ? find_cpu(painter, first->activity.cpu)
                                : NULL;
    if (!cpu) {
        return;
    }
    struct shown_thread *shown = thread->is_idle ? NULL : find_thread(painter, thread->index);
    if (shown) {
        shown->cpu_ns += last_ns - begin_ns;
    }
    const int64_t own_ns = weft_timeline_offset(painter->timeline, weft_own_begin_ns(first));
    for (size_t i = 0; i < count; i++) {
        const struct weft_submode *submode = stretches[i].submode;
        const int64_t end_ns = weft_timeline_offset(painter->timeline, stretches[i].end_ns);
        if (UNLIKELY(end_ns <= begin_ns)) {
            continue;
        }
        struct label label = {state_of_mode(submode->mode, state_of_run(thread)),
                              name_of(painter, submode), number_of(thread)};
        weft_track_add(&cpu->modes.track, begin_ns, end_ns, label);
        if (shown) {
            label.other = (uint32_t)cpu->cpu + 1;
            weft_track_add(&shown->lane.track, MAXIMUM(begin_ns, own_ns), end_ns, label);
        }
        begin_ns = end_ns;
    }
}

/* A run of no known thread has had no stretches painted. */
static void paint_run(struct painter *painter, const struct weft_fact *run)
{
    const struct weft_thread *thread = run->activity.thread;
    int64_t begin_ns = run->begin_ns;
    int64_t end_ns = run->end_ns;
    struct shown_cpu *cpu =
        clip(painter, &begin_ns, &end_ns) ? find_cpu(painter, run->activity.cpu) : NULL;
    if (!cpu) {
        return;
    }
    const struct label label = {state_of_run(thread), 0, number_of(thread)};
    weft_track_add(&cpu->runs.track, begin_ns, end_ns, label);
    if (!thread) {
        weft_track_add(&cpu->modes.track, begin_ns, end_ns, label);
    }
}

static struct label label_of_wait(struct painter *painter, const struct weft_fact *wait)
{
    const uint32_t next_cpu = (uint32_t)wait->next_cpu + 1;
    const struct weft_cause *waker = wait->cause;
    switch (wait->status) {
    case WEFT_THREAD_NEW:
        return (struct label){SHOWN_NEW, 0, 0};
    case WEFT_THREAD_PREEMPTED:
        return (struct label){SHOWN_PREEMPTED, 0, next_cpu};
    case WEFT_THREAD_WOKEN:
        return (struct label){SHOWN_WOKEN, 0, next_cpu};
    case WEFT_THREAD_BLOCKED:
        return (struct label){wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE ? SHOWN_UNINTERRUPTIBLE
                                                                         : SHOWN_BLOCKED,
                              name_of(painter, wait->activity.submode),
                              waker ? number_of(waker->thread) * CAUSE_KINDS + waker->kind : 0};
    default:
        return (struct label){SHOWN_UNKNOWN, 0, 0};
    }
}

/* A thread's runs have already been painted, stretch by stretch. */
static void paint_wait(void *context, const struct weft_fact *wait)
{
    struct painter *painter = context;
    int64_t begin_ns = wait->begin_ns;
    int64_t end_ns = wait->end_ns;
    if (wait->kind == WEFT_FACT_RUN || !clip(painter, &begin_ns, &end_ns)) {
        return;
    }
    struct shown_thread *thread = find_thread(painter, wait->activity.thread->index);
    if (thread) {
        weft_track_add(&thread->lane.track, begin_ns, end_ns, label_of_wait(painter, wait));
    }
}

static void paint_fact(void *context, const struct weft_fact *fact)
{
    struct painter *painter = context;
    if (fact->kind == WEFT_FACT_MODE) {
        paint_stretches(painter, fact, &(struct held_stretch){fact->end_ns, fact->activity.submode},
                        1);
        return;
    }
    if (fact->kind == WEFT_FACT_RUN) {
        paint_run(painter, fact);
    }
    weft_lives_take(&painter->lives, fact);
}

static void name_threads(struct painter *painter, const struct weft_state *state)
{
    for (size_t i = 0; i < weft_state_thread_count(state); i++) {
        const struct weft_thread *thread = weft_state_thread_at(state, i);
        struct shown_thread *shown = find_thread(painter, i);
        if (!shown) {
            return;
        }
        shown->tid = weft_thread_tid(thread);
        shown->pid = weft_thread_pid(thread);
        shown->name = weft_thread_name(thread);
        shown->process = weft_thread_process_name(thread);
        shown->cgroup = weft_thread_cgroup(thread, painter->timeline->window.begin_ns +
                                                       shown->lane.track.end.time_ns - 1);
    }
}

static void settle_label(void *context, struct label *label)
{
    struct painter *painter = context;
    const struct weft_submode *proved =
        painter->drafts.items[label->name - FIRST_DRAFT_NAME]->proved;
    label->name = proved ? name_of(painter, proved) : 0;
    if (proved && label->state == SHOWN_RUNNING) {
        label->state = state_of_mode(proved->mode, SHOWN_RUNNING);
    }
}

enum weft_status weft_painter_start(struct painter *painter, struct weft_state *state,
                                    struct weft_error **error)
{
    painter->lives = (struct lives){state, paint_wait, .context = painter};
    TRY(weft_state_subscribe(state, WEFT_FACT_RUN | WEFT_FACT_MODE | WEFT_FACT_WAIT, paint_fact,
                             painter, error));
    weft_state_take_stretches(state, paint_stretches);
    return WEFT_OK;
}

enum weft_status weft_painter_finish(struct painter *painter, const struct weft_state *state,
                                     struct weft_error **error)
{
    struct shown_host *host = painter->host;
    weft_lives_finish(&painter->lives);
    for (size_t i = 0; i < host->cpus.count; i++) {
        weft_track_settle(&host->cpus.items[i]->modes.track, settle_label, painter);
    }
    for (size_t i = 0; i < host->threads.count; i++) {
        weft_track_settle(&host->threads.items[i].lane.track, settle_label, painter);
    }
    name_threads(painter, state);
    return painter->out_of_memory ? weft_fail_memory(error) : weft_state_check(state, error);
}

void weft_painter_release(struct painter *painter)
{
    weft_lives_release(&painter->lives);
    weft_map_release(&painter->cpus);
    weft_map_release(&painter->names);
    VECTOR_RELEASE(&painter->drafts);
    weft_arena_release(&painter->arena);
}
