#include "engine/render.h"

#include "base/error.h"
#include "engine/selector.h"

enum {
    BLOCK_EVENTS = 1024,         /* their text stays in a core's own cache */
    BLOCK_SPENT_BYTES = 1 << 20, /* bounds memory when events are large, or few are selected */
    JOBS_PER_THREAD = 3,
    MOST_JOBS = 48,
    MOST_CACHED_LANES = 8,
};

struct job {
    struct task task;
    const struct renderer *renderer;
    VECTOR(const struct weft_event *) events;
    struct moment before;
    bool is_scattered;
    struct batch *spent; /* free once this job and all before it are done */
    struct buffer bytes;
};

struct rendering {
    struct renderer *renderer;
    struct weft_output *output;
    struct pool *pool;
    struct selector selector;
    bool *is_prepared; /* by class */
    struct job jobs[MOST_JOBS];
    size_t job_count;
};

static void format(struct task *task)
{
    struct job *job = (struct job *)task;
    const struct event_block block = {job->events.items, job->events.count, job->before,
                                      job->is_scattered};
    job->renderer->format(job->renderer->context, &block, &job->bytes);
}

static enum weft_status add_run(struct rendering *rendering, struct job *job, struct event_run run,
                                struct weft_error **error)
{
    struct renderer *renderer = rendering->renderer;
    if (!VECTOR_RESERVE(&job->events, job->events.count + run.count)) {
        return weft_fail_memory(error);
    }
    const struct weft_event **added = job->events.items + job->events.count;
    bool *is_prepared = rendering->is_prepared;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = added[i] = run.events[i];
        if (UNLIKELY(!is_prepared[event->class_index])) {
            TRY(renderer->prepare(renderer->context, weft_class_of(event), error));
            is_prepared[event->class_index] = true;
        }
    }
    job->events.count += run.count;
    renderer->last = (struct moment){added[run.count - 1]->time_ns, added[run.count - 1]->cycles};
    return WEFT_OK;
}

/* The job is started with whatever events it got, even when the status is not WEFT_OK. */
static enum weft_status start_job(struct rendering *rendering, struct job *job,
                                  struct weft_error **error)
{
    struct merge *merge = rendering->selector.merge;
    job->renderer = rendering->renderer;
    job->is_scattered = weft_merge_lane_count(merge) > MOST_CACHED_LANES;
    job->before = rendering->renderer->last;
    enum weft_status status = WEFT_OK;
    while (status == WEFT_OK && job->events.count < BLOCK_EVENTS &&
           weft_merge_spent_bytes(merge) < BLOCK_SPENT_BYTES) {
        struct event_run run;
        status = weft_selector_next(&rendering->selector, &run, error);
        if (status == WEFT_OK && run.count > 0) {
            status = add_run(rendering, job, run, error);
        }
    }
    job->spent = weft_merge_take_spent(merge);
    job->task.run = format;
    weft_pool_submit(rendering->pool, &job->task);
    return status;
}

static void reclaim_job(struct rendering *rendering, struct job *job)
{
    weft_pool_wait(rendering->pool, &job->task);
    weft_merge_give_back(rendering->selector.merge, job->spent);
    job->spent = NULL;
    job->events.count = 0;
}

static enum weft_status finish_job(struct rendering *rendering, struct job *job,
                                   struct weft_error **error)
{
    reclaim_job(rendering, job);
    if (job->bytes.failed) {
        return weft_fail_memory(error);
    }
    const size_t length = job->bytes.length;
    job->bytes.length = 0;
    return length > 0 ? weft_output_write(rendering->output, job->bytes.bytes, length, error)
                      : WEFT_OK;
}

/* The jobs form a ring. Once reading stops, one more turn writes those that are under way. */
static enum weft_status run_jobs(struct rendering *rendering, struct weft_error **error)
{
    weft_merge_take_spent(rendering->selector.merge);
    struct weft_error *reading_error = NULL;
    enum weft_status reading = WEFT_OK;
    enum weft_status status = WEFT_OK;
    for (size_t turn = 0, idle = 0; status == WEFT_OK && idle < rendering->job_count; turn++) {
        struct job *job = &rendering->jobs[turn % rendering->job_count];
        status = finish_job(rendering, job, error);
        if (status == WEFT_OK && reading == WEFT_OK) {
            reading = start_job(rendering, job, &reading_error);
        } else {
            idle++;
        }
    }
    if (status == WEFT_OK && reading != WEFT_END) {
        status = weft_fail_like(error, reading_error);
    }
    weft_error_destroy(reading_error);
    for (size_t i = 0; i < rendering->job_count; i++) {
        weft_pool_wait(rendering->pool, &rendering->jobs[i].task);
    }
    for (size_t i = 0; i < rendering->job_count; i++) {
        reclaim_job(rendering, &rendering->jobs[i]);
        VECTOR_RELEASE(&rendering->jobs[i].events);
        weft_buffer_release(&rendering->jobs[i].bytes);
    }
    return status;
}

enum weft_status weft_render(const struct weft_traces *traces,
                             const struct weft_selection *selection, struct renderer *renderer,
                             struct weft_output *output, struct weft_error **error)
{
    struct weft_selection known;
    TRY(weft_selection_copy(&known, selection, error));
    const size_t threads = traces->options.threads;
    struct rendering rendering = {
        .renderer = renderer,
        .output = output,
        .pool = weft_pool_create(traces->options.threads),
        .is_prepared = calloc(traces->class_count + 1, sizeof(bool)),
        .job_count = threads > 1 ? MINIMUM(threads * JOBS_PER_THREAD, MOST_JOBS) : 1,
    };
    enum weft_status status =
        rendering.pool && rendering.is_prepared
            ? weft_selector_open(&rendering.selector, traces, &known, rendering.pool, error)
            : weft_fail_memory(error);
    if (status == WEFT_OK) {
        status = run_jobs(&rendering, error);
    }
    weft_selector_release(&rendering.selector);
    weft_pool_destroy(rendering.pool);
    free(rendering.is_prepared);
    return status;
}
