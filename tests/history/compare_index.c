/* compare_index TRACE SLICE_BYTES TOPICS: makes each host's index by scouts, and again by one plain
 * replay with the same borders. Fails where the two differ. Prints how many borders it compared,
 * and how many runs each of the two states had to end itself. */
#include <stdio.h>

#include "history/slices.h"
#include "kernel/coder.h"
#include "trace/set.h"

struct side {
    struct weft_state *state;
    struct history history;
    struct buffer bytes;
};

struct totals {
    size_t borders;
    size_t scouted_runs;
    size_t plain_runs;
};

struct comparison {
    struct side scouted;
    struct side plain;
    struct indexing indexing;
};

static void require(bool holds, const char *what)
{
    if (!holds) {
        (void)fprintf(stderr, "%s\n", what);
        exit(1); /* NOLINT(concurrency-mt-unsafe): no other thread runs */
    }
}

static void require_same(const void *a, const void *b, size_t size, const char *what, size_t border)
{
    for (size_t i = 0; i < size; i++) {
        if (((const char *)a)[i] != ((const char *)b)[i]) {
            (void)fprintf(stderr, "border %zu, byte %zu of %zu: ", border, i, size);
            require(false, what);
        }
    }
}

#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)NULL)->member))

/* For padding. */
static void clear_between(void *item, size_t begin, size_t end)
{
    memset((char *)item + begin, 0, end - begin);
}

/* Nothing reads these before it has written them again. */
static void tidy_thread(struct weft_thread *thread)
{
    if (thread->status != WEFT_THREAD_WOKEN && !thread->was_woken_early) {
        memset(&thread->waker, 0, sizeof thread->waker);
    }
    thread->subcall = thread->call_begin_ns == WEFT_TIME_UNKNOWN ? 0 : thread->subcall;
    thread->is_call_unselected &= thread->call_begin_ns != WEFT_TIME_UNKNOWN;
}

static void tidy_cpu(struct cpu *cpu)
{
    for (uint32_t level = 0; level < FRAME_LIMIT; level++) {
        struct frame *frame = &cpu->frames[level];
        clear_between(frame, END_OF(struct frame, is_unselected), offsetof(struct frame, submode));
        if (level > cpu->depth) {
            memset(frame, 0, sizeof *frame);
        }
    }
    struct frame *own = cpu->frames;
    own->received_ns = own->in_reception ? own->received_ns : 0;
    own->completed_ns = 0;
    own->device = own->sector = 0;
}

static void tidy_snapshot(char *bytes)
{
    struct snapshot_head head;
    memcpy(&head, bytes, sizeof head);
    bytes += sizeof head;
    for (size_t i = 0; i < head.saved_thread_count; i++, bytes += sizeof(struct weft_thread)) {
        struct weft_thread thread;
        memcpy(&thread, bytes, sizeof thread);
        tidy_thread(&thread);
        memcpy(bytes, &thread, sizeof thread);
    }
    for (size_t i = 0; i < head.cpu_count; i++, bytes += sizeof(struct cpu)) {
        struct cpu cpu;
        memcpy(&cpu, bytes, sizeof cpu);
        tidy_cpu(&cpu);
        memcpy(bytes, &cpu, sizeof cpu);
    }
    bytes += head.vtid_count * sizeof(struct map_entry);
    for (size_t i = 0; i < head.request_count; i++, bytes += sizeof(struct request)) {
        clear_between(bytes, END_OF(struct request, issuer.cpu),
                      offsetof(struct request, issuer.thread));
        clear_between(bytes, END_OF(struct request, is_unselected), sizeof(struct request));
    }
}

static void read_both(struct comparison *both, struct section scouted, struct section plain)
{
    require(weft_index_read(&both->scouted.history.index, scouted, &both->scouted.bytes) &&
                weft_index_read(&both->plain.history.index, plain, &both->plain.bytes),
            "a section cannot be read");
    require(scouted.length == plain.length, "two sections differ in length");
}

static void compare_snapshots(struct comparison *both, size_t offset, size_t border)
{
    tidy_snapshot(both->scouted.bytes.bytes + offset);
    tidy_snapshot(both->plain.bytes.bytes + offset);
    require_same(both->scouted.bytes.bytes + offset, both->plain.bytes.bytes + offset,
                 both->plain.bytes.length - offset, "the snapshots differ", border);
}

static bool is_same_crossing(const struct crossing *a, const struct crossing *b)
{
#define SAME(member) (a->member == b->member)
    return SAME(fact.begin_ns) && SAME(fact.end_ns) && SAME(fact.activity.cpu) &&
           SAME(fact.activity.thread) && SAME(fact.activity.submode) && SAME(fact.kind) &&
           SAME(fact.flags) && SAME(fact.status) && SAME(fact.next_cpu) && SAME(fact.value) &&
           SAME(fact.peer) && SAME(fact.cause) && SAME(cause.kind) && SAME(cause.cpu) &&
           SAME(cause.time_ns) && SAME(cause.thread) && SAME(cause.interrupt) &&
           SAME(cause.source_ns) && SAME(cause.device) && SAME(cause.sector);
#undef SAME
}

static void compare_crossings(const struct comparison *both)
{
    const struct crossing *a = (const struct crossing *)both->scouted.bytes.bytes;
    const struct crossing *b = (const struct crossing *)both->plain.bytes.bytes;
    for (size_t i = 0; i < both->plain.bytes.length / sizeof *a; i++) {
        require(is_same_crossing(&a[i], &b[i]), "two crossings differ");
    }
}

