#include "export/parquet/parquet.h"

#include <string.h>

#include "base/error.h"
#include "export/folder.h"
#include "export/parquet/fact_tables.h"
#include "export/parquet/host.h"
#include "export/parquet/layout.h"
#include "filter/filter.h"
#include "kernel/machine.h"
#include "trace/reader.h"

struct exporter {
    const struct weft_traces *traces;
    const struct weft_selection *selection;
    struct parquet_tables tables;
    struct state_tables state;
    struct exported_host *hosts;  /* by index; one that is not selected stays zero */
    struct class_layout *layouts; /* by class */
    struct intern_set names;      /* of events, each with its first layout */
    struct intern_set fact_texts;
    struct file_names file_names;
    bool *wanted_classes;
    VECTOR(struct history *) histories;
    struct arena arena;
};

bool weft_parquet_owns_file(int folder, const char *name)
{
    return weft_folder_file_holds(folder, name, FILE_END, EXPORT_KEY);
}

static bool is_selected(const struct exporter *exporter, const struct weft_host *host)
{
    return !exporter->selection->host || exporter->selection->host == host;
}

static enum weft_status list_classes(struct exporter *exporter, struct weft_error **error)
{
    for (size_t i = exporter->traces->class_count; i-- > 0;) {
        const struct weft_class *event_class = &exporter->traces->classes[i];
        struct class_layout *layout = &exporter->layouts[i];
        layout->host_index = (uint32_t)event_class->trace->host->index;
        if (!is_selected(exporter, event_class->trace->host) ||
            weft_filter_verdict(exporter->state.filter, i) == FILTER_NEVER) {
            continue;
        }
        struct interned *name =
            weft_intern(&exporter->names, event_class->name, strlen(event_class->name));
        if (!name) {
            return weft_fail_memory(error);
        }
        layout->name = name->bytes;
        layout->event_class = event_class;
        layout->next_of_name = name->value;
        name->value = layout;
        exporter->wanted_classes[i] = true;
    }
    return WEFT_OK;
}

