#include "export/ctf/cut_start.h"

#include "base/error.h"
#include "kernel/machine.h"

static void dump_request(const struct weft_state *state, const struct request *request,
                         cut_taker *take, void *context)
{
    const struct weft_thread *issuer = request->issuer.thread;
    const bool holds_tid = issuer && weft_state_find_thread(state, issuer->tid) == issuer;
    take(context,
         CUT_RECORD(CUT_REQUEST, state->now_ns, CUT_NUMBER(request->device),
                    CUT_NUMBER((int64_t)request->sector), CUT_NUMBER(request->kind),
                    CUT_NUMBER(request->sectors), CUT_NUMBER(request->has_failed),
                    CUT_NUMBER(weft_cut_age(state->now_ns, request->issued_ns)),
                    CUT_NUMBER(request->issuer.cpu), CUT_NUMBER(holds_tid ? issuer->tid : -1)));
}

static void dump(struct cut_start *start, cut_taker *take, void *context)
{
    const struct weft_state *state = start->history->state;
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        const struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        for (int vector = 0; vector < SOFTIRQ_COUNT; vector++) {
            const int64_t age = weft_cut_age(state->now_ns, cpu->raised_ns[vector]);
            if (age >= 0) {
                take(context, CUT_RECORD(CUT_RAISE, state->now_ns, CUT_NUMBER(cpu->activity.cpu),
                                         CUT_NUMBER(vector), CUT_NUMBER(age)));
            }
        }
    }
    const struct map *queues = &state->requests.queue_by_place;
    for (size_t i = 0; i < queues->capacity; i++) {
        for (const struct queued_request *held = queues->entries[i].value; held;
             held = held->next) {
            dump_request(state, &held->request, take, context);
        }
    }
    weft_files_dump(&start->files, take, context);
}

static void encode(void *bytes, const struct cut_record *record)
{
    const struct cut_class *cut_class = weft_cut_class(record->class_index);
    weft_buffer_append(bytes, &(uint8_t){(uint8_t)record->class_index}, 1);
    for (size_t i = 0; i < cut_class->field_count; i++) {
        const struct cut_value *value = &record->values[i];
        const char *text = value->text ? value->text : "";
        if (cut_class->fields[i].is_text) {
            weft_buffer_append(bytes, text, strlen(text) + 1);
        } else {
            weft_buffer_append(bytes, &value->integer, sizeof value->integer);
        }
    }
}

/* False at the end of the bytes. */
static bool decode(const char **next, const char *end, struct cut_record *record)
{
    if (*next == end || (uint8_t) * *next >= CUT_CLASS_COUNT) {
        return false;
    }
    record->class_index = (enum cut_class_index)(uint8_t) * (*next)++;
    const struct cut_class *cut_class = weft_cut_class(record->class_index);
    for (size_t i = 0; i < cut_class->field_count; i++) {
        const size_t left = (size_t)(end - *next);
        const size_t length =
            cut_class->fields[i].is_text ? strnlen(*next, left) + 1 : sizeof(int64_t);
        if (length > left) {
            return false;
        }
        record->values[i].text = *next;
        if (!cut_class->fields[i].is_text) {
            memcpy(&record->values[i].integer, *next, length);
        }
        *next += length;
    }
    return true;
}

static void save(void *start, struct buffer *bytes)
{
    dump(start, encode, bytes);
    bytes->failed |= ((struct cut_start *)start)->files.descriptors.out_of_memory;
}

/* In place of whatever the snapshot had of them. */
static enum weft_status load(void *context, const struct buffer *bytes, struct weft_error **error)
{
    struct cut_start *start = context;
    struct weft_state *state = start->history->state;
    if (!bytes) {
        return weft_cut_read_beginning(state, weft_files_resume, &start->files, error);
    }
    const struct requests named = {.disks = state->requests.disks};
    state->requests.disks = (struct requests){0}.disks;
    weft_requests_release(&state->requests);
    state->requests = named;
    for (size_t i = 0; i < state->cpu_numbers.count; i++) {
        struct cpu *cpu = weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        for (int vector = 0; vector < SOFTIRQ_COUNT; vector++) {
            cpu->raised_ns[vector] = WEFT_TIME_UNKNOWN;
        }
    }
    const char *next = bytes->bytes;
    struct cut_record record = {.time_ns = state->now_ns};
    while (decode(&next, bytes->bytes + bytes->length, &record)) {
        weft_state_resume_record(state, &record);
        weft_files_resume(&start->files, &record);
    }
    return WEFT_OK;
}

static enum weft_status feed(void *context, const struct merge *merge, struct event_run run,
                             struct weft_error **error)
{
    (void)merge;
    struct cut_start *start = context;
    struct weft_state *state = start->history->state;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = start->event = run.events[i];
        weft_event_run_prefetch(run, i);
        weft_state_advance_inline(state, event->time_ns);
        TRY(start->is_dump[event->class_index] ? weft_files_take_dump(&start->files, event, error)
                                               : WEFT_OK);
        weft_state_apply_inline(state, event);
    }
    start->event = NULL;
    return WEFT_OK;
}

static void take_fact(void *context, const struct weft_fact *fact)
{
    struct cut_start *start = context;
    if (start->event) {
        (void)weft_files_take_fact(&start->files, fact, start->event);
    }
}

static enum weft_status bind_classes(struct cut_start *start, bool *wanted_classes,
                                     struct weft_error **error)
{
    struct weft_state *state = start->history->state;
    for (size_t i = state->first_class; i < state->first_class + state->class_count; i++) {
        const struct weft_class *event_class = &state->traces->classes[i];
        if (event_class->trace->host == state->host) {
            TRY(weft_files_bind(&start->files, event_class, &start->is_dump[i], error));
            wanted_classes[i] = start->is_dump[i];
        }
    }
    return weft_state_subscribe(state, FACTS_OF_FILES, take_fact, start, error);
}

enum weft_status weft_cut_start_reach(struct cut_start *start, struct history *history,
                                      int64_t time_ns, cut_taker *take, void *context,
                                      struct weft_error **error)
{
    struct weft_state *state = history->state;
    *start = (struct cut_start){history, .files = {state, .descriptors.state = state}};
    start->is_dump =
        weft_arena_array(&start->files.arena, state->traces->class_count, sizeof(bool));
    bool *wanted_classes =
        weft_arena_array(&start->files.arena, state->traces->class_count, sizeof(bool));
    TRY(start->is_dump && wanted_classes ? bind_classes(start, wanted_classes, error)
                                         : weft_fail_memory(error));
    weft_state_follow(state, TOPIC_RAISES | TOPIC_CAUSES);
    const struct annex_keeper keeper = {"start of a cut", save, load, start, NULL};
    const struct replay approach = {{time_ns, time_ns},
                                    .keeper = &keeper,
                                    .reading.wanted_classes = wanted_classes,
                                    .feed = feed,
                                    .context = start};
    TRY(weft_host_history_replay(history, &approach, error));
    weft_state_advance(state, time_ns);
    dump(start, take, context);
    return start->files.descriptors.out_of_memory ? weft_fail_memory(error)
                                                  : weft_state_check(state, error);
}

void weft_cut_start_release(struct cut_start *start)
{
    weft_files_release(&start->files);
}
