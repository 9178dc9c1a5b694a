#include "history/tracks.h"

#include "base/bisect.h"
#include "base/error.h"
#include "history/lives.h"
#include "history/slices.h"

enum {
    MOST_PARTS = 8,
    PAGE_CAUSES = 64,
    STATE_PRESENT = 1,                           /* where a track has only one state */
    STATE_UNINTERRUPTIBLE = WEFT_THREAD_DEAD + 1 /* beside a thread's statuses */
};

/* Labels count threads, submodes, CPUs and causes from 1. */
struct thread_tracks {
    struct track stretches; /* named by submode; `other` is the awaited CPU, or else the waker */
    struct track timeouts;  /* calls */
    int64_t last_block_ns;  /* when it began */
};

struct cpu_tracks {
    struct track runs;  /* `other` is the thread */
    struct track sends; /* each of 1 ns; `other` is the cause */
};

struct disk_times {
    VECTOR(struct weft_window) busy; /* in order and apart */
};

/* All the facts that touch some adjacent slices, each of them whole. */
struct tracks_part {
    struct tracks *tracks;
    struct weft_window window;
    struct map threads;           /* by index */
    struct map cpus;              /* by number */
    struct map disks;             /* by device */
    VECTOR(uint64_t) cause_pages; /* in the spill */
    VECTOR(struct weft_cause) latest_causes;
    struct arena arena;
};

static void destroy_part(struct tracks_part *part)
{
    for (size_t i = 0; i < part->threads.capacity; i++) {
        struct thread_tracks *thread = part->threads.entries[i].value;
        if (thread) {
            weft_track_release(&thread->stretches);
            weft_track_release(&thread->timeouts);
        }
    }
    for (size_t i = 0; i < part->cpus.capacity; i++) {
        struct cpu_tracks *cpu = part->cpus.entries[i].value;
        if (cpu) {
            weft_track_release(&cpu->runs);
            weft_track_release(&cpu->sends);
        }
    }
    for (size_t i = 0; i < part->disks.capacity; i++) {
        struct disk_times *disk = part->disks.entries[i].value;
        if (disk) {
            VECTOR_RELEASE(&disk->busy);
        }
    }
    weft_map_release(&part->threads);
    weft_map_release(&part->cpus);
    weft_map_release(&part->disks);
    VECTOR_RELEASE(&part->cause_pages);
    VECTOR_RELEASE(&part->latest_causes);
    weft_arena_release(&part->arena);
    free(part);
}

enum weft_status weft_tracks_open(struct tracks *tracks, const struct weft_traces *traces,
                                  const struct weft_host *host, struct spill *spill,
                                  timeout_test *is_timeout, struct weft_error **error)
{
    *tracks = (struct tracks){.spill = spill, .is_timeout = is_timeout};
    TRY(weft_state_create(traces, host, TOPIC_CAUSES, &tracks->state, error));
    return weft_host_history_open(&tracks->history, tracks->state, error);
}

void weft_tracks_close(struct tracks *tracks)
{
    for (size_t i = 0; i < tracks->parts.count; i++) {
        destroy_part(tracks->parts.items[i]);
    }
    VECTOR_RELEASE(&tracks->parts);
    weft_host_history_close(&tracks->history);
    weft_state_destroy(tracks->state);
    weft_error_destroy(tracks->error);
}

enum weft_status weft_tracks_check(const struct tracks *tracks, struct weft_error **error)
{
    if (tracks->status != WEFT_OK) {
        return tracks->error ? weft_fail_like(error, tracks->error) : weft_fail_memory(error);
    }
    return weft_spill_check(tracks->spill, error);
}

/* Filling. Running out of memory is noted in the state. */

/* A new one is zero. NULL when memory runs out. */
static void *entry_of(struct tracks_part *part, struct map *map, uint64_t key, size_t size)
{
    void *entry = weft_map_get(map, key);
    if (LIKELY(entry)) {
        return entry;
    }
    entry = weft_arena_array(&part->arena, 1, size);
    if (!entry || !weft_map_put(map, key, entry)) {
        part->tracks->state->out_of_memory = true;
        return NULL;
    }
    return entry;
}

