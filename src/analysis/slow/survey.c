#include "analysis/slow/survey.h"

#include <string.h>

#include "analysis/path/calls.h"
#include "analysis/path/tracer.h"
#include "base/error.h"
#include "filter/glob.h"
#include "trace/set.h"

enum {
    PAGE_BYTES = 64 << 10,
    FIRST_FAIR_PRIORITY = 100, /* which LTTng subtracts */
};

/* A run finds this through its question. */
struct request {
    struct weft_question question;
    struct spill *spill;
    struct survey *surveys;
    const struct weft_host *host; /* whose spans count; NULL is all */
    bool follows_paths;
};

/* What is known of a system call or an interrupt. */
struct known_submode {
    const char *name; /* among the survey's texts; NULL until it is met */
    uint32_t number;  /* of that text */
    bool is_chosen;
    bool sends_signal;
};

struct surveying {
    struct weft_run *run;
    struct survey *survey;
    const char *syscall; /* or NULL */
    bool lists_spans;
    struct weft_spans *spans;
    VECTOR(struct notes *) notes;          /* by thread index */
    VECTOR(struct known_submode) submodes; /* by index */
    bool out_of_memory;
};

static NEVER_INLINE struct notes *add_notes(struct surveying *surveying,
                                            const struct weft_thread *thread)
{
    struct survey *survey = surveying->survey;
    struct notes *notes = weft_map_get(&survey->notes, (uint64_t)thread->tid);
    notes = notes ? notes : ARENA_NEW(&survey->arena, struct notes);
    const bool fits = notes && weft_map_put(&survey->notes, (uint64_t)thread->tid, notes) &&
                      VECTOR_REACH(&surveying->notes, thread->index, NULL);
    surveying->out_of_memory |= !fits;
    return fits ? surveying->notes.items[thread->index] = notes : NULL;
}

/* NULL for no thread or an idle one, and when memory runs out. */
static struct notes *notes_of(struct surveying *surveying, const struct weft_thread *thread)
{
    if (!thread || thread->is_idle) {
        return NULL;
    }
    return thread->index < surveying->notes.count && surveying->notes.items[thread->index]
               ? surveying->notes.items[thread->index]
               : add_notes(surveying, thread);
}

static void note(struct surveying *surveying, struct notes *notes, enum note_kind kind,
                 struct weft_window span, struct label label)
{
    if (!notes || span.begin_ns == WEFT_TIME_UNKNOWN || span.end_ns == WEFT_TIME_UNKNOWN) {
        return;
    }
    struct track **track = &notes->tracks[kind];
    *track = *track ? *track : ARENA_NEW(&surveying->survey->arena, struct track);
    if (*track) {
        (*track)->spill = surveying->survey->spill;
        weft_track_add(*track, span.begin_ns, span.end_ns, label);
    }
    surveying->out_of_memory |= !*track || (*track)->packed.failed;
}

static void list_span(struct surveying *surveying, struct listed_span span, const char *key)
{
    struct survey *survey = surveying->survey;
    struct buffer *page = &survey->latest_spans;
    if (!surveying->lists_spans) {
        return;
    }
    const size_t length = key ? strnlen(key, PAGE_BYTES) : 0;
    span.key_bytes = key ? (uint32_t)(length / sizeof span.key + 1) * sizeof span.key : 0;
    char *room = weft_buffer_reserve(page, sizeof span + span.key_bytes);
    if (!room || !span.name) {
        surveying->out_of_memory = true;
        return;
    }
    memcpy(room, &span, sizeof span);
    if (key) {
        memset(room + sizeof span, 0, span.key_bytes);
        memcpy(room + sizeof span, key, length);
    }
    page->length += sizeof span + span.key_bytes;
    if (page->length >= PAGE_BYTES) {
        struct spilled_spans spilled = {0, page->length};
        surveying->out_of_memory |=
            !weft_spill_append(survey->spill, page->bytes, page->length, &spilled.offset) ||
            !VECTOR_PUSH(&survey->spilled_spans, spilled);
        page->length = 0;
    }
}

