#include "analysis/fact_rows.h"

#include <stdio.h>

#include <weft/spans.h>
#include <weft/sync.h>

#include "base/error.h"
#include "base/options.h"
#include "engine/analysis/run.h"
#include "kernel/cgroups.h"
#include "trace/set.h"

#define TEXT(name)                                                                                 \
    {                                                                                              \
        name, WEFT_UNIT_LABEL, true                                                                \
    }
#define NUMBER(name, unit)                                                                         \
    {                                                                                              \
        name, WEFT_UNIT_##unit, false                                                              \
    }

static const struct fact_column common_columns[] = {
    NUMBER("begin_ns", INSTANT),
    NUMBER("end_ns", INSTANT),
    NUMBER("duration_ns", DURATION),
    TEXT("host"),
    NUMBER("cpu", LABEL),
    NUMBER("pid", THREAD),
    NUMBER("tid", THREAD),
    TEXT("thread"),
};

enum {
    DURATION_CELL = 2,
    OWN_CELLS = COUNT_OF(common_columns),
    DEVICE_MINOR_BITS = 20,
};

static const struct {
    const char *name;
    unsigned kind;
    uint32_t needs;
    struct fact_column columns[FACT_COLUMN_LIMIT - OWN_CELLS];
} lists[LIST_COUNT] = {
    [LIST_RUNS] = {"runs", WEFT_FACT_RUN, WEFT_NEED_SWITCHES, {{0}}},
    [LIST_MODES] = {"modes",
                    WEFT_FACT_MODE,
                    WEFT_NEED_SWITCHES | WEFT_NEED_MODES,
                    {TEXT("mode"), TEXT("submode")}},
    [LIST_FREQUENCIES] = {"frequencies", WEFT_FACT_FREQUENCY, 0, {NUMBER("frequency", COUNT)}},
    [LIST_IDLE_STATES] = {"idle_states", WEFT_FACT_IDLE_STATE, 0, {NUMBER("idle_state", COUNT)}},
    [LIST_WAITS] = {"waits",
                    WEFT_FACT_WAIT,
                    WEFT_NEED_SWITCHES | WEFT_NEED_WAITS,
                    {TEXT("status"), TEXT("syscall"), NUMBER("uninterruptible", COUNT),
                     TEXT("waker"), NUMBER("waker_tid", THREAD), TEXT("waker_name")}},
    [LIST_SAMPLES] = {"samples",
                      WEFT_FACT_SAMPLE,
                      0,
                      {TEXT("mode"), NUMBER("period_ns", DURATION)}},
    [LIST_SYSCALLS] = {"syscalls",
                       WEFT_FACT_SYSCALL,
                       WEFT_NEED_SYSCALLS,
                       {TEXT("syscall"), NUMBER("ret", COUNT)}},
    [LIST_INTERRUPTS] = {"interrupts",
                         WEFT_FACT_INTERRUPT,
                         WEFT_NEED_IRQS | WEFT_NEED_SOFTIRQS,
                         {TEXT("mode"), TEXT("name"), NUMBER("number", COUNT)}},
    [LIST_DISK_REQUESTS] = {"disk_requests",
                            WEFT_FACT_DISK,
                            0,
                            {TEXT("device"), TEXT("disk"), TEXT("direction"),
                             NUMBER("sector", COUNT), NUMBER("size_bytes", BYTES),
                             NUMBER("failed", COUNT)}},
    [LIST_PACKETS] = {"packets",
                      WEFT_FACT_PACKET,
                      0,
                      {TEXT("receiver"), NUMBER("receiver_cpu", COUNT)}},
    [LIST_SPANS] = {"spans",
                    0,
                    0,
                    {TEXT("span"), NUMBER("key", COUNT), TEXT("key_text"),
                     NUMBER("self_ns", DURATION), NUMBER("depth", COUNT), TEXT("parent")}},
};

const char *weft_fact_list_name(size_t list)
{
    return lists[list].name;
}

size_t weft_fact_list_columns(size_t list, struct fact_column columns[FACT_COLUMN_LIMIT])
{
    memcpy(columns, common_columns, sizeof common_columns);
    size_t count = OWN_CELLS;
    for (const struct fact_column *own = lists[list].columns; own->name; own++) {
        columns[count++] = *own;
    }
    return count;
}

struct listing {
    struct weft_question question; /* first, so that a run finds the rest */
    const struct fact_request *request;
    struct weft_sync *matches;
    VECTOR(struct weft_message) messages; /* by sender, time and CPU */
    bool has_one_clock;
};

struct lister {
    struct weft_run *run;
    const struct listing *listing;
    struct weft_spans *spans;
};