static void add(struct tracks_part *part, struct track *track, const struct weft_fact *fact,
                struct label label)
{
    track->spill = part->tracks->spill;
    weft_track_add(track, fact->begin_ns, fact->end_ns, label);
    part->tracks->state->out_of_memory |= track->packed.failed;
}

static uint32_t keep_cause(struct tracks_part *part, const struct weft_cause *cause)
{
    uint64_t offset = 0;
    if (part->latest_causes.count == PAGE_CAUSES &&
        part->cause_pages.count < INT32_MAX / PAGE_CAUSES &&
        weft_spill_append(part->tracks->spill, part->latest_causes.items,
                          PAGE_CAUSES * sizeof *cause, &offset) &&
        VECTOR_PUSH(&part->cause_pages, offset)) {
        part->latest_causes.count = 0;
    }
    if (part->latest_causes.count == PAGE_CAUSES || !VECTOR_PUSH(&part->latest_causes, *cause)) {
        part->tracks->state->out_of_memory = true;
        return 0;
    }
    return (uint32_t)(part->cause_pages.count * PAGE_CAUSES + part->latest_causes.count);
}

static void take_run(struct tracks_part *part, const struct weft_fact *run)
{
    const struct weft_thread *thread = run->activity.thread;
    struct cpu_tracks *cpu = entry_of(part, &part->cpus, (uint64_t)run->activity.cpu, sizeof *cpu);
    if (cpu) {
        add(part, &cpu->runs, run,
            (struct label){STATE_PRESENT, 0, thread ? thread->index + 1 : 0});
    }
    struct thread_tracks *own = thread && !thread->is_idle
                                    ? entry_of(part, &part->threads, thread->index, sizeof *own)
                                    : NULL;
    if (own) {
        struct weft_fact own_run = *run;
        own_run.begin_ns = weft_own_begin_ns(run);
        add(part, &own->stretches, &own_run, (struct label){WEFT_THREAD_RUNNING, 0, 0});
    }
}

static bool waits_for_cpu(uint32_t status)
{
    return status == WEFT_THREAD_PREEMPTED || status == WEFT_THREAD_WOKEN;
}

static int32_t awaited_cpu(const struct weft_fact *wait)
{
    if (wait->status == WEFT_THREAD_PREEMPTED && wait->activity.cpu >= 0) {
        return wait->activity.cpu;
    }
    return wait->next_cpu >= 0 ? wait->next_cpu : (int32_t)MAXIMUM(wait->value, -1);
}

static void take_wait(struct tracks_part *part, const struct weft_fact *wait)
{
    struct thread_tracks *own =
        entry_of(part, &part->threads, wait->activity.thread->index, sizeof *own);
    if (!own) {
        return;
    }
    struct label label = {wait->status, wait->activity.submode->index + 1, 0};
    if (waits_for_cpu(wait->status)) {
        label.other = (uint32_t)awaited_cpu(wait) + 1;
    } else if (wait->cause) {
        label.other = keep_cause(part, wait->cause);
    }
    if (wait->status == WEFT_THREAD_BLOCKED) {
        own->last_block_ns = wait->begin_ns;
        label.state =
            wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE ? STATE_UNINTERRUPTIBLE : label.state;
    }
    add(part, &own->stretches, wait, label);
}

static void take_call(struct tracks_part *part, const struct weft_fact *call)
{
    struct thread_tracks *own = call->value <= 0 && call->activity.thread
                                    ? weft_map_get(&part->threads, call->activity.thread->index)
                                    : NULL;
    if (own && own->last_block_ns >= call->begin_ns &&
        part->tracks->is_timeout(&part->tracks->state->recording, call)) {
        add(part, &own->timeouts, call, (struct label){STATE_PRESENT, 0, 0});
    }
}