static const struct nest *nest_within(const struct notes *notes, uint32_t depth)
{
    const struct nest *nest = notes ? notes->nest : NULL;
    while (nest && nest->depth > depth) {
        nest = nest->outer;
    }
    return nest;
}

static void change_nest(struct surveying *surveying, struct notes *notes, const struct nest *nest,
                        int64_t time_ns)
{
    if (notes->nest) {
        note(surveying, notes, NOTE_NEST, (struct weft_window){notes->nest_since_ns, time_ns},
             (struct label){NOTE_IS_PRESENT, notes->nest->number, 0});
    }
    notes->nest = nest;
    notes->nest_since_ns = time_ns;
}

static void follow_nest(struct surveying *surveying, const struct weft_span *span, bool is_opening)
{
    struct notes *notes =
        span->flags & WEFT_SPAN_IS_ASYNC ? NULL : notes_of(surveying, span->activity.thread);
    if (notes) {
        change_nest(surveying, notes,
                    weft_nests_after(&surveying->survey->sites.nests, notes->nest, surveying->spans,
                                     span, is_opening),
                    is_opening ? span->begin_ns : span->end_ns);
    }
}

static enum weft_status open_span(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    (void)error;
    follow_nest(context, span, true);
    return WEFT_OK;
}

static enum weft_status close_span(void *context, const struct weft_span *span,
                                   struct weft_error **error)
{
    (void)error;
    follow_nest(context, span, false);
    return WEFT_OK;
}

static enum weft_status take_span(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    (void)error;
    struct surveying *surveying = context;
    const struct weft_thread *thread = span->activity.thread;
    const struct listed_span listed = {
        .window = {span->begin_ns, MAXIMUM(span->begin_ns, span->end_ns)},
        .name = weft_nests_name(&surveying->survey->sites.nests, span),
        .outer = span->parent ? nest_within(notes_of(surveying, thread), span->depth) : NULL,
        .end_host = span->end_host ? span->end_host : surveying->run->host,
        .tid = thread ? thread->tid : -1,
        .end_tid = span->end_thread ? span->end_thread->tid : span->end_tid,
        .key = span->key.integer,
        .key_kind = (uint16_t)span->key.kind,
    };
    list_span(surveying, listed, span->key.kind == WEFT_CELL_TEXT ? span->key.text : NULL);
    return WEFT_OK;
}

static enum weft_status take_unmatched(void *context, const struct weft_span *span,
                                       struct weft_error **error)
{
    const struct surveying *surveying = context;
    const int64_t end_ns = weft_state_recording(surveying->run->state)->span.end_ns;
    return !surveying->lists_spans || weft_survey_note_unmatched(surveying->survey, span, end_ns)
               ? WEFT_OK
               : weft_fail_memory(error);
}

static NEVER_INLINE const struct known_submode *learn_submode(struct surveying *surveying,
                                                              const struct weft_submode *submode)
{
    static const struct known_submode nothing = {0};
    const char *name = submode->native ? submode->native->name : submode->name;
    name = name ? name : "unknown";
    const size_t length = strlen(name);
    const struct interned *text = weft_intern(&surveying->survey->sites.texts, name, length);
    const bool fits = text != NULL && VECTOR_REACH(&surveying->submodes, submode->index, nothing);
    if (!fits) {
        surveying->out_of_memory = true;
        return &nothing;
    }
    surveying->submodes.items[submode->index] = (struct known_submode){
        .name = text->bytes,
        .number = (uint32_t)text->number,
        .is_chosen = surveying->syscall && weft_glob_matches(surveying->syscall, name, length),
        .sends_signal = weft_glob_matches("*kill", name, length),
    };
    return &surveying->submodes.items[submode->index];
}