static struct weft_cell number_cell(int64_t number, int64_t unknown)
{
    return number == unknown ? (struct weft_cell){0} : weft_cell_signed(number);
}

static const struct weft_thread *final_of(const struct lister *lister,
                                          const struct weft_thread *thread)
{
    return thread ? weft_state_final_thread(lister->run->state, thread) : NULL;
}

static void put_common(const struct lister *lister, const struct weft_activity *activity,
                       struct weft_window span, struct weft_cell *cell)
{
    const struct weft_thread *thread = final_of(lister, activity->thread);
    int64_t duration_ns = 0;
    const bool is_whole = span.begin_ns != WEFT_TIME_UNKNOWN && span.end_ns != WEFT_TIME_UNKNOWN &&
                          !__builtin_sub_overflow(span.end_ns, span.begin_ns, &duration_ns);
    *cell++ = weft_cell_time(span.begin_ns);
    *cell++ = weft_cell_time(span.end_ns);
    *cell++ = is_whole ? weft_cell_signed(duration_ns) : (struct weft_cell){0};
    *cell++ = weft_cell_text(lister->run->host->name);
    *cell++ = number_cell(activity->cpu, -1);
    *cell++ = number_cell(thread ? thread->pid : -1, -1);
    *cell++ = number_cell(thread ? thread->tid : -1, -1);
    *cell = weft_cell_text(thread ? thread->name : NULL);
}

static void put_wait(const struct lister *lister, const struct weft_fact *wait,
                     struct weft_cell *cell)
{
    static const char *const wakers[] = {NULL, "thread", "timer", "disk", "network", "interrupt"};
    const struct weft_submode *submode = wait->activity.submode;
    const struct weft_cause *cause = wait->cause ? wait->cause : &(struct weft_cause){0};
    const struct weft_thread *waker =
        cause->kind == WEFT_CAUSE_THREAD ? final_of(lister, cause->thread) : NULL;
    const char *interrupt = cause->interrupt ? weft_submode_name(cause->interrupt) : NULL;
    *cell++ = weft_cell_text(weft_thread_status_name(wait->status));
    *cell++ = weft_cell_text(
        weft_submode_mode(submode) == WEFT_MODE_SYSCALL ? weft_submode_name(submode) : NULL);
    *cell++ = weft_cell_signed((wait->flags & WEFT_FACT_IS_UNINTERRUPTIBLE) != 0);
    *cell++ = weft_cell_text(wakers[cause->kind]);
    *cell++ = number_cell(waker ? waker->tid : -1, -1);
    *cell = weft_cell_text(waker ? waker->name : interrupt);
}

static void put_request(const struct lister *lister, const struct weft_fact *request,
                        char device[WEFT_QUANTITY_BYTES], struct weft_cell *cell)
{
    const uint32_t number = (uint32_t)request->cause->device;
    (void)snprintf(device, WEFT_QUANTITY_BYTES, "%u:%u", number >> DEVICE_MINOR_BITS,
                   number & ((1U << DEVICE_MINOR_BITS) - 1));
    *cell++ = weft_cell_text(device);
    *cell++ = weft_cell_text(weft_state_disk_name(lister->run->state, number));
    *cell++ = weft_cell_text(weft_request_kind_name(request->status));
    *cell++ = number_cell((int64_t)request->cause->sector, -1);
    *cell++ = number_cell(request->value, WEFT_NO_NUMBER);
    *cell = weft_cell_signed((request->flags & WEFT_FACT_HAS_FAILED) != 0);
}

static int compare_sends(const void *left, const void *right)
{
    const struct weft_message *a = left;
    const struct weft_message *b = right;
    if (a->sender != b->sender) {
        return COMPARE(a->sender, b->sender);
    }
    return a->send_ns != b->send_ns ? COMPARE(a->send_ns, b->send_ns)
                                    : COMPARE(a->send_cpu, b->send_cpu);
}