static void take_request(struct tracks_part *part, const struct weft_fact *request)
{
    struct weft_window span = {request->begin_ns, request->end_ns};
    struct disk_times *disk = entry_of(part, &part->disks, request->cause->device, sizeof *disk);
    if (!disk) {
        return;
    }
    while (disk->busy.count > 0 && disk->busy.items[disk->busy.count - 1].end_ns >= span.begin_ns) {
        const struct weft_window joined = disk->busy.items[--disk->busy.count];
        span = (struct weft_window){MINIMUM(span.begin_ns, joined.begin_ns),
                                    MAXIMUM(span.end_ns, joined.end_ns)};
    }
    part->tracks->state->out_of_memory |=
        span.begin_ns < span.end_ns && !VECTOR_PUSH(&disk->busy, span);
}

static void take_packet(struct tracks_part *part, struct weft_fact packet)
{
    struct cpu_tracks *cpu =
        packet.cause->kind != WEFT_CAUSE_UNKNOWN && packet.end_ns < INT64_MAX
            ? entry_of(part, &part->cpus, (uint64_t)packet.cause->cpu, sizeof *cpu)
            : NULL;
    if (cpu) {
        packet.end_ns++;
        add(part, &cpu->sends, &packet,
            (struct label){STATE_PRESENT, 0, keep_cause(part, packet.cause)});
    }
}

static void take_fact(void *part, const struct weft_fact *fact)
{
    if (fact->begin_ns == WEFT_TIME_UNKNOWN || fact->end_ns == WEFT_TIME_UNKNOWN) {
        return;
    }
    if (fact->kind == WEFT_FACT_SYSCALL) {
        take_call(part, fact);
    } else if (fact->kind == WEFT_FACT_RUN) {
        take_run(part, fact);
    } else if (fact->kind == WEFT_FACT_WAIT) {
        take_wait(part, fact);
    } else if (fact->kind == WEFT_FACT_DISK) {
        take_request(part, fact);
    } else {
        take_packet(part, *fact);
    }
}

/* Loading. */

/* From border to border, as a replay reads it. */
static struct weft_window slices_of(const struct history *history, struct weft_window window)
{
    const size_t first = weft_history_borders_until(history, window.begin_ns);
    const size_t last = window.end_ns > window.begin_ns
                            ? weft_history_borders_until(history, window.end_ns - 1)
                            : first;
    const struct border *borders = history->index.borders.items;
    return (struct weft_window){
        first > 0 ? borders[first - 1].time_ns : INT64_MIN,
        last < history->index.borders.count ? borders[last].time_ns : INT64_MAX,
    };
}

static struct tracks_part *take_part(struct tracks *tracks, size_t index)
{
    struct tracks_part **slot = &tracks->parts.items[index];
    struct tracks_part *part = *slot;
    memmove(slot, slot + 1, (--tracks->parts.count - index) * sizeof(struct tracks_part *));
    return part;
}

static uint64_t length_of(const struct tracks_part *part)
{
    return (uint64_t)part->window.end_ns - (uint64_t)part->window.begin_ns;
}

/* NULL when memory runs out. */
static struct tracks_part *create_part(struct tracks *tracks, struct weft_window window)
{
    struct tracks_part *part = calloc(1, sizeof *part);
    if (!part || !VECTOR_PUSH(&tracks->parts, part)) {
        free(part);
        return NULL;
    }
    part->tracks = tracks;
    part->window = window;
    return part;
}

enum weft_status weft_tracks_adopt(struct tracks *tracks, struct weft_state *state,
                                   struct spill *spill, timeout_test *is_timeout,
                                   struct weft_error **error)
{
    *tracks = (struct tracks){.state = state, .spill = spill, .is_timeout = is_timeout};
    return create_part(tracks, ALL_TIME) ? WEFT_OK : weft_fail_memory(error);
}

