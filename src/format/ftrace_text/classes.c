/* Joins the forms of all threads into classes, and says what made the trace. */
#include <inttypes.h>

#include "base/limits.h"
#include "format/ftrace_text/recording.h"
#include "format/tracepoint/members.h"

static enum field_kind kind_of(enum notation notation)
{
    switch (notation) {
    case NOTATION_UNSIGNED:
    case NOTATION_DEVICE:
    case NOTATION_IO_PRIORITY:
        return FIELD_UNSIGNED;
    case NOTATION_HEX:
    case NOTATION_POINTER:
        return FIELD_HEX;
    case NOTATION_ARGUMENTS:
    case NOTATION_RAW_ARGUMENTS:
        return FIELD_ARGUMENTS;
    default:
        return weft_notation_is_text(notation) ? FIELD_TEXT : FIELD_SIGNED;
    }
}

/* Learnt forms stay apart, so that one odd line cannot turn a known event's numbers into text. */
static bool join_form(struct text_recording *recording, struct form *form, struct buffer *key)
{
    const struct pattern *pattern = &form->pattern;
    key->length = 0;
    weft_buffer_printf(key, "%s %d", form->label->event, form->is_learnt);
    for (size_t i = 0; i < pattern->value_count; i++) {
        const bool is_ignored = pattern->values[i].notation == NOTATION_IGNORED;
        weft_buffer_printf(key, " %s", is_ignored ? "" : pattern->values[i].name);
    }
    struct interned *entry =
        key->failed ? NULL : weft_intern(&recording->classes, key->bytes, key->length);
    if (entry && !entry->value) {
        entry->value = ARENA_NEW(&recording->classes.arena, struct text_class);
    }
    struct text_class *joined = entry ? entry->value : NULL;
    if (!joined) {
        return false;
    }
    if (!joined->form || form->first_offset_bytes < joined->form->first_offset_bytes) {
        joined->form = form;
    }
    joined->count += form->count;
    for (size_t i = 0; i < pattern->value_count; i++) {
        const uint8_t kind = (uint8_t)kind_of(pattern->values[i].notation);
        joined->kinds[i] = MAXIMUM(joined->kinds[i], kind);
    }
    form->text_class = joined;
    return true;
}

static bool join_forms(struct text_recording *recording)
{
    struct buffer key = {0};
    bool fits = true;
    for (size_t i = 0; i < recording->catalogue_count; i++) {
        const struct catalogue *catalogue = &recording->catalogues[i];
        for (size_t k = 0; fits && k < catalogue->forms.count; k++) {
            struct form *form = catalogue->forms.items[k];
            fits = form->count == 0 || join_form(recording, form, &key);
        }
    }
    weft_buffer_release(&key);
    return fits;
}

/* In the order in which weft_text_fill packs them. */
static void declare_context(unsigned columns, struct members *context)
{
    if (columns & COLUMN_FLAGS) {
        weft_members_add_number(context, "common_flags", (struct number_shape){1, false, false});
        weft_members_add_number(context, "common_preempt_count",
                                (struct number_shape){1, false, false});
    }
    weft_members_add_number(context, "common_pid", (struct number_shape){4, true, false});
    if (columns & COLUMN_TGID) {
        weft_members_add_number(context, "common_tgid", (struct number_shape){4, true, false});
    }
    weft_members_add_text(context, "common_comm", 0);
    if (columns & COLUMN_INSTANCE) {
        weft_members_add_text(context, "instance", 0);
    }
}

static const char *distinct_name(struct arena *arena, const struct pattern *pattern, size_t index)
{
    const char *name = pattern->values[index].name;
    for (size_t i = 0; i < index; i++) {
        if (strcmp(pattern->values[i].name, name) == 0) {
            return weft_arena_printf(arena, "%s__%zu", name, index);
        }
    }
    return weft_arena_text(arena, name);
}

static void declare_payload(const struct text_class *text_class, struct members *payload)
{
    const struct pattern *pattern = &text_class->form->pattern;
    for (size_t i = 0; i < pattern->value_count; i++) {
        const char *name = distinct_name(&payload->schema->arena, pattern, i);
        const enum field_kind kind = text_class->kinds[i];
        const struct number_shape shape = {sizeof(uint64_t), kind == FIELD_SIGNED,
                                           kind == FIELD_HEX};
        if (kind == FIELD_ARGUMENTS) {
            weft_members_add_array(payload, name, shape, CALL_ARGUMENTS, 0);
        } else if (kind != FIELD_TEXT) {
            weft_members_add_number(payload, name, shape);
        } else if (pattern->values[i].notation != NOTATION_IGNORED) {
            weft_members_add_text(payload, name, 0);
        }
    }
}