static void put_packet(const struct lister *lister, const struct weft_fact *packet,
                       struct weft_cell *cells)
{
    const struct listing *listing = lister->listing;
    size_t sender = 0;
    const bool has_sent = listing->messages.count > 0 &&
                          weft_sync_find_host(listing->matches, lister->run->host->name, &sender);
    const struct weft_message send = {packet->begin_ns, .sender = (uint32_t)sender,
                                      .send_cpu = packet->activity.cpu};
    const struct weft_message *found =
        has_sent ? bsearch(&send, listing->messages.items, listing->messages.count, sizeof send,
                           compare_sends)
                 : NULL;
    /* An interrupt sends for no thread. */
    struct weft_activity activity = packet->activity;
    activity.thread = packet->cause->kind == WEFT_CAUSE_THREAD ? activity.thread : NULL;
    put_common(
        lister, &activity,
        (struct weft_window){packet->begin_ns, found ? found->receive_ns : WEFT_TIME_UNKNOWN},
        cells);
    if (found) {
        cells[OWN_CELLS] = weft_cell_text(weft_sync_host_name(listing->matches, found->receiver));
        cells[OWN_CELLS + 1] = number_cell(found->receive_cpu, -1);
        if (found->receiver != found->sender && !listing->has_one_clock) {
            cells[DURATION_CELL] = (struct weft_cell){0};
        }
    }
}

/* Time is clipped to the window. Anything else belongs to the window in which it ends. */
static bool select_fact(const struct lister *lister, size_t list, const struct weft_fact *fact,
                        struct weft_window *span)
{
    const struct weft_run *run = lister->run;
    *span = (struct weft_window){fact->begin_ns, fact->end_ns};
    const int64_t last_ns = fact->end_ns != WEFT_TIME_UNKNOWN ? fact->end_ns : fact->begin_ns;
    if (list >= LIST_SYSCALLS && list <= LIST_DISK_REQUESTS) {
        return weft_run_covers(run, last_ns) &&
               !(fact->flags & (WEFT_FACT_IS_UNSELECTED | WEFT_FACT_IS_CUT));
    }
    if (list <= LIST_WAITS) {
        span->begin_ns = MAXIMUM(span->begin_ns, weft_state_recording(run->state)->span.begin_ns);
        *span = weft_run_clip(run, *span);
        if (span->begin_ns >= span->end_ns || (list == LIST_IDLE_STATES && fact->value == -1)) {
            return false;
        }
    }
    const struct weft_activity activity = {
        fact->activity.cpu, final_of(lister, fact->activity.thread), fact->activity.submode};
    return !run->filter ||
           weft_run_filter_keeps_time(
               run, &activity, weft_state_cgroup_at(run->state, activity.thread, span->begin_ns));
}

static enum weft_status list_fact(const struct lister *lister, const struct weft_fact *fact,
                                  struct weft_error **error)
{
    size_t list = 0;
    while (lists[list].kind != fact->kind) {
        list++;
    }
    struct weft_window span;
    if (!select_fact(lister, list, fact, &span)) {
        return WEFT_OK;
    }
    struct weft_cell cells[FACT_COLUMN_LIMIT] = {0};
    struct weft_cell *own = &cells[OWN_CELLS];
    char device[WEFT_QUANTITY_BYTES];
    const struct weft_submode *submode = fact->activity.submode;
    put_common(lister, &fact->activity, span, cells);
    if (list == LIST_WAITS) {
        put_wait(lister, fact, own);
    } else if (list == LIST_DISK_REQUESTS) {
        put_request(lister, fact, device, own);
    } else if (list == LIST_PACKETS) {
        put_packet(lister, fact, cells);
    } else if (list == LIST_FREQUENCIES || list == LIST_IDLE_STATES) {
        own[0] = number_cell(fact->value, WEFT_NO_NUMBER);
    } else if (list == LIST_SYSCALLS || list == LIST_SAMPLES) {
        own[0] = weft_cell_text(list == LIST_SYSCALLS ? weft_submode_name(submode)
                                                      : weft_mode_name(submode->mode));
        own[1] = number_cell(fact->value, WEFT_NO_NUMBER);
    } else {
        own[0] = weft_cell_text(weft_mode_name(weft_submode_mode(submode)));
        own[1] = weft_cell_text(weft_submode_name(submode));
        own[2] = number_cell(submode->number, -1);
    }
    const struct fact_request *request = lister->listing->request;
    return request->take(request->context, list, cells, error);
}

static enum weft_status take_facts(void *context, const struct weft_fact *facts, size_t count,
                                   struct weft_error **error)
{
    for (size_t i = 0; i < count; i++) {
        TRY(list_fact(context, &facts[i], error));
    }
    return WEFT_OK;
}

