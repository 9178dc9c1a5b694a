/* Copies a set: plans each trace, gives it a folder and metadata, then copies all the streams. */
#include "export/ctf/ctf.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/pool.h"
#include "base/text.h"
#include "export/ctf/stream.h"
#include "export/folder.h"
#include "filter/filter.h"
#include "format/ctf/metadata/metadata.h"

struct set_copy {
    const struct conversion_request *request;
    const char *folder;
    int ctf_version;
    struct redaction redaction;
    struct trace_copy *traces;     /* by the set's indexes; one that is not selected stays zero */
    struct stream_copier *streams; /* likewise */
    struct progress progress;
    struct file_names names;
    struct arena arena;
};

bool weft_ctf_owns_file(int folder, const char *name)
{
    return strcmp(name, "metadata") == 0
               ? weft_folder_file_holds(folder, name, FILE_START, COPY_ENV_ENTRY)
               : weft_starts_with(name, STREAM_FILE_PREFIX);
}

/* A state without the switches that follow it would show threads running for ever. */
static bool can_carry_state(const struct weft_trace *trace, const struct weft_filter *filter)
{
    bool has_switches = !filter;
    for (size_t i = 0; filter && i < trace->class_count; i++) {
        if (strstr(trace->classes[i].name, "sched_switch")) {
            has_switches = weft_filter_verdict(filter, trace->classes[i].index) == FILTER_ALWAYS;
        }
    }
    return has_switches && trace->producer->domain != DOMAIN_USER_SPACE;
}

static enum weft_status cut_state(void *context, size_t index, uint32_t worker,
                                  struct weft_error **error)
{
    (void)worker;
    const struct set_copy *set = context;
    const struct weft_traces *traces = set->request->traces;
    const struct weft_selection *selection = set->request->selection;
    const struct weft_host *host = traces->hosts.items[index];
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = set->traces[i].trace;
        if (trace && trace->host == host && can_carry_state(trace, selection->filter)) {
            /* A filter may drop what closes a file, and any redacted field may be in its name. */
            const bool names_files = !selection->filter && set->redaction.count == 0;
            return weft_state_cut(traces, host, *selection->window, names_files,
                                  &set->traces[i].cut, error);
        }
    }
    return WEFT_OK;
}

static enum weft_status select_traces(struct set_copy *set, struct weft_error **error)
{
    const struct weft_traces *traces = set->request->traces;
    const struct weft_selection *selection = set->request->selection;
    for (size_t i = 0; i < traces->traces.count; i++) {
        const struct weft_trace *trace = traces->traces.items[i];
        if (selection->host && selection->host != trace->host) {
            continue;
        }
        set->traces[i] = (struct trace_copy){.trace = trace,
                                             .selection = selection,
                                             .redaction = &set->redaction,
                                             .ctf_version = set->ctf_version,
                                             .output_name = set->request->options->path};
        for (size_t k = 0; k < trace->streams.count; k++) {
            TRY(weft_reader_check_window(&trace->streams.items[k], selection->window, error));
        }
    }
    const struct weft_window *window = selection->window;
    const bool is_cut = window && !weft_window_is_whole(*window);
    return weft_parallel_for(traces->options.threads, is_cut ? traces->hosts.count : 0, cut_state,
                             set, error);
}

/* Several traces get a folder each, such as `alpha-kernel`. */
static enum weft_status make_folder(struct set_copy *set, struct trace_copy *copy,
                                    struct weft_error **error)
{
    copy->folder = set->folder;
    if (set->request->traces->traces.count == 1) {
        return WEFT_OK;
    }
    const char *host = weft_schema_env_text(copy->schema, "weft_host");
    const char *domain = weft_schema_env_text(copy->schema, "domain");
    const char *wish =
        weft_arena_printf(&set->arena, "%s%s%s", host ? host : copy->trace->host->name,
                          domain && *domain ? "-" : "", domain ? domain : "");
    const char *name = wish ? weft_file_names_take(&set->names, wish) : NULL;
    copy->folder = name ? weft_arena_printf(&set->arena, "%s/%s", set->folder, name) : NULL;
    if (!copy->folder) {
        return weft_fail_memory(error);
    }
    return mkdir(copy->folder, 0777) == 0
               ? WEFT_OK
               : weft_fail_errno(error, errno, copy->output_name, "write");
}

/* The reader has the last word on what a version allows, and on the limits. */
static enum weft_status check_metadata(const struct trace_copy *copy, const struct buffer *text,
                                       struct weft_error **error)
{
    const struct metadata_input input = {
        .path = copy->output_name, .bytes = text->bytes, .length = text->length};
    struct schema *schema = NULL;
    struct weft_error *fault = NULL;
    enum weft_status status = weft_metadata_parse(&input, &schema, &fault);
    if (status == WEFT_ERROR_MEMORY) {
        status = weft_fail_memory(error);
    } else if (status != WEFT_OK) {
        status = weft_fail_in(error, WEFT_ERROR_UNSUPPORTED, copy->trace->path,
                              "CTF %s cannot express its metadata: %s",
                              copy->ctf_version == 1 ? "1.8" : "2", weft_error_cause(fault));
    }
    weft_error_destroy(fault);
    weft_schema_destroy(schema);
    return status;
}