static const struct known_submode *known(struct surveying *surveying,
                                         const struct weft_submode *submode)
{
    return submode->index < surveying->submodes.count &&
                   surveying->submodes.items[submode->index].name
               ? &surveying->submodes.items[submode->index]
               : learn_submode(surveying, submode);
}

static void take_call(struct surveying *surveying, const struct weft_fact *call,
                      struct notes *notes)
{
    const struct known_submode *submode = known(surveying, call->activity.submode);
    const struct weft_window span = {call->begin_ns, call->end_ns};
    if (submode->sends_signal) {
        note(surveying, notes, NOTE_SIGNAL, span, (struct label){NOTE_IS_PRESENT, 0, 0});
    }
    if (UNLIKELY(weft_result_is_of_signal(call->value))) {
        note(surveying, notes, NOTE_SIGNALLED, span, (struct label){NOTE_IS_PRESENT, 0, 0});
    }
    if (submode->is_chosen && call->begin_ns != WEFT_TIME_UNKNOWN &&
        call->begin_ns <= call->end_ns && weft_run_selects(surveying->run, call)) {
        const int64_t tid = call->activity.thread->tid;
        list_span(surveying,
                  (struct listed_span){span, submode->name, NULL, surveying->run->host, tid, tid, 0,
                                       WEFT_CELL_NULL,
                                       call->activity.thread->since_ns <= call->begin_ns, 0},
                  NULL);
    }
}

static void take_interrupt(struct surveying *surveying, const struct weft_fact *interrupt,
                           struct notes *notes)
{
    /* One inside another is part of that. */
    const enum weft_mode outer =
        weft_state_cpu_activity(surveying->run->state, interrupt->activity.cpu).submode->mode;
    if (outer != WEFT_MODE_IRQ && outer != WEFT_MODE_SOFTIRQ) {
        note(surveying, notes, NOTE_INTERRUPT,
             (struct weft_window){interrupt->begin_ns, interrupt->end_ns},
             (struct label){NOTE_IS_PRESENT, known(surveying, interrupt->activity.submode)->number,
                            0});
    }
}

static void watch_fact(void *context, const struct weft_fact *fact)
{
    struct surveying *surveying = context;
    struct survey *survey = surveying->survey;
    if (fact->kind == FACT_CALL_ENTRY) {
        weft_lock_watch_take(&survey->locks, fact);
        return;
    }
    if (fact->kind & TRACKS_FACTS && survey->tracks.state) {
        weft_tracks_take(&survey->tracks, fact);
    }
    struct notes *notes = fact->kind & (WEFT_FACT_SYSCALL | WEFT_FACT_INTERRUPT)
                              ? notes_of(surveying, fact->activity.thread)
                              : NULL;
    if (notes && fact->kind == WEFT_FACT_INTERRUPT) {
        take_interrupt(surveying, fact, notes);
    } else if (notes) {
        notes->has_called = true;
        weft_lock_watch_take(&survey->locks, fact);
        take_call(surveying, fact, notes);
    }
}

static void take_lock_wait(void *context, const struct lock_wait *wait)
{
    if (!wait->is_nested) {
        note(context, notes_of(context, wait->thread),
             wait->lock->is_kernel ? NOTE_CONTENTION : NOTE_FUTEX, wait->span,
             (struct label){wait->is_as_lock ? FUTEX_AS_LOCK : FUTEX_OTHER, wait->lock->number, 0});
    }
}

/* A class of the scheduler, whose events name a thread. */
struct sched_class {
    struct surveying *surveying;
    const struct weft_field *tid;
    const struct weft_field *priority; /* these two of a switch */
    const struct weft_field *next_priority;
};

static void note_named_thread(const struct sched_class *sched, const struct weft_event *event,
                              enum note_kind kind)
{
    struct surveying *surveying = sched->surveying;
    const struct weft_thread *thread =
        weft_state_find_thread(surveying->run->state, weft_event_integer(event, sched->tid, -1));
    note(surveying, notes_of(surveying, thread), kind, weft_instant(event->time_ns),
         (struct label){NOTE_IS_PRESENT, 0, 0});
}

