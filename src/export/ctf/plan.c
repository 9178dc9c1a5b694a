/* Plans a trace's copy: its environment, clocks and classes. */
#include <string.h>

#include "base/error.h"
#include "base/text.h"
#include "export/ctf/copy.h"
#include "filter/filter.h"
#include "format/ctf/format.h"
#include "kernel/cut_format.h"
#include "trace/group.h"

static bool is_own_entry(const char *name)
{
    return weft_starts_with(name, OWN_ENV_PREFIX);
}

static bool copy_entry(struct trace_copy *copy, struct env_entry entry)
{
    const char *path = weft_arena_printf(&copy->schema->arena, "env.%s", entry.name);
    if (path && weft_redaction_covers(copy->redaction, path, PATTERN_USED)) {
        entry = (struct env_entry){entry.name, entry.text ? "" : NULL, 0};
    }
    return path && VECTOR_PUSH(&copy->schema->env, entry);
}

static bool is_uuid(const char *text)
{
    enum {
        UUID_LENGTH = 36
    };
    for (size_t i = 0; i < UUID_LENGTH; i++) {
        const bool is_dash = i == 8 || i == 13 || i == 18 || i == 23;
        if (!text[i] || !strchr(is_dash ? "-" : "0123456789abcdefABCDEF", text[i])) {
            return false;
        }
    }
    return text[UUID_LENGTH] == '\0';
}

/* A reader tells hosts apart by hostname and clock UUID, and else by folders, which change. */
static bool state_host(struct trace_copy *copy)
{
    const struct weft_host *host = copy->trace->host;
    const char *hostname = weft_schema_env_text(copy->schema, "hostname");
    const struct clock_schema *clock = weft_schema_clock(copy->trace->schema);
    if (hostname && strcmp(hostname, host->name) == 0 && clock && clock->uid &&
        is_uuid(clock->uid)) {
        return true;
    }
    const bool is_hidden = weft_redaction_covers(copy->redaction, "env.hostname", PATTERN_UNUSED) ||
                           weft_redaction_covers(copy->redaction, "env.host", PATTERN_UNUSED);
    const char *name = is_hidden
                           ? weft_arena_printf(&copy->schema->arena, "host-%zu", host->index + 1)
                           : host->name;
    return name && VECTOR_PUSH(&copy->schema->env, (struct env_entry){"weft_host", name, 0});
}

static bool copy_env(struct trace_copy *copy)
{
    const struct weft_trace *trace = copy->trace;
    for (size_t i = 0; i < trace->schema->env.count; i++) {
        const struct env_entry entry = trace->schema->env.items[i];
        if (!is_own_entry(entry.name) && !copy_entry(copy, entry)) {
            return false;
        }
    }
    const struct env_entry rank = {"weft_tie_rank", NULL, (int64_t)trace->index};
    return state_host(copy) &&
           VECTOR_PUSH(&copy->schema->env,
                       (struct env_entry){COPY_ENV_ENTRY, NULL, COPY_VERSION}) &&
           (trace->set->traces.count == 1 || VECTOR_PUSH(&copy->schema->env, rank));
}

static bool state_dialect(struct trace_copy *copy)
{
    const enum dialect dialect = copy->trace->producer->dialect;
    return weft_ctf_producer(copy->schema).dialect == dialect ||
           VECTOR_PUSH(&copy->schema->env,
                       (struct env_entry){DIALECT_ENV_ENTRY, weft_dialect_name(dialect), 0});
}

static bool has_common_clock(const struct weft_traces *traces)
{
    for (size_t i = 0; i < traces->hosts.count; i++) {
        if (traces->hosts.items[i]->map.count > 0) {
            return true;
        }
    }
    return false;
}

/* Corrected times, and the ends of a window, fall between the cycles of a slower clock. */
static bool needs_nanoseconds(const struct trace_copy *copy)
{
    const struct weft_trace *trace = copy->trace;
    const struct weft_window *window = copy->selection->window;
    return trace->host->map.count > 0 || trace->set->shift_ns != 0 || trace->shift_ns != 0 ||
           trace->kept.begin_ns != INT64_MIN || (window && !weft_window_is_whole(*window));
}

