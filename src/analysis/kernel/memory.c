/* Pages allocated and freed. */
#include "analysis/built_in.h"
#include "analysis/grouping.h"
#include "analysis/kernel/advice.h"
#include "base/error.h"
#include "kernel/machine.h"

enum figure {
    ALLOCATED,
    FREED,
    FIGURE_COUNT,
};

enum {
    ORDER_LIMIT = 32
};

static const struct weft_column figures[FIGURE_COUNT] = {
    [ALLOCATED] = {"allocated_pages", WEFT_UNIT_COUNT, 0},
    [FREED] = {"freed_pages", WEFT_UNIT_COUNT, 0},
};

static const struct weft_key keys[] = {
    {"host", WEFT_KEY_HOST, NULL}, {"cpu", WEFT_KEY_CPU, NULL},         THREAD_KEYS,
    {"mode", WEFT_KEY_MODE, NULL}, {"submode", WEFT_KEY_SUBMODE, NULL}, {0},
};

/* The data of one class's hook. */
struct counter {
    struct weft_grouping *grouping;
    enum figure figure;
    const struct weft_field *order;
    const struct weft_field *frame_number;
};

static enum weft_status count_pages(void *data, const struct weft_event *event,
                                    struct weft_error **error)
{
    (void)error;
    const struct counter *counter = data;
    const uint64_t order = (uint64_t)weft_event_integer(event, counter->order, 0);
    const bool has_failed = weft_event_integer(event, counter->frame_number, 0) == -1;
    if (!has_failed && order < ORDER_LIMIT) {
        const struct weft_subject subject = {
            .activity = weft_state_activity_inline(counter->grouping->run->state, event)};
        weft_grouping_numbers(counter->grouping, &subject, event->time_ns)[counter->figure] +=
            INT64_C(1) << order;
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_grouping_shape shape = {
        .keys = keys,
        .default_keys = "thread",
        .figures = figures,
        .figure_count = FIGURE_COUNT,
        .order = "allocated_pages,freed_pages",
    };
    struct weft_grouping *grouping = context;
    TRY(weft_grouping_prepare(grouping, run, &shape, error));
    grouping->unknown_figures = 1 << ALLOCATED | 1 << FREED;
    weft_run_use_facts(run, WEFT_FACTS_ADD_UP, NULL);
    return WEFT_OK;
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    const bool allocates = weft_state_class_is(run->state, event_class, "kmem_mm_page_alloc");
    if (!allocates && !weft_state_class_is(run->state, event_class, "kmem_mm_page_free")) {
        return WEFT_OK;
    }
    struct counter *counter = weft_run_allocate(run, sizeof *counter);
    if (!counter) {
        return weft_fail_memory(error);
    }
    counter->grouping = context;
    counter->figure = allocates ? ALLOCATED : FREED;
    counter->grouping->unknown_figures &= ~(1U << counter->figure);
    TRY(weft_state_find_field(run->state, event_class, "order", &counter->order, error));
    TRY(weft_state_find_field(run->state, event_class, "pfn", &counter->frame_number, error));
    return weft_run_hook_class(run, event_class, WEFT_BEFORE_STATE, count_pages, counter, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct weft_grouping *grouping = context;
    if (grouping->unknown_figures & 1 << ALLOCATED) {
        TRY(weft_advise_events(run, "allocated pages are", "kmem_mm_page_alloc", error));
    }
    if (grouping->unknown_figures & 1 << FREED) {
        TRY(weft_advise_events(run, "freed pages are", "kmem_mm_page_free", error));
    }
    if (grouping->unknown_figures != (1 << ALLOCATED | 1 << FREED)) {
        TRY(weft_run_advise(run, WEFT_NEED_THREADS, error));
    }
    return weft_grouping_store(context, error);
}

static const struct weft_analysis_option options[] = {
    {"by", "KEYS",
     "any of host, cpu, process, thread, command, cgroup, container, mode, submode (default: "
     "thread)"},
    EVERY_OPTION,
    {NULL, NULL, NULL},
};

const struct weft_analysis weft_memory_analysis = {
    .size = sizeof(struct weft_analysis),
    .name = "memory",
    .summary = "pages allocated and freed by each thread",
    .description =
        "These are the kernel's physical pages, and an event of order N counts 2^N. A "
        "page is charged to the thread on the CPU, which for a freed one need not be the "
        "thread that allocated it.",
    .examples = "weft memory --by process TRACE\n",
    .options = options,
    .context_bytes = sizeof(struct weft_grouping),
    .prepare = prepare,
    .bind = bind,
    .finish = finish,
    .present = weft_grouping_present,
    .release = weft_grouping_release,
};