static void compare_hindsight(struct comparison *both)
{
    const struct index *scouted = &both->scouted.history.index;
    read_both(both, scouted->hindsight, both->plain.history.index.hindsight);
    size_t snapshot_offset = 0;
    memcpy(&snapshot_offset, both->plain.bytes.bytes, sizeof snapshot_offset);
    compare_snapshots(both, snapshot_offset, scouted->borders.count);
    const struct weft_state *a = both->scouted.state;
    const struct weft_state *b = both->plain.state;
    for (size_t i = 0; i < b->names.by_number.count; i++) {
        require(strcmp(a->names.by_number.items[i]->bytes, b->names.by_number.items[i]->bytes) == 0,
                "two names differ");
    }
    for (size_t i = 0; i < b->submode_list.count; i++) {
        const struct weft_submode *x = weft_submode_settled(a->submode_list.items[i]);
        const struct weft_submode *y = weft_submode_settled(b->submode_list.items[i]);
        require(x->index == y->index && x->mode == y->mode && x->number == y->number &&
                    strcmp(x->name ? x->name : "", y->name ? y->name : "") == 0,
                "two submodes differ");
    }
}

static enum weft_status feed_plain(void *context, const struct merge *merge, struct event_run run,
                                   uint64_t work, struct weft_error **error)
{
    (void)merge, (void)work, (void)error;
    struct comparison *both = context;
    const struct index *scouted = &both->scouted.history.index;
    for (size_t i = 0; i < run.count; i++) {
        const size_t next = both->plain.history.index.borders.count;
        const int64_t time_ns = run.events[i]->time_ns;
        if (next < scouted->borders.count && scouted->borders.items[next].time_ns == time_ns) {
            weft_indexing_offer(&both->plain.history, &both->indexing, time_ns,
                                both->indexing.next_work);
        }
        weft_state_feed_run(both->plain.state, (struct event_run){&run.events[i], 1}, NULL);
    }
    return WEFT_OK;
}

static void replay_plainly(struct comparison *both)
{
    const struct weft_state *state = both->plain.state;
    bool *wanted_classes = calloc(state->traces->class_count + 1, sizeof(bool));
    require(wanted_classes, "out of memory");
    (void)weft_state_want_classes(state, wanted_classes);
    const struct merge_request request = {.host = state->host, .wanted_classes = wanted_classes};
    struct history *history = &both->plain.history;
    weft_indexing_start(history, &both->indexing);
    require(weft_history_read(history, &request, feed_plain, both, NULL) == WEFT_OK &&
                weft_history_finish(history, &both->indexing, NULL) == WEFT_OK,
            "the plain replay failed");
    weft_indexing_release(history, &both->indexing);
    free(wanted_classes);
}

static void count_run(void *count, const struct weft_fact *run)
{
    (void)run;
    ++*(size_t *)count;
}

static void open_side(struct side *side, const struct weft_traces *traces, size_t host,
                      unsigned topics, size_t *run_count)
{
    require(weft_state_create(traces, traces->hosts.items[host], topics, &side->state, NULL) ==
                    WEFT_OK &&
                weft_host_history_open(&side->history, side->state, NULL) == WEFT_OK &&
                weft_state_subscribe(side->state, WEFT_FACT_RUN, count_run, run_count, NULL) ==
                    WEFT_OK,
            "a history cannot be opened");
}

static void close_side(struct side *side)
{
    weft_host_history_close(&side->history);
    weft_state_destroy(side->state);
    weft_buffer_release(&side->bytes);
}

static void compare_host(const struct weft_traces *traces, size_t host, unsigned topics,
                         struct totals *totals)
{
    struct comparison both = {0};
    open_side(&both.scouted, traces, host, topics, &totals->scouted_runs);
    open_side(&both.plain, traces, host, topics, &totals->plain_runs);
    require(weft_host_history_scout(&both.scouted.history, LEAST_THREADS_TO_READ_AGAIN, NULL) ==
                WEFT_OK,
            "scouting failed");
    const struct index *scouted = &both.scouted.history.index;
    const struct index *plain = &both.plain.history.index;
    const size_t count = scouted->borders.count;
    if (scouted->descriptor >= 0) {
        replay_plainly(&both);
        require(plain->borders.count == count, "a border does not fit the plain replay");
        for (size_t i = 0; i < count; i++) {
            const struct border *a = &scouted->borders.items[i];
            const struct border *b = &plain->borders.items[i];
            read_both(&both, a->snapshot, b->snapshot);
            compare_snapshots(&both, 0, i);
            read_both(&both, a->crossings, b->crossings);
            compare_crossings(&both);
        }
        compare_hindsight(&both);
    }
    close_side(&both.scouted);
    close_side(&both.plain);
    totals->borders += count;
}

int main(int count, char **arguments)
{
    require(count == 4, "usage: compare_index TRACE SLICE_BYTES TOPICS");
    const struct weft_traces_options options = {.size = sizeof options,
                                                .flags = WEFT_TRACES_NO_INDEX,
                                                .slice_bytes = strtoull(arguments[2], NULL, 10)};
    struct weft_traces *traces = NULL;
    require(weft_traces_open((const char *const *)&arguments[1], 1, &options, &traces, NULL) ==
                WEFT_OK,
            "the trace cannot be opened");
    struct totals totals = {0};
    for (size_t i = 0; i < traces->hosts.count; i++) {
        compare_host(traces, i, (unsigned)strtoul(arguments[3], NULL, 10), &totals);
    }
    weft_traces_close(traces);
    return printf("%zu %zu %zu\n", totals.borders, totals.scouted_runs, totals.plain_runs) < 0;
}