static enum weft_status open_hosts(struct exporter *exporter, struct weft_error **error)
{
    const struct weft_traces *traces = exporter->traces;
    for (size_t i = 0; i < traces->streams.count; i++) {
        if (is_selected(exporter, traces->streams.items[i]->trace->host)) {
            TRY(weft_reader_check_window(traces->streams.items[i], &exporter->state.window, error));
        }
    }
    for (size_t i = 0; i < traces->hosts.count; i++) {
        struct exported_host *host = &exporter->hosts[i];
        if (!is_selected(exporter, traces->hosts.items[i])) {
            continue;
        }
        *host = (struct exported_host){.shared = &exporter->state, .host = traces->hosts.items[i]};
        TRY(weft_exported_host_open(host, traces));
        if (!VECTOR_PUSH(&exporter->histories, &host->history)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

/* For the first event of a name, of the class `met`, and for all other classes of that name. */
static enum weft_status add_table(struct exporter *exporter, struct class_layout *met,
                                  struct weft_error **error)
{
    const char *name = met->name;
    const char *stem = weft_file_names_take(&exporter->file_names, name);
    struct parquet_table *table = met->table =
        stem ? weft_parquet_add_event_table(&exporter->tables, stem, name) : NULL;
    if (!table) {
        return weft_fail_memory(error);
    }
    struct class_layout *first = weft_intern_find(&exporter->names, name, strlen(name))->value;
    for (struct class_layout *layout = first; layout; layout = layout->next_of_name) {
        layout->table = table;
    }
    TRY(weft_lay_out_classes(first, &exporter->arena, error));
    return weft_parquet_start_table(&exporter->tables, table) ? WEFT_OK : weft_fail_memory(error);
}

static enum weft_status export_event(struct exporter *exporter, struct exported_host *host,
                                     const struct weft_event *event, struct weft_error **error)
{
    struct class_layout *layout = &exporter->layouts[event->class_index];
    if (!layout->name) {
        return WEFT_OK;
    }
    struct weft_activity unusual;
    const struct weft_activity *activity = weft_state_plain_activity(host->state, event);
    if (UNLIKELY(!activity)) {
        unusual = weft_state_activity(host->state, event);
        activity = &unusual;
    }
    if (exporter->state.filter) {
        const struct filter_state before =
            weft_filter_state_at(host->state, activity, event->time_ns);
        if (!weft_filter_test(exporter->state.filter, event, &before)) {
            return WEFT_OK;
        }
    }
    if (UNLIKELY(!layout->table)) {
        TRY(add_table(exporter, layout, error));
    }
    weft_exported_host_put_event(host, layout->table->row, event->time_ns, activity);
    size_t bytes = 0;
    TRY(weft_shred_event(layout, event, &bytes, error));
    return weft_parquet_end_row(&exporter->tables, layout->table, bytes, error);
}

static enum weft_status export_events(void *context, const struct merge *merge,
                                      struct event_run run, struct weft_error **error)
{
    (void)merge;
    struct exporter *exporter = context;
    for (size_t i = 0; i < run.count; i++) {
        const struct weft_event *event = run.events[i];
        weft_event_run_prefetch(run, i);
        struct exported_host *host =
            &exporter->hosts[exporter->layouts[event->class_index].host_index];
        weft_state_advance_inline(host->state, event->time_ns);
        TRY(exporter->state.status);
        TRY(export_event(exporter, host, event, error));
        weft_state_apply_inline(host->state, event);
    }
    return WEFT_OK;
}

static enum weft_status export_set(struct exporter *exporter, struct weft_error **error)
{
    TRY(list_classes(exporter, error));
    TRY(weft_state_tables_add(&exporter->state));
    TRY(open_hosts(exporter, error));
    const struct replay replay = {
        .window = exporter->state.window,
        .reading = {.host = exporter->selection->host,
                    .wanted_classes = exporter->wanted_classes,
                    .pool = exporter->tables.pool},
        .feed = export_events,
        .context = exporter,
    };
    TRY(weft_host_histories_replay(exporter->histories.items, exporter->histories.count, &replay,
                                   error));
    for (size_t i = 0; i < exporter->traces->hosts.count; i++) {
        TRY(exporter->hosts[i].state ? weft_exported_host_finish(&exporter->hosts[i]) : WEFT_OK);
    }
    TRY(weft_parquet_add_facts(&exporter->tables, exporter->traces, exporter->selection,
                               &exporter->fact_texts, error));
    return weft_parquet_finish(&exporter->tables, error);
}

enum weft_status weft_parquet_write(const struct conversion_request *request, const char *folder,
                                    struct weft_error **error)
{
    const struct weft_traces *traces = request->traces;
    const struct weft_selection *selection = request->selection;
    const struct weft_window window = selection->window ? *selection->window : ALL_TIME;
    struct exporter exporter = {
        .traces = traces,
        .selection = selection,
        .tables = {.folder = folder,
                   .output_name = request->options->path,
                   .pool = weft_pool_create(traces->options.threads)},
        .state = {&exporter.tables, window, selection->filter, .error = error},
    };
    struct arena *arena = &exporter.arena;
    exporter.hosts = weft_arena_array(arena, traces->hosts.count, sizeof *exporter.hosts);
    exporter.layouts = weft_arena_array(arena, traces->class_count, sizeof *exporter.layouts);
    exporter.wanted_classes = weft_arena_array(arena, traces->class_count, sizeof(bool));
    const enum weft_status status =
        exporter.tables.pool && exporter.hosts && exporter.layouts && exporter.wanted_classes
            ? export_set(&exporter, error)
            : weft_fail_memory(error);

    VECTOR_RELEASE(&exporter.histories);
    weft_parquet_release(&exporter.tables);
    weft_pool_destroy(exporter.tables.pool);
    for (size_t i = 0; exporter.hosts && i < traces->hosts.count; i++) {
        weft_exported_host_release(&exporter.hosts[i]);
    }
    weft_intern_release(&exporter.names);
    weft_intern_release(&exporter.fact_texts);
    weft_file_names_release(&exporter.file_names);
    weft_arena_release(arena);
    return status;
}
