#include "format/ftrace_text/format.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "format/ftrace_text/graph.h"
#include "format/ftrace_text/names.h"
#include "format/ftrace_text/recording.h"
#include "format/ftrace_text/unwrap.h"

enum {
    /* In a folder, a file with more above its trace is a document that quotes one. */
    MOST_LINES_ABOVE = 32
};

/* What the start of a text shows. */
struct opening {
    bool has_begun;
    size_t start_bytes;
    uint64_t lines_above;
    bool is_headed;
    bool is_by_trace_cmd;
    bool is_call_graph;
    bool is_drawn;
    size_t event_count;
    size_t other_count;
};

/* A first line that was cut belongs to the trace, and is its first damage. */
static void follow_line(struct opening *opening, struct text_span line, size_t next_bytes,
                        bool *is_after_remnant)
{
    struct line_head head;
    bool is_event = false;
    const bool is_drawn = weft_graph_has_line(line, &is_event);
    opening->is_drawn |= is_event;
    is_event = is_event || weft_line_read_head(line, &head);
    const enum remark_kind kind = is_event   ? REMARK_NONE
                                  : is_drawn ? REMARK_BLANK
                                             : weft_line_read_remark(line).kind;
    const bool is_frame = weft_after(line.begin + strspn(line.begin, " \t"), "=> ");
    const bool is_other = !is_event && kind == REMARK_NONE && !is_frame;
    opening->has_begun |= is_event || kind >= REMARK_HEADER;
    if (opening->has_begun || (!*is_after_remnant && is_other && weft_holds_columns(line))) {
        *is_after_remnant = !opening->has_begun;
        opening->event_count += is_event;
        opening->other_count += is_other && opening->has_begun;
    } else {
        opening->lines_above += 1 + *is_after_remnant;
        opening->start_bytes = next_bytes;
        *is_after_remnant = false;
    }
    if (kind == REMARK_HEADER && opening->event_count == 0) {
        opening->is_headed = true;
        opening->is_by_trace_cmd = line.begin[0] != '#';
        opening->is_call_graph = weft_after(line.begin, "# tracer: function_graph");
    }
}