static enum weft_status declare_class(const struct text_recording *recording,
                                      const struct text_class *text_class,
                                      struct stream_schema *stream, struct weft_error **error)
{
    struct found_trace *found = recording->found;
    struct members context = {.schema = found->schema, .scope = WEFT_SCOPE_SPECIFIC_CONTEXT};
    struct members payload = {.schema = found->schema, .scope = WEFT_SCOPE_PAYLOAD};
    struct event_schema event = {
        .id = text_class->id,
        .name = weft_arena_text(&found->schema->arena, text_class->form->label->event),
        .log_level = -1};
    declare_context(recording->findings.columns, &context);
    TRY(weft_members_finish(&context, found->path, &event.specific_context, error));
    declare_payload(text_class, &payload);
    TRY(weft_members_finish(&payload, found->path, &event.payload, error));
    return event.name && VECTOR_PUSH(&stream->events, event) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status warn(struct found_trace *found, const char *cause,
                             struct weft_error **error)
{
    return cause ? weft_found_warn(found, found->path, cause, error) : weft_fail_memory(error);
}

static enum weft_status warn_of_spelling(struct found_trace *found,
                                         const struct text_class *text_class,
                                         struct weft_error **error)
{
    const struct form *form = text_class->form;
    if (!form->is_learnt || !(form->label->traits & TRAIT_NEEDED)) {
        return WEFT_OK;
    }
    return warn(found,
                weft_arena_printf(&found->arena,
                                  "byte %" PRIu64 ": %s is not spelt as Linux or trace-cmd spell "
                                  "it, and has only the fields that it names (lines like it: "
                                  "%" PRIu64 ")",
                                  form->first_offset_bytes, form->label->event, text_class->count),
                error);
}

static enum weft_status warn_of_whole(const struct text_recording *recording, uint64_t event_count,
                                      struct weft_error **error)
{
    struct found_trace *found = recording->found;
    const struct findings *findings = &recording->findings;
    if (findings->columns & COLUMN_TICKS) {
        TRY(warn(found,
                 "its clock is a counter of unknown rate, so each tick is shown as a nanosecond",
                 error));
    }
    if (findings->lacks_last_newline) {
        TRY(warn(found, "its last line has no end, but is like an earlier one and was taken whole",
                 error));
    }
    if (event_count >= findings->stated_events || findings->damage.count > 0) {
        return WEFT_OK;
    }
    return warn(found,
                weft_arena_printf(&found->arena,
                                  "it holds %" PRIu64 " of the %" PRIu64 " events that its header "
                                  "states; it may have been cut or filtered",
                                  event_count, findings->stated_events),
                error);
}

static bool declare_producer(struct text_recording *recording, bool has_x86_events)
{
    struct found_trace *found = recording->found;
    const struct findings *findings = &recording->findings;
    found->producer.dialect = DIALECT_LINUX;
    found->producer.domain = DOMAIN_KERNEL;
    found->producer.architecture = weft_clues_machine(&findings->clues, has_x86_events);
    found->producer.has_new_states = weft_clues_show_new_states(&findings->clues);
    found->producer.has_undated_events = findings->has_undated_events;
    const struct env_entry entries[] = {
        {"domain", "kernel", 0},
        {"tracer_name", "ftrace", 0},
        {"machine", found->producer.architecture, 0},
        {NEW_STATES_ENV_ENTRY, found->producer.has_new_states ? "yes" : NULL, 0},
    };
    bool fits = true;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        fits &= !entries[i].text || VECTOR_PUSH(&found->schema->env, entries[i]);
    }
    return fits;
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp((*(struct interned *const *)left)->bytes,
                  (*(struct interned *const *)right)->bytes);
}

enum weft_status weft_text_fail_kinds(const struct text_recording *recording,
                                      struct weft_error **error)
{
    return weft_fail_in(error, WEFT_ERROR_LIMIT, recording->found->path,
                        "it has more than the limit of %d kinds of event", LIMIT_FTRACE_TEXT_KINDS);
}

enum weft_status weft_text_declare(struct text_recording *recording, struct weft_error **error)
{
    struct found_trace *found = recording->found;
    if (!join_forms(recording) || !(found->schema = weft_schema_create())) {
        return weft_fail_memory(error);
    }
    if (recording->classes.by_number.count > LIMIT_FTRACE_TEXT_KINDS) {
        return weft_text_fail_kinds(recording, error);
    }
    struct stream_schema *stream = NULL;
    TRY(weft_schema_add_cpu_stream(found->schema, "trace_clock", true, found->path, &stream,
                                   error));
    VECTOR_SORT(&recording->classes.by_number, compare_keys);
    uint64_t event_count = 0;
    bool has_x86_events = false;
    for (size_t i = 0; i < recording->classes.by_number.count; i++) {
        struct text_class *text_class = recording->classes.by_number.items[i]->value;
        text_class->id = (uint32_t)i;
        event_count += text_class->count;
        has_x86_events |= strcmp(text_class->form->label->event, "local_timer_entry") == 0;
        TRY(declare_class(recording, text_class, stream, error));
        TRY(warn_of_spelling(found, text_class, error));
    }
    TRY(warn_of_whole(recording, event_count, error));
    return declare_producer(recording, has_x86_events)
               ? weft_schema_seal(found->schema, found->path, error)
               : weft_fail_memory(error);
}
