/* The critical paths that a page without a server carries. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "view/contents.h"

enum {
    MOST_THREADS = 64,
    MOST_WAITS = 64, /* of a thread */
    MOST_WAIT_SEGMENTS = 200,
    MOST_MISSES = 4, /* paths that do not fit, before no more are tried */
    REQUEST_BYTES = 96,
};

static bool is_held(const struct contents *contents, struct subject subject,
                    char request[REQUEST_BYTES])
{
    (void)snprintf(request, REQUEST_BYTES, "path/%" PRId64 "/%" PRId64 "/%zu",
                   subject.window.begin_ns, subject.window.end_ns, subject.thread->lane.number);
    return weft_intern_find(&contents->requests, request, strlen(request)) != NULL;
}

static enum weft_status explain(struct contents *contents, struct subject subject,
                                size_t most_segments, size_t *misses, struct weft_error **error)
{
    char request[REQUEST_BYTES];
    if (!subject.thread || is_held(contents, subject, request)) {
        return WEFT_OK;
    }
    const struct path_query query = {subject.host, subject.thread->tid, subject.window,
                                     most_segments};
    struct buffer answer = {0};
    enum weft_status status = weft_timeline_explain(contents->timeline, query, &answer, error);
    if (status == WEFT_OK) {
        status = weft_contents_add(contents, request, &answer, error);
        *misses += !contents->has_fitted;
    }
    weft_buffer_release(&answer);
    return status;
}

static struct weft_window life_of(const struct shown_thread *thread)
{
    return (struct weft_window){thread->lane.track.begin_ns, thread->lane.track.end.time_ns};
}

struct subject weft_subject_of_row(const struct weft_timeline *timeline,
                                   const struct weft_table *table, size_t row)
{
    const char *end_host = weft_table_value(table, row, "end_host").text;
    const char *name = end_host ? end_host : weft_table_value(table, row, "host").text;
    const struct weft_cell tid = weft_table_value(table, row, end_host ? "end_tid" : "tid");
    struct subject subject = {
        .window = {weft_timeline_offset(timeline, weft_table_value(table, row, "begin_ns").integer),
                   weft_timeline_offset(timeline, weft_table_value(table, row, "end_ns").integer)}};
    for (size_t i = 0; i < timeline->host_count && tid.kind != WEFT_CELL_NULL; i++) {
        subject.host = strcmp(weft_host_name(timeline->hosts[i].host), name) == 0
                           ? &timeline->hosts[i]
                           : subject.host;
    }
    for (size_t i = 0; subject.host && !subject.thread && i < subject.host->threads.count; i++) {
        const struct shown_thread *thread = &subject.host->threads.items[i];
        if (thread->tid == tid.integer && life_of(thread).begin_ns < subject.window.end_ns &&
            life_of(thread).end_ns > subject.window.begin_ns) {
            subject.thread = thread;
        }
    }
    return subject;
}

enum weft_status weft_contents_explain_rows(struct contents *contents,
                                            const struct weft_table *table, size_t most,
                                            struct weft_error **error)
{
    const size_t count = table ? MINIMUM(weft_table_row_count(table), most) : 0;
    for (size_t row = 0, misses = 0; row < count && misses < MOST_MISSES; row++) {
        TRY(explain(contents, weft_subject_of_row(contents->timeline, table, row), MOST_SEGMENTS,
                    &misses, error));
    }
    return WEFT_OK;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct shown_thread *a = ((const struct subject *)left)->thread;
    const struct shown_thread *b = ((const struct subject *)right)->thread;
    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns)
                                  : COMPARE(a->lane.number, b->lane.number);
}

/* A path goes on before a birth and after an exit, unless another thread then has the tid. */
static struct subject widen(const struct weft_timeline *timeline, struct subject life)
{
    size_t count = 0;
    for (size_t i = 0; i < life.host->threads.count; i++) {
        count += life.host->threads.items[i].tid == life.thread->tid;
    }
    life.window = count == 1 ? weft_timeline_whole(timeline) : life.window;
    return life;
}