void weft_tracks_take(struct tracks *tracks, const struct weft_fact *fact)
{
    take_fact(tracks->parts.items[0], fact);
}

static enum weft_status add_part(struct tracks *tracks, const struct replay *replay,
                                 struct weft_error **error)
{
    /* Of the two least lately used, the longer costs more to load again. */
    if (tracks->parts.count == MOST_PARTS) {
        struct tracks_part *const *parts = tracks->parts.items;
        destroy_part(take_part(tracks, length_of(parts[0]) > length_of(parts[1])));
    }
    struct tracks_part *part = create_part(tracks, slices_of(&tracks->history, replay->window));
    if (!part) {
        return weft_fail_memory(error);
    }
    TRY(weft_state_subscribe(tracks->state, TRACKS_FACTS, take_fact, part, error));
    TRY(weft_host_history_replay(&tracks->history, replay, error));
    return weft_host_history_conclude(&tracks->history, error);
}

void weft_tracks_replay(struct tracks *tracks, const struct replay *replay)
{
    if (tracks->status == WEFT_OK) {
        tracks->status = add_part(tracks, replay, &tracks->error);
    }
    weft_state_unsubscribe_all(tracks->state);
}

void weft_tracks_replay_or_defer(struct tracks *tracks, const struct replay *replay)
{
    if (!tracks->history.is_large) {
        weft_tracks_replay(tracks, replay);
        return;
    }
    if (tracks->status == WEFT_OK) {
        tracks->status = weft_host_history_replay(&tracks->history, replay, &tracks->error);
    }
    if (tracks->status == WEFT_OK) {
        tracks->status = weft_host_history_conclude(&tracks->history, &tracks->error);
    }
    weft_state_unsubscribe_all(tracks->state);
}

/* NULL after a failure. It lasts until the next load. */
static const struct tracks_part *load(struct tracks *tracks, struct weft_window window)
{
    for (size_t i = tracks->parts.count; i-- > 0 && tracks->status == WEFT_OK;) {
        const struct weft_window held = tracks->parts.items[i]->window;
        if (held.begin_ns <= window.begin_ns && window.end_ns <= held.end_ns) {
            struct tracks_part *part = take_part(tracks, i);
            return tracks->parts.items[tracks->parts.count++] = part;
        }
    }
    const uint32_t threads = tracks->state->traces->options.threads;
    struct pool *pool = threads > 1 && tracks->status == WEFT_OK ? weft_pool_create(threads) : NULL;
    weft_tracks_replay(tracks, &(struct replay){window, .tells_all = true, .reading.pool = pool});
    weft_pool_destroy(pool);
    return tracks->status == WEFT_OK ? tracks->parts.items[tracks->parts.count - 1] : NULL;
}

void weft_tracks_load(struct tracks *tracks, struct weft_window window)
{
    (void)load(tracks, window);
}

static const struct tracks_part *part_at(struct tracks *tracks, int64_t time_ns)
{
    return load(tracks, (struct weft_window){time_ns, time_ns + (time_ns < INT64_MAX)});
}

/* Searching. */

static bool read_cause(const struct tracks_part *part, uint32_t number, struct weft_cause *cause)
{
    const size_t page = (number - 1) / PAGE_CAUSES;
    const size_t index = (number - 1) % PAGE_CAUSES;
    if (page == part->cause_pages.count) {
        *cause = part->latest_causes.items[index];
        return true;
    }
    return weft_spill_read(part->tracks->spill,
                           part->cause_pages.items[page] + index * sizeof *cause, cause,
                           sizeof *cause);
}

static void read_stretch(const struct tracks_part *part, struct label label,
                         struct stretch *stretch)
{
    const struct weft_state *state = part->tracks->state;
    stretch->is_uninterruptible = label.state == STATE_UNINTERRUPTIBLE;
    stretch->status =
        stretch->is_uninterruptible ? WEFT_THREAD_BLOCKED : (enum weft_thread_status)label.state;
    stretch->submode =
        label.name > 0 ? weft_submode_settled(weft_state_submode_at(state, label.name - 1)) : NULL;
    stretch->cpu = waits_for_cpu(label.state) ? (int32_t)(label.other - 1) : -1;
    stretch->has_waker = !waits_for_cpu(label.state) && label.other > 0 &&
                         read_cause(part, label.other, &stretch->waker);
}