static enum weft_status take_span(void *context, const struct weft_span *span,
                                  struct weft_error **error)
{
    const struct lister *lister = context;
    struct weft_cell cells[FACT_COLUMN_LIMIT] = {0};
    struct weft_cell *cell = &cells[OWN_CELLS];
    put_common(lister, &span->activity, (struct weft_window){span->begin_ns, span->end_ns}, cells);
    const bool is_numbered = span->key.kind != WEFT_CELL_NULL && span->key.kind != WEFT_CELL_TEXT;
    *cell++ = weft_cell_text(span->name);
    *cell++ = is_numbered ? weft_cell_signed(span->key.integer) : (struct weft_cell){0};
    *cell++ = weft_cell_text(span->key.kind == WEFT_CELL_TEXT ? span->key.text : NULL);
    *cell++ = weft_cell_signed(span->self_ns);
    *cell++ = weft_cell_signed(span->depth);
    *cell = weft_cell_text(span->parent ? span->parent->name : NULL);
    const struct fact_request *request = lister->listing->request;
    return request->take(request->context, LIST_SPANS, cells, error);
}

static enum weft_status prepare(void *context, struct weft_run *run, struct weft_error **error)
{
    struct lister *lister = context;
    *lister = (struct lister){run, (const struct listing *)run->question, NULL};
    const unsigned wanted = lister->listing->request->lists;
    unsigned kinds = 0;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        kinds |= wanted >> list & 1 ? lists[list].kind : 0;
    }
    if (kinds != 0) {
        weft_run_use_facts(run,
                           kinds | WEFT_FACTS_FILTERED |
                               (kinds & WEFT_FACT_WAIT ? WEFT_FACTS_WITH_WAKERS : 0),
                           take_facts);
    }
    run->starts_with_hindsight = run->has_hooks = true;
    const struct weft_spans_options options = {sizeof options, WEFT_SPANS_OF_PROGRAMS, lister,
                                               .on_span = take_span};
    return wanted >> LIST_SPANS & 1 ? weft_spans_create(run, &options, &lister->spans, error)
                                    : WEFT_OK;
}

static enum weft_status start(void *context, struct weft_run *run, struct weft_error **error)
{
    (void)run;
    const struct lister *lister = context;
    return lister->spans ? weft_spans_start(lister->spans, error) : WEFT_OK;
}

static enum weft_status finish(void *context, struct weft_run *run, struct weft_error **error)
{
    const struct lister *lister = context;
    uint32_t needs = 0;
    for (size_t list = 0; list < LIST_COUNT; list++) {
        needs |= lister->listing->request->lists >> list & 1 ? lists[list].needs : 0;
    }
    TRY(lister->spans ? weft_spans_finish(lister->spans, error) : WEFT_OK);
    return weft_run_advise(run, needs, error);
}

static void release(void *context)
{
    weft_spans_destroy(((struct lister *)context)->spans);
}

static enum weft_status keep_message(void *context, const struct weft_message *message,
                                     struct weft_error **error)
{
    return VECTOR_PUSH(&((struct listing *)context)->messages, *message) ? WEFT_OK
                                                                         : weft_fail_memory(error);
}

static enum weft_status match_packets(struct listing *listing, struct weft_error **error)
{
    const struct weft_traces *traces = listing->request->traces;
    const struct weft_sync_options options = {.size = sizeof options,
                                              .flags = WEFT_SYNC_MATCH_ONLY | WEFT_SYNC_LOOPBACK};
    TRY(weft_sync_run(traces, &options, &listing->matches, error));
    TRY(weft_sync_visit_messages(listing->matches, keep_message, listing, error));
    VECTOR_SORT(&listing->messages, compare_sends);
    for (size_t i = 0; i < traces->hosts.count; i++) {
        listing->has_one_clock |= traces->hosts.items[i]->map.count > 0;
    }
    return WEFT_OK;
}

enum weft_status weft_fact_rows_list(const struct fact_request *request, struct weft_result *result,
                                     struct weft_error **error)
{
    static const struct weft_analysis analysis = {.size = sizeof analysis,
                                                  .name = "facts",
                                                  .context_bytes = sizeof(struct lister),
                                                  .prepare = prepare,
                                                  .start = start,
                                                  .finish = finish,
                                                  .release = release};
    struct weft_selection chosen;
    TRY(weft_options_copy(&chosen, sizeof chosen, request->selection, error));
    struct weft_selection piece = chosen;
    piece.size = sizeof piece;
    struct listing listing = {{.analysis = &analysis}, .request = request};
    enum weft_status status =
        request->lists >> LIST_PACKETS & 1 ? match_packets(&listing, error) : WEFT_OK;
    for (size_t i = 0; status == WEFT_OK && i < request->traces->hosts.count; i++) {
        piece.host = request->traces->hosts.items[i];
        if (!chosen.host || chosen.host == piece.host) {
            status = weft_analysis_collect(request->traces, &listing.question, 1, &piece, NULL,
                                           result, error);
        }
    }
    VECTOR_RELEASE(&listing.messages);
    weft_sync_destroy(listing.matches);
    return status;
}