enum weft_status weft_contents_explain_lives(struct contents *contents, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    VECTOR(struct subject) lives = {0};
    bool fits = true;
    for (const struct shown_host *host = timeline->hosts;
         host < timeline->hosts + timeline->host_count; host++) {
        for (size_t i = 0; fits && i < host->threads.count; i++) {
            const struct shown_thread *thread = &host->threads.items[i];
            fits = thread->lane.number == 0 ||
                   VECTOR_PUSH(&lives, (struct subject){host, thread, life_of(thread)});
        }
    }
    VECTOR_SORT(&lives, compare_busiest_first);
    enum weft_status status = fits ? WEFT_OK : weft_fail_memory(error);
    for (size_t i = 0, misses = 0; status == WEFT_OK && i < lives.count && misses < MOST_MISSES;
         i++) {
        const struct subject life =
            i < MOST_THREADS ? widen(timeline, lives.items[i]) : lives.items[i];
        status = explain(contents, life, contents->room_bytes, &misses, error);
    }
    VECTOR_RELEASE(&lives);
    return status;
}

struct candidate {
    const struct shown_host *host;
    const struct shown_thread *thread;
    struct weft_window waits[MOST_WAITS]; /* the longest first */
};

static int64_t length_of(struct weft_window window)
{
    return window.end_ns - window.begin_ns;
}

static size_t activity_of(const struct shown_thread *thread)
{
    return thread ? thread->lane.track.end.index : 0;
}

static void choose_threads(const struct shown_host *host, struct candidate candidates[MOST_THREADS])
{
    for (size_t i = 0; i < host->threads.count; i++) {
        struct candidate moved = {.host = host, .thread = &host->threads.items[i]};
        for (size_t rank = 0; rank < MOST_THREADS; rank++) {
            if (activity_of(moved.thread) > activity_of(candidates[rank].thread)) {
                const struct candidate displaced = candidates[rank];
                candidates[rank] = moved;
                moved = displaced;
            }
        }
    }
}

static void choose_waits(struct candidate *candidate)
{
    struct track_reader reader;
    weft_track_open(&candidate->thread->lane.track, &reader);
    while (!weft_track_is_at_end(&reader)) {
        struct weft_window wait = {reader.place.time_ns, 0};
        const bool is_wait = weft_track_step(&reader).state >= SHOWN_PREEMPTED;
        wait.end_ns = reader.place.time_ns;
        for (size_t rank = MOST_WAITS;
             is_wait && rank > 0 && length_of(wait) > length_of(candidate->waits[rank - 1]);
             rank--) {
            if (rank < MOST_WAITS) {
                candidate->waits[rank] = candidate->waits[rank - 1];
            }
            candidate->waits[rank - 1] = wait;
        }
    }
}

enum weft_status weft_contents_explain_waits(struct contents *contents, struct weft_error **error)
{
    const struct weft_timeline *timeline = contents->timeline;
    struct candidate *candidates = calloc(MOST_THREADS, sizeof *candidates);
    if (!candidates) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < timeline->host_count; i++) {
        choose_threads(&timeline->hosts[i], candidates);
    }
    for (size_t i = 0; i < MOST_THREADS && candidates[i].thread; i++) {
        const struct subject life = {candidates[i].host, candidates[i].thread,
                                     life_of(candidates[i].thread)};
        char request[REQUEST_BYTES];
        if (!is_held(contents, life, request) &&
            !is_held(contents, widen(timeline, life), request)) {
            choose_waits(&candidates[i]);
        }
    }
    enum weft_status status = WEFT_OK;
    /* Every thread's longest wait, then every thread's second longest, and so on. */
    for (size_t i = 0, misses = 0;
         i < (size_t)MOST_THREADS * MOST_WAITS && status == WEFT_OK && misses < MOST_MISSES; i++) {
        const struct candidate *candidate = &candidates[i % MOST_THREADS];
        const struct subject wait = {candidate->host, candidate->thread,
                                     candidate->waits[i / MOST_THREADS]};
        if (length_of(wait.window) > 0) {
            status = explain(contents, wait, MOST_WAIT_SEGMENTS, &misses, error);
        }
    }
    free(candidates);
    return status;
}