static enum weft_status take_migration(void *data, const struct weft_event *event,
                                       struct weft_error **error)
{
    (void)error;
    note_named_thread(data, event, NOTE_MIGRATION);
    return WEFT_OK;
}

static enum weft_status take_switch(void *data, const struct weft_event *event,
                                    struct weft_error **error)
{
    (void)error;
    const struct sched_class *sched = data;
    const struct weft_state *state = sched->surveying->run->state;
    const int64_t fair =
        weft_state_recording(state)->recorder == RECORDER_UNKNOWN ? 0 : FIRST_FAIR_PRIORITY;
    if (UNLIKELY(weft_event_integer(event, sched->priority, fair) < fair) &&
        weft_event_integer(event, sched->next_priority, INT64_MIN) >= fair) {
        note_named_thread(sched, event, NOTE_GIVING_WAY);
    }
    return WEFT_OK;
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct surveying *surveying = context;
    const struct request *request = (const struct request *)run->question;
    surveying->run = run;
    surveying->syscall = weft_run_argument(run, "syscall");
    const struct weft_spans_options options = {
        .size = sizeof options,
        .flags = WEFT_SPANS_OF_PROGRAMS | (surveying->syscall ? WEFT_SPANS_QUIET : 0),
        .context = surveying,
        .on_span = surveying->syscall ? NULL : take_span,
        .on_unmatched = surveying->syscall ? NULL : take_unmatched,
        .on_open = open_span,
        .on_close = close_span,
    };
    weft_run_watch_facts(run,
                         LOCK_WATCH_FACTS | WEFT_FACT_INTERRUPT |
                             (request->follows_paths ? TRACKS_FACTS | WEFT_FACTS_WITH_WAKERS : 0) |
                             (surveying->syscall ? WEFT_FACTS_FILTERED : 0),
                         watch_fact);
    return weft_spans_create(run, &options, &surveying->spans, error);
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    struct surveying *surveying = context;
    const struct request *request = (const struct request *)run->question;
    struct survey *survey = surveying->survey = &request->surveys[run->host->index];
    survey->spill = survey->period_timers.spill = request->spill;
    survey->locks = (struct lock_watch){run, take_lock_wait, .context = surveying};
    surveying->lists_spans = !request->host || request->host == run->host;
    run->has_taken_state = request->follows_paths;
    TRY(request->follows_paths ? weft_tracks_adopt(&survey->tracks, run->state, request->spill,
                                                   weft_call_has_timeout_result, error)
                               : WEFT_OK);
    TRY(weft_sites_open(&survey->sites, run->traces, run->host, error));
    return weft_spans_start(surveying->spans, error);
}

