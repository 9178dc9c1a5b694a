#include "format/perf/format.h"

#include "format/perf/recording.h"

static enum weft_status recognise(const char *path, bool *recognised, struct weft_error **error)
{
    (void)error;
    char magic[PERF_MAGIC_BYTES];
    *recognised =
        weft_file_peek(path, magic, sizeof magic) == sizeof magic && weft_perf_has_magic(magic);
    return WEFT_OK;
}

static enum weft_status open_file(const struct input_file *file, struct found_trace *found,
                                  bool *recognised, struct weft_error **error)
{
    struct input_file own = *file;
    char magic[PERF_MAGIC_BYTES];
    size_t length = sizeof magic;
    own.path = found->path;
    TRY(weft_file_read(NULL, &own, 0, magic, &length, error));
    *recognised = length == sizeof magic && weft_perf_has_magic(magic);
    return !*recognised || VECTOR_PUSH(&found->files, own) ? WEFT_OK : weft_fail_memory(error);
}

enum weft_status weft_perf_begin(const struct weft_traces *set, struct found_trace *found,
                                 struct weft_error **error)
{
    struct perf_recording *recording = found->format_state = calloc(1, sizeof *recording);
    if (!recording) {
        return weft_fail_memory(error);
    }
    recording->found = found;
    recording->salvages = set->options.flags & WEFT_TRACES_SALVAGE;
    recording->given_warnings = found->warnings.count;
    recording->given_descriptors = found->descriptors.count;
    found->format_name = "perf.data";
    found->stands_alone = true; /* nothing says which boot its clock counts from */
    found->producer = (struct producer){.dialect = DIALECT_LINUX,
                                        .domain = DOMAIN_KERNEL,
                                        .recorder = RECORDER_PERF,
                                        .has_undated_events = true};
    return weft_perf_read_header(recording, error);
}

enum weft_status weft_perf_finish(const struct weft_traces *set, struct perf_recording *recording,
                                  struct weft_error **error)
{
    struct found_trace *found = recording->found;
    TRY(weft_perf_walk(recording, set->files, error));
    bool is_first = true;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        if (recording->cpus.items[i]) {
            TRY(weft_perf_make_blocks(recording, recording->cpus.items[i], is_first, error));
            is_first = false;
        }
    }
    if (is_first && recording->damage.count > 0) {
        TRY(weft_found_warn(found, "nothing was salvaged", recording->damage.items->cause, error));
    }
    found->series = weft_perf_series(recording);
    return weft_perf_declare(recording, error);
}

static enum weft_status describe(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error)
{
    (void)cache;
    TRY(weft_perf_begin(set, found, error));
    return weft_perf_finish(set, found->format_state, error);
}

static enum weft_status list_streams(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        const struct perf_recording *recording = trace->folders.items[0]->format_state;
        for (size_t k = 0; weft_format_of(trace) == &weft_perf_format && k < recording->cpus.count;
             k++) {
            const struct perf_cpu *cpu = recording->cpus.items[k];
            if (cpu && cpu->packets.count > 0 &&
                !weft_trace_add_stream(trace, (uint64_t)MAXIMUM(cpu->number, 0), cpu->number,
                                       cpu->packets.items, cpu->packets.count, cpu->losses.items,
                                       cpu->losses.count)) {
                return weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

void weft_perf_release(void *state)
{
    struct perf_recording *recording = state;
    for (size_t i = 0; i < recording->cpus.count; i++) {
        struct perf_cpu *cpu = recording->cpus.items[i];
        if (cpu) {
            VECTOR_RELEASE(&cpu->extents);
            VECTOR_RELEASE(&cpu->carried);
            VECTOR_RELEASE(&cpu->blocks);
            VECTOR_RELEASE(&cpu->packets);
            VECTOR_RELEASE(&cpu->losses);
        }
    }
    VECTOR_RELEASE(&recording->cpus);
    VECTOR_RELEASE(&recording->chunks);
    VECTOR_RELEASE(&recording->sources);
    VECTOR_RELEASE(&recording->damage);
    VECTOR_RELEASE(&recording->attributes);
    VECTOR_RELEASE(&recording->near_ids);
    weft_map_release(&recording->attribute_by_id);
    weft_map_release(&recording->tracepoint_by_id);
    weft_intern_release(&recording->build_ids);
    free(recording);
}

const struct format weft_perf_format = {
    .is_found_in_folders = true,
    .open = open_file,
    .recognise = recognise,
    .describe = describe,
    .join_chunks = weft_perf_join_chunks,
    .list_streams = list_streams,
    .fill = weft_perf_fill,
    .add_counts = weft_perf_add_counts,
    .user_dump = weft_perf_user_dump,
    .release_reader = weft_perf_release_reader,
    .release_found = weft_perf_release,
};