static const struct clock_schema *copy_clock(struct trace_copy *copy,
                                             const struct stream_class_copy *stream_class,
                                             const struct clock_schema *original)
{
    struct schema *schema = copy->schema;
    for (size_t i = 0; i < schema->clocks.count; i++) {
        if (schema->clocks.items[i]->name == original->name) {
            return schema->clocks.items[i];
        }
    }
    struct clock_schema *clock = weft_arena_copy(&schema->arena, original, sizeof *original);
    if (!clock || !VECTOR_PUSH(&schema->clocks, clock)) {
        return NULL;
    }
    if (stream_class->counts_ns) {
        const int64_t rest_ns = stream_class->origin_ns % NS_PER_SECOND;
        clock->precision_cycles = clock->frequency == NS_PER_SECOND ? clock->precision_cycles : 0;
        clock->frequency = NS_PER_SECOND;
        clock->offset_seconds = stream_class->origin_ns / NS_PER_SECOND - (rest_ns < 0);
        clock->offset_cycles = (uint64_t)(rest_ns < 0 ? rest_ns + NS_PER_SECOND : rest_ns);
    }
    /* Other readers merge only clocks that claim one origin. */
    clock->from_unix_epoch |= has_common_clock(copy->trace->set);
    if (copy->ctf_version == 1 && clock->uid && !is_uuid(clock->uid)) {
        clock->uid = NULL;
    }
    return clock;
}

static bool add_stream_class(struct trace_copy *copy, struct stream_class_copy *stream_class,
                             uint64_t id, const struct stream_class *timed_like)
{
    struct stream_schema *schema = ARENA_NEW(&copy->schema->arena, struct stream_schema);
    if (!schema || !VECTOR_PUSH(&copy->schema->streams, schema)) {
        return false;
    }
    schema->id = id;
    stream_class->schema = schema;
    if (!timed_like->schema->clock) {
        return true;
    }
    const struct stream sample = {.trace = copy->trace, .stream_class = timed_like};
    const int64_t origin_ns = weft_stream_time_ns(&sample, 0);
    stream_class->counts_ns = needs_nanoseconds(copy);
    stream_class->origin_ns = origin_ns == WEFT_TIME_UNKNOWN ? 0 : origin_ns;
    schema->clock = copy_clock(copy, stream_class, timed_like->schema->clock);
    return schema->clock;
}

static struct weft_type *type_of(struct copied_type *copied)
{
    return copied ? &copied->type : NULL;
}

static bool is_changed(const struct copied_type *copied)
{
    return copied && copied->is_changed;
}

static enum weft_status copy_class(struct trace_copy *copy, struct stream_class_copy *stream_class,
                                   const struct weft_class *original, struct weft_error **error)
{
    if (weft_filter_verdict(copy->selection->filter, original->index) == FILTER_NEVER ||
        (copy->cut.events.count > 0 && weft_is_cut_class(original))) {
        return WEFT_OK;
    }
    struct class_copy *copied = &copy->classes[original->index - copy->trace->first_class_index];
    struct event_schema event = *original->schema;
    TRY(weft_copy_scope(copy, stream_class, WEFT_SCOPE_SPECIFIC_CONTEXT, event.specific_context,
                        &copied->specific_context, error));
    TRY(weft_copy_scope(copy, stream_class, WEFT_SCOPE_PAYLOAD, event.payload, &copied->payload,
                        error));
    copied->is_kept = true;
    copied->is_verbatim = !original->stream_class->body_has_header &&
                          !is_changed(stream_class->common_context) &&
                          !is_changed(copied->specific_context) && !is_changed(copied->payload);
    event.name = copy->ctf_version == 1 ? original->name : event.name;
    event.specific_context = type_of(copied->specific_context);
    event.payload = type_of(copied->payload);
    return VECTOR_PUSH(&stream_class->schema->events, event) ? WEFT_OK : weft_fail_memory(error);
}