bool weft_tracks_find_stretch(struct tracks *tracks, const struct weft_thread *thread,
                              struct weft_window window, struct stretch *stretch)
{
    const struct tracks_part *part = NULL;
    while (window.begin_ns < window.end_ns && (part = part_at(tracks, window.begin_ns))) {
        const struct thread_tracks *own = weft_map_get(&part->threads, thread->index);
        struct label label;
        if (own && weft_track_find(&own->stretches, window.begin_ns, &stretch->span, &label)) {
            read_stretch(part, label, stretch);
            return stretch->span.begin_ns < window.end_ns;
        }
        window.begin_ns = part->window.end_ns;
    }
    return false;
}

bool weft_tracks_has_timed_out(struct tracks *tracks, const struct weft_thread *thread,
                               const struct stretch *wait, int64_t time_ns)
{
    const struct tracks_part *part = part_at(tracks, time_ns);
    const struct thread_tracks *own = part ? weft_map_get(&part->threads, thread->index) : NULL;
    struct weft_window call;
    struct label label;
    if (wait->status != WEFT_THREAD_BLOCKED || !own ||
        !weft_track_find(&own->timeouts, time_ns, &call, &label) ||
        call.begin_ns > wait->span.begin_ns || call.end_ns < wait->span.end_ns) {
        return false;
    }
    struct stretch later = *wait;
    while (weft_tracks_find_stretch(tracks, thread,
                                    (struct weft_window){later.span.end_ns, call.end_ns}, &later)) {
        if (later.status == WEFT_THREAD_BLOCKED && later.span.end_ns <= call.end_ns) {
            return false;
        }
    }
    return true;
}

bool weft_tracks_find_run(struct tracks *tracks, int32_t cpu, int64_t time_ns,
                          struct weft_window *span, const struct weft_thread **thread)
{
    const struct tracks_part *part = part_at(tracks, time_ns);
    const struct cpu_tracks *own = part ? weft_map_get(&part->cpus, (uint64_t)cpu) : NULL;
    struct label label;
    if (!own || !weft_track_find(&own->runs, time_ns, span, &label)) {
        return false;
    }
    *thread = label.other > 0 ? weft_state_thread_at(tracks->state, label.other - 1) : NULL;
    return true;
}

bool weft_tracks_find_send(struct tracks *tracks, int32_t cpu, int64_t time_ns,
                           struct weft_cause *cause)
{
    const struct tracks_part *part = part_at(tracks, time_ns);
    const struct cpu_tracks *own = part ? weft_map_get(&part->cpus, (uint64_t)cpu) : NULL;
    struct weft_window span;
    struct label label;
    return own && weft_track_find(&own->sends, time_ns, &span, &label) &&
           span.begin_ns == time_ns && read_cause(part, label.other, cause);
}

static size_t count_begun_before(const struct disk_times *disk, int64_t time_ns)
{
    return BISECT(i, disk->busy.count, disk->busy.items[i].begin_ns < time_ns);
}

bool weft_tracks_find_busy(struct tracks *tracks, uint64_t device, struct weft_window window,
                           struct weft_window *busy)
{
    const struct tracks_part *part = NULL;
    while (window.begin_ns < window.end_ns && (part = part_at(tracks, window.end_ns - 1))) {
        const struct disk_times *disk = weft_map_get(&part->disks, device);
        const size_t count = disk ? count_begun_before(disk, window.end_ns) : 0;
        if (count > 0) {
            *busy = disk->busy.items[count - 1];
            return true;
        }
        window.end_ns = part->window.begin_ns;
    }
    return false;
}