static enum weft_status write_metadata(const struct trace_copy *copy, struct buffer *text,
                                       struct weft_error **error)
{
    if (copy->ctf_version == 1) {
        TRY(weft_tsdl_write(copy->schema, copy->trace->path, text, error));
    } else {
        weft_json_write(copy->schema, text);
    }
    TRY(text->failed ? weft_fail_memory(error) : check_metadata(copy, text, error));
    const struct folder_file file = {copy->folder, "metadata", copy->output_name};
    return weft_folder_write(file, 0, text->bytes, text->length, error);
}

static enum weft_status describe_trace(void *context, size_t index, uint32_t worker,
                                       struct weft_error **error)
{
    (void)worker;
    const struct trace_copy *copy = &((struct set_copy *)context)->traces[index];
    struct buffer text = {0};
    const enum weft_status status = copy->trace ? write_metadata(copy, &text, error) : WEFT_OK;
    weft_buffer_release(&text);
    TRY(status);
    return copy->cut.events.count > 0 ? weft_copy_write_state(copy, error) : WEFT_OK;
}

/* Ids must rise, since they break ties in time and streams of one id would be joined. */
static void prepare_streams(struct set_copy *set, const struct trace_copy *copy)
{
    uint64_t id = 0;
    for (size_t i = 0; i < copy->trace->streams.count; i++) {
        const struct stream *stream = &copy->trace->streams.items[i];
        const bool follows = i > 0 && stream->stream_class == stream[-1].stream_class;
        id = follows ? MAXIMUM(id + 1, stream->id) : stream->id;
        set->streams[stream->index] = weft_stream_copier(copy, stream, id, &set->progress);
    }
}

/* A filter on the state can only be answered in time order. */
static enum weft_status follow_cursor(struct set_copy *set, struct weft_error **error)
{
    struct weft_cursor *cursor = NULL;
    const struct weft_event *event = NULL;
    enum weft_status status =
        weft_cursor_open(set->request->traces, set->request->selection, &cursor, error);
    while (status == WEFT_OK && (status = weft_cursor_next(cursor, &event, error)) == WEFT_OK) {
        status = weft_stream_copy_event(&set->streams[event->view->stream->index], event, error);
    }
    weft_cursor_close(cursor);
    return status == WEFT_END ? WEFT_OK : status;
}

static enum weft_status finish_stream(void *context, size_t index, uint32_t worker,
                                      struct weft_error **error)
{
    (void)worker;
    struct set_copy *set = context;
    struct stream_copier *copier = &set->streams[index];
    const bool selects = !weft_filter_needs_state(set->request->selection->filter);
    const enum weft_status status =
        copier->progress ? weft_stream_copy_rest(copier, selects, error) : WEFT_OK;
    weft_stream_copier_release(copier);
    return status;
}

static enum weft_status copy_set(struct set_copy *set, struct weft_error **error)
{
    const struct weft_traces *traces = set->request->traces;
    TRY(select_traces(set, error));
    for (size_t i = 0; i < traces->traces.count; i++) {
        if (set->traces[i].trace) {
            TRY(weft_copy_plan(&set->traces[i], error));
            TRY(make_folder(set, &set->traces[i], error));
            prepare_streams(set, &set->traces[i]);
        }
    }
    TRY(weft_redaction_check(&set->redaction, error));
    const uint32_t threads = traces->options.threads;
    TRY(weft_parallel_for(threads, traces->traces.count, describe_trace, set, error));
    if (weft_filter_needs_state(set->request->selection->filter)) {
        TRY(follow_cursor(set, error));
    }
    return weft_parallel_for(threads, traces->streams.count, finish_stream, set, error);
}

static enum weft_status write_copy(const struct conversion_request *request, const char *folder,
                                   int ctf_version, struct weft_error **error)
{
    const struct weft_traces *traces = request->traces;
    struct set_copy set = {.request = request, .folder = folder, .ctf_version = ctf_version};
    set.redaction =
        (struct redaction){request->options->redact, request->options->redact_count,
                           weft_arena_array(&set.arena, request->options->redact_count, 1)};
    set.traces = weft_arena_array(&set.arena, traces->traces.count, sizeof *set.traces);
    set.streams = weft_arena_array(&set.arena, traces->streams.count, sizeof *set.streams);
    const enum weft_status status = set.redaction.uses && set.traces && set.streams
                                        ? copy_set(&set, error)
                                        : weft_fail_memory(error);
    for (size_t i = 0; set.streams && i < traces->streams.count; i++) {
        weft_stream_copier_release(&set.streams[i]);
    }
    for (size_t i = 0; set.traces && i < traces->traces.count; i++) {
        weft_copy_release(&set.traces[i]);
    }
    weft_file_names_release(&set.names);
    weft_arena_release(&set.arena);
    return status;
}

enum weft_status weft_ctf1_write(const struct conversion_request *request, const char *folder,
                                 struct weft_error **error)
{
    return write_copy(request, folder, 1, error);
}

enum weft_status weft_ctf2_write(const struct conversion_request *request, const char *folder,
                                 struct weft_error **error)
{
    return write_copy(request, folder, 2, error);
}