static bool read_opening(struct buffer *sample, uint64_t most_lines_above, struct opening *opening)
{
    char *end = weft_buffer_reserve(sample, READ_SLACK_BYTES);
    if (!end) {
        return false;
    }
    memset(end, '\n', READ_SLACK_BYTES);
    const char *next = sample->bytes + (memcmp(sample->bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    *opening = (struct opening){.start_bytes = (size_t)(next - sample->bytes)};
    for (bool is_after_remnant = false; next < end && opening->lines_above <= most_lines_above;) {
        const char *newline = weft_names_find_newline((struct text_span){next, end});
        follow_line(opening, weft_line_until(next, newline), (size_t)(newline + 1 - sample->bytes),
                    &is_after_remnant);
        next = newline + 1;
    }
    return true;
}

/* Damage to the wrapping is for `describe` to report. */
static enum weft_status look_at(struct input_file *file, uint64_t most_lines_above,
                                struct opening *opening, bool *is_wrapped,
                                struct weft_error **error)
{
    struct unwrapping unwrapping = {.file = file, .descriptor = -1};
    struct weft_error *failure = NULL;
    enum weft_status status = weft_text_unwrap(&unwrapping, &failure);
    status = status == WEFT_OK || weft_is_damage(status) ? WEFT_OK : weft_fail_like(error, failure);
    if (status == WEFT_OK && !read_opening(&unwrapping.sample, most_lines_above, opening)) {
        status = weft_fail_memory(error);
    }
    *is_wrapped = unwrapping.is_wrapped;
    weft_buffer_release(&unwrapping.sample);
    weft_error_destroy(failure);
    return status;
}

static enum weft_status recognise(const char *path, bool *recognised, struct weft_error **error)
{
    struct stat facts;
    char first = 0;
    *recognised = false;
    if (weft_file_peek(path, &first, 1) == 0 || stat(path, &facts) != 0) {
        return WEFT_OK;
    }
    struct input_file file = {
        .path = path, .size_bytes = (uint64_t)facts.st_size, .descriptor = -1};
    struct opening opening;
    bool is_wrapped = false;
    TRY(look_at(&file, MOST_LINES_ABOVE, &opening, &is_wrapped, error));
    *recognised =
        opening.event_count > opening.other_count && opening.lines_above <= MOST_LINES_ABOVE;
    return WEFT_OK;
}

static enum weft_status open_file(const struct input_file *file, struct found_trace *found,
                                  bool *recognised, struct weft_error **error)
{
    struct input_file own = *file;
    own.path = found->path;
    struct opening opening;
    bool is_wrapped = false;
    TRY(look_at(&own, UINT64_MAX, &opening, &is_wrapped, error));
    *recognised = opening.event_count > opening.other_count ||
                  (opening.is_headed && (!opening.is_by_trace_cmd || opening.other_count == 0));
    if (!*recognised) {
        return WEFT_OK;
    }
    if (opening.is_call_graph && opening.event_count == 0 && opening.other_count > 0) {
        return weft_fail_in(
            error, WEFT_ERROR_UNSUPPORTED, found->path,
            "this drawing of function_graph lacks CPUs or durations; set options/funcgraph-cpu and "
            "options/funcgraph-duration before reading the trace");
    }
    struct text_recording *recording = found->format_state = calloc(1, sizeof *recording);
    if (!recording || !VECTOR_PUSH(&found->files, own)) {
        return weft_fail_memory(error);
    }
    recording->found = found;
    recording->text = found->files.items;
    recording->is_wrapped = is_wrapped;
    recording->is_drawn = opening.is_drawn;
    recording->start_bytes = opening.start_bytes;
    recording->lines_before = opening.lines_above;
    found->producer.recorder = opening.is_by_trace_cmd ? RECORDER_TRACE_CMD : RECORDER_TRACEFS;
    return WEFT_OK;
}

static enum weft_status unwrap(struct text_recording *recording, struct weft_error **error)
{
    struct found_trace *found = recording->found;
    struct unwrapping unwrapping = {.file = found->files.items};
    TRY(weft_found_add_scratch(found, &unwrapping.descriptor, error));
    struct weft_error *failure = NULL;
    enum weft_status status = weft_text_unwrap(&unwrapping, &failure);
    if (recording->salvages && weft_is_damage(status)) {
        (void)weft_fail_like(&found->damage, failure);
        status = WEFT_OK;
    }
    status = status == WEFT_OK ? WEFT_OK : weft_fail_like(error, failure);
    recording->unwrapped = (struct input_file){.path = found->path,
                                               .size_bytes = unwrapping.size_bytes,
                                               .descriptor = unwrapping.descriptor,
                                               .is_member = true};
    recording->text = &recording->unwrapped;
    recording->start_bytes = MINIMUM(recording->start_bytes, unwrapping.size_bytes);
    recording->lines_before += unwrapping.lines_before;
    weft_buffer_release(&unwrapping.sample);
    weft_error_destroy(failure);
    return status;
}

static enum weft_status redraw(struct text_recording *recording, struct weft_error **error)
{
    struct found_trace *found = recording->found;
    struct redrawing redrawing = {.text = recording->text, .start_bytes = recording->start_bytes};
    TRY(weft_found_add_scratch(found, &redrawing.descriptor, error));
    TRY(weft_graph_rewrite(&redrawing, error));
    recording->unwrapped = (struct input_file){.path = found->path,
                                               .size_bytes = redrawing.size_bytes,
                                               .descriptor = redrawing.descriptor,
                                               .is_member = true};
    recording->text = &recording->unwrapped;
    recording->start_bytes = 0;
    if (!redrawing.lacks_times) {
        return WEFT_OK;
    }
    const char *warning = weft_arena_printf(
        &found->arena,
        "it has durations but no times, so the times of its calls are made up, and other events "
        "are left out (%" PRIu64 "); set options/funcgraph-abstime before reading the trace",
        redrawing.left_out_count);
    return warning ? weft_found_warn(found, found->path, warning, error) : weft_fail_memory(error);
}

static enum weft_status describe(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error)
{
    (void)cache;
    struct text_recording *recording = found->format_state;
    recording->salvages = set->options.flags & WEFT_TRACES_SALVAGE;
    found->format_name = "ftrace text";
    found->stands_alone = true; /* nothing says which boot its clock counts from */
    TRY(recording->is_wrapped ? unwrap(recording, error) : WEFT_OK);
    TRY(recording->is_drawn ? redraw(recording, error) : WEFT_OK);
    TRY(weft_text_survey(recording, set, error));
    TRY(weft_text_declare(recording, error));
    return weft_text_make_blocks(recording, error);
}

static enum weft_status list_streams(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        if (weft_format_of(trace) != &weft_ftrace_text_format) {
            continue;
        }
        const struct text_recording *recording = trace->folders.items[0]->format_state;
        for (size_t k = 0; k < recording->cpus.count; k++) {
            const struct text_cpu *cpu = &recording->cpus.items[k];
            if (!weft_trace_add_stream(trace, (uint64_t)cpu->number, cpu->number,
                                       cpu->packets.items, cpu->packets.count, cpu->losses.items,
                                       cpu->losses.count)) {
                return weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

static void release_found(void *state)
{
    struct text_recording *recording = state;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        VECTOR_RELEASE(&recording->cpus.items[i].blocks);
        VECTOR_RELEASE(&recording->cpus.items[i].packets);
        VECTOR_RELEASE(&recording->cpus.items[i].losses);
    }
    for (size_t i = 0; i < recording->catalogue_count; i++) {
        weft_catalogue_release(&recording->catalogues[i]);
    }
    VECTOR_RELEASE(&recording->cpus);
    VECTOR_RELEASE(&recording->findings.runs);
    VECTOR_RELEASE(&recording->findings.damage);
    weft_intern_release(&recording->classes);
    weft_spill_destroy(recording->lists);
    free(recording->catalogues);
    free(recording);
}

const struct format weft_ftrace_text_format = {
    .is_found_in_folders = true,
    .open = open_file,
    .recognise = recognise,
    .describe = describe,
    .list_streams = list_streams,
    .fill = weft_text_fill,
    .add_counts = weft_text_add_counts,
    .release_reader = weft_text_release_reader,
    .release_found = release_found,
};