static unsigned roles_in(const struct weft_type *type)
{
    unsigned roles = type ? type->roles : 0;
    for (uint32_t i = 0; type && i < type->child_count; i++) {
        roles |= roles_in(type->children[i].type);
    }
    return roles;
}

static enum weft_status copy_stream_class(struct trace_copy *copy, struct stream_class_copy *copied,
                                          const struct stream_class *original,
                                          struct weft_error **error)
{
    const struct stream_schema *schema = original->schema;
    if (!add_stream_class(copy, copied, schema->id, original)) {
        return weft_fail_memory(error);
    }
    /* What salvage skipped becomes a gap in the numbers. */
    unsigned roles = roles_in(schema->packet_context);
    /* Other formats than CTF state these without having fields for them. */
    for (size_t i = 0; i < copy->trace->streams.count; i++) {
        const struct stream *stream = &copy->trace->streams.items[i];
        roles |= stream->stream_class == original && stream->packets.count > 0
                     ? stream->packets.items->roles
                     : 0;
    }
    copied->has_discards = roles & ROLE_DISCARDED_EVENTS;
    copied->has_numbers =
        (roles & ROLE_PACKET_NUMBER) || (copy->trace->set->options.flags & WEFT_TRACES_SALVAGE);
    TRY(weft_copy_scope(copy, copied, WEFT_SCOPE_PACKET_CONTEXT, schema->packet_context,
                        &copied->packet_context, error));
    TRY(weft_copy_scope(copy, copied, WEFT_SCOPE_COMMON_CONTEXT, schema->common_context,
                        &copied->common_context, error));
    copied->schema->common_context = type_of(copied->common_context);
    for (size_t i = 0; i < original->class_count; i++) {
        TRY(copy_class(copy, copied, &original->classes[i], error));
    }
    return weft_copy_frame_stream_class(copy, copied) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status add_state_class(struct trace_copy *copy, struct weft_error **error)
{
    const struct decoder *decoder = &copy->trace->decoder;
    const struct stream_class *last = &decoder->stream_classes[decoder->stream_class_count - 1];
    const struct stream_class *timed = decoder->stream_classes;
    while (timed < last && !timed->schema->clock) {
        timed++;
    }
    struct stream_class_copy *added = &copy->stream_classes[decoder->stream_class_count];
    if (!add_stream_class(copy, added, last->schema->id + 1, timed)) {
        return weft_fail_memory(error);
    }
    TRY(weft_copy_declare_state(copy, added, error));
    return weft_copy_frame_stream_class(copy, added) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_copy_plan(struct trace_copy *copy, struct weft_error **error)
{
    const struct decoder *decoder = &copy->trace->decoder;
    copy->schema = weft_schema_create();
    if (!copy->schema) {
        return weft_fail_memory(error);
    }
    struct arena *arena = &copy->schema->arena;
    copy->stream_classes =
        weft_arena_array(arena, decoder->stream_class_count + 1, sizeof *copy->stream_classes);
    copy->classes = weft_arena_array(arena, copy->trace->class_count, sizeof *copy->classes);
    if (!copy->stream_classes || !copy->classes || !copy_env(copy)) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < decoder->stream_class_count; i++) {
        TRY(copy_stream_class(copy, &copy->stream_classes[i], &decoder->stream_classes[i], error));
    }
    TRY(weft_copy_state_origin(copy, error));
    TRY(copy->cut.events.count > 0 ? add_state_class(copy, error) : WEFT_OK);
    return state_dialect(copy) && weft_copy_frame_trace(copy) ? WEFT_OK : weft_fail_memory(error);
}

static void release_carried(struct carried_fields *carried)
{
    VECTOR_RELEASE(&carried->types);
    weft_map_release(&carried->locations);
}

void weft_copy_release(struct trace_copy *copy)
{
    for (size_t i = 0; copy->stream_classes && i < copy->trace->decoder.stream_class_count; i++) {
        release_carried(&copy->stream_classes[i].carried);
    }
    release_carried(&copy->carried);
    weft_schema_destroy(copy->schema);
    weft_state_cut_release(&copy->cut);
}
