/* Lists every fact that it is given. */
#include <stdlib.h>

#include <weft/facts.h>
#include <weft/plugin.h>

struct kept_fact {
    struct kept_fact *next;
    struct weft_fact fact;
    struct weft_cause cause;
};

struct listing {
    struct weft_tally *tally;
    struct kept_fact *facts;
};

static enum weft_status keep(void *context, const struct weft_fact *facts, size_t count,
                             struct weft_error **error)
{
    struct listing *listing = context;
    for (size_t i = 0; i < count; i++) {
        struct kept_fact *kept = malloc(sizeof *kept);
        if (!kept) {
            return weft_fail(error, WEFT_ERROR_MEMORY, "out of memory");
        }
        *kept = (struct kept_fact){listing->facts, facts[i],
                                   facts[i].cause ? *facts[i].cause : (struct weft_cause){0}};
        listing->facts = kept;
    }
    return WEFT_OK;
}

static enum weft_status fail(void *context, const struct weft_fact *facts, size_t count,
                             struct weft_error **error)
{
    (void)context, (void)facts, (void)count;
    return weft_fail(error, WEFT_ERROR_INVALID, "no facts today");
}

#define KEY(name)                                                                                  \
    {                                                                                              \
        name, WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY                                                  \
    }

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    static const struct weft_tally_column columns[] = {
        KEY("kind"),  KEY("begin"),   KEY("end"),
        KEY("cpu"),   KEY("tid"),     KEY("thread"),
        KEY("mode"),  KEY("submode"), KEY("status"),
        KEY("flags"), KEY("value"),   KEY("peer"),
        KEY("cause"), KEY("waker"),   {"count", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    };
    const char *kinds = weft_run_argument(run, "kinds");
    weft_run_use_facts(run, (uint32_t)strtoul(kinds ? kinds : "0x1007f", NULL, 0),
                       weft_run_argument(run, "fail") ? fail : keep);
    return weft_run_open_tally(run, "facts", columns, sizeof columns / sizeof *columns, 0,
                               &((struct listing *)context)->tally, error);
}

static struct weft_cell tid_of(const struct weft_thread *thread)
{
    return thread ? weft_cell_signed(weft_thread_tid(thread)) : (struct weft_cell){0};
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    const struct listing *listing = context;
    enum weft_status status = WEFT_OK;
    for (const struct kept_fact *kept = listing->facts; kept && status == WEFT_OK;
         kept = kept->next) {
        const struct weft_fact *fact = &kept->fact;
        const struct weft_activity *activity = &fact->activity;
        const struct weft_cell cells[] = {
            weft_cell_signed(fact->kind),
            weft_cell_time(fact->begin_ns),
            weft_cell_time(fact->end_ns),
            weft_cell_signed(activity->cpu),
            tid_of(activity->thread),
            weft_cell_text(activity->thread ? weft_thread_name(activity->thread) : NULL),
            weft_cell_text(weft_mode_name(weft_submode_mode(activity->submode))),
            weft_cell_text(weft_submode_name(activity->submode)),
            weft_cell_text(weft_thread_status_name(fact->status)),
            weft_cell_signed(fact->flags),
            weft_cell_time(fact->value),
            tid_of(fact->peer),
            weft_cell_signed(kept->cause.kind),
            tid_of(kept->cause.thread),
            weft_cell_signed(1),
        };
        status = weft_tally_add(listing->tally, cells, NULL, error);
    }
    return status;
}

static void release(void *context)
{
    for (struct kept_fact *kept = ((struct listing *)context)->facts; kept;) {
        struct kept_fact *next = kept->next;
        free(kept);
        kept = next;
    }
}

static const struct weft_analysis analysis = {
    .size = sizeof analysis,
    .name = "facts",
    .summary = "every fact",
    .options = (const struct weft_analysis_option[]){{"kinds", "MASK", "which"},
                                                     {"fail", NULL, "refuse them"},
                                                     {0}},
    .context_bytes = sizeof(struct listing),
    .prepare = prepare,
    .finish = finish,
    .release = release,
};

WEFT_PLUGIN(.analyses = (const struct weft_analysis *const[]){&analysis, NULL});