static enum weft_status bind(void *context, struct weft_run *run,
                             const struct weft_class *event_class, struct weft_error **error)
{
    struct surveying *surveying = context;
    if (weft_state_class_is(run->state, event_class, "timer_hrtimer_expire_entry")) {
        return weft_survey_watch_timers(surveying->survey, run, event_class, error);
    }
    const bool is_switch = weft_state_class_is(run->state, event_class, "sched_switch");
    if (!is_switch && !weft_state_class_is(run->state, event_class, "sched_migrate_task")) {
        return weft_lock_watch_bind(&surveying->survey->locks, event_class, error);
    }
    struct sched_class *sched = weft_run_allocate(run, sizeof *sched);
    if (!sched) {
        return weft_fail_memory(error);
    }
    sched->surveying = surveying;
    if (!is_switch) {
        surveying->survey->has_migrations = true;
        TRY(weft_state_find_field(run->state, event_class, "tid", &sched->tid, error));
        return weft_run_watch_class(run, event_class, take_migration, sched, error);
    }
    TRY(weft_state_find_field(run->state, event_class, "prev_tid", &sched->tid, error));
    TRY(weft_state_find_field(run->state, event_class, "prev_prio", &sched->priority, error));
    TRY(weft_state_find_field(run->state, event_class, "next_prio", &sched->next_priority, error));
    return weft_run_watch_class(run, event_class, take_switch, sched, error);
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    struct surveying *surveying = context;
    struct survey *survey = surveying->survey;
    TRY(weft_spans_finish(surveying->spans, error));
    for (size_t i = 0; i < surveying->notes.count; i++) {
        struct notes *notes = surveying->notes.items[i];
        const struct weft_thread *thread = weft_state_thread_at(run->state, i);
        if (notes) {
            const char *process = weft_thread_process_name(thread);
            notes->command = weft_sites_keep(&survey->sites, process ? process : thread->name);
            notes->is_tracer = weft_thread_is_tracer(thread);
            change_nest(surveying, notes, NULL, INT64_MAX);
        }
    }
    TRY(weft_survey_keep_advice(survey, run, error));
    if (surveying->out_of_memory || survey->locks.out_of_memory ||
        weft_sites_have_failed(&survey->sites) || survey->period_timers.packed.failed) {
        return weft_fail_memory(error);
    }
    const bool has_switches = weft_state_recording(run->state)->has_switches;
    return weft_run_advise(run,
                           surveying->syscall ? WEFT_NEED_SYSCALLS | WEFT_NEED_THREADS
                           : has_switches     ? WEFT_NEED_SWITCHES
                                              : 0,
                           error);
}

/* The table is of no use, but presenting turns what could not be paired into warnings. */
static enum weft_status present(void *context, struct weft_run *run, struct weft_table **table,
                                struct weft_error **error)
{
    (void)context;
    (void)run;
    return weft_table_create(&(struct weft_column){"host", WEFT_UNIT_LABEL, 0}, 1, table, error);
}

static void release(void *context)
{
    struct surveying *surveying = context;
    weft_spans_destroy(surveying->spans);
    VECTOR_RELEASE(&surveying->notes);
    VECTOR_RELEASE(&surveying->submodes);
}

static const struct weft_analysis_option known_options[] = {WEFT_SLOW_OPTIONS, {0}};

static struct request make_request(const struct weft_slow_options *options,
                                   struct weft_argument arguments[COUNT_OF(known_options)])
{
    static const struct weft_analysis analysis = {
        .size = sizeof analysis,
        .name = "slow",
        .options = known_options,
        .context_bytes = sizeof(struct surveying),
        .prepare = prepare,
        .start = start,
        .bind = bind,
        .finish = finish,
        .present = present,
        .release = release,
    };
    const struct weft_question given = {NULL, options->arguments, options->argument_count, NULL};
    return (struct request){
        {&analysis, arguments, weft_question_forward(&given, known_options, arguments), NULL},
        .follows_paths = !(options->flags & WEFT_SLOW_ONLY_CHOOSE)};
}

enum weft_status weft_survey_hosts(const struct weft_traces *traces, const struct weft_host *host,
                                   const struct weft_slow_options *options, struct spill *spill,
                                   struct survey *surveys, struct weft_result *result,
                                   struct weft_error **error)
{
    struct weft_argument arguments[COUNT_OF(known_options)];
    struct request request = make_request(options, arguments);
    const struct weft_selection *given = options->selection;
    request.spill = spill;
    request.surveys = surveys;
    request.host = given->host;
    /* A path may lead to any host. */
    const struct weft_selection selection = {sizeof selection, given->window, given->filter, host};
    return weft_analysis_collect(traces, &request.question, 1, &selection, NULL, result, error);
}

enum weft_status weft_survey_conclude(const struct weft_slow_options *options,
                                      struct weft_result *result, struct weft_error **error)
{
    struct weft_argument arguments[COUNT_OF(known_options)];
    const struct request request = make_request(options, arguments);
    struct weft_table *table = NULL;
    TRY(weft_analysis_present(&request.question, result, &table, error));
    weft_table_destroy(table);
    return WEFT_OK;
}
