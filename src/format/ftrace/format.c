#include "format/ftrace/format.h"

#include "format/ftrace/records.h"

enum {
    /* `trace-cmd extract`, and old versions of `record`, save the formats of all events. Analyses
     * take a class to mean that its events were recorded, so then only those that occur get one. */
    MOST_CHOSEN_SYSTEMS = 30
};

static enum weft_status recognise(const char *path, bool *recognised, struct weft_error **error)
{
    (void)error;
    char start[DAT_MAGIC_BYTES];
    *recognised = weft_file_peek(path, start, sizeof start) == sizeof start &&
                  memcmp(start, DAT_MAGIC, sizeof start) == 0;
    return WEFT_OK;
}

static enum weft_status open_file(const struct input_file *file, struct found_trace *found,
                                  bool *recognised, struct weft_error **error)
{
    struct input_file own = *file;
    own.path = found->path;
    char start[DAT_MAGIC_BYTES];
    size_t length = (size_t)MINIMUM(sizeof start, file->size_bytes);
    TRY(length > 0 ? weft_file_read(NULL, &own, 0, start, &length, error) : WEFT_OK);
    *recognised = length == sizeof start && memcmp(start, DAT_MAGIC, length) == 0;
    if (!*recognised) {
        return WEFT_OK;
    }
    struct dat *dat = VECTOR_PUSH(&found->files, own) ? calloc(1, sizeof *dat) : NULL;
    if (!dat) {
        return weft_fail_memory(error);
    }
    dat->found = found;
    dat->file = found->files.items;
    pthread_mutex_init(&dat->lock, NULL);
    found->format_state = dat;
    found->stands_alone = true;
    return WEFT_OK;
}

static bool has_named_instance(const struct dat *dat)
{
    return dat->cpus.count > 0 && dat->cpus.items[dat->cpus.count - 1].instance > 0;
}

static bool make_heads(struct dat *dat)
{
    for (size_t i = 0; i < dat->cpus.count; i++) {
        struct cpu_data *cpu = &dat->cpus.items[i];
        const char *name = dat->instances.items[cpu->instance].name;
        const size_t name_bytes = has_named_instance(dat) ? strlen(name) + 1 : 0;
        cpu->head_bytes = (uint32_t)(CPU_HEAD_BYTES + name_bytes);
        uint8_t *head = weft_arena_array(&dat->found->arena, cpu->head_bytes + READ_SLACK_BYTES, 1);
        if (!head) {
            return false;
        }
        memcpy(head, &(uint32_t){htole32(cpu->cpu)}, CPU_HEAD_BYTES);
        memcpy(head + CPU_HEAD_BYTES, name, name_bytes);
        cpu->head = head;
    }
    return true;
}

static enum weft_status declare_stream(const struct dat *dat, struct stream_schema **stream,
                                       struct weft_error **error)
{
    struct schema *schema = dat->found->schema;
    const char *path = dat->file->path;
    TRY(weft_schema_add_cpu_stream(schema, "ftrace", true, path, stream, error));
    struct clock_schema *clock = schema->clocks.items[0];
    const int64_t rest_ns = dat->clock.offset_ns % NS_PER_SECOND;
    clock->description = dat->clock.name;
    clock->offset_seconds = dat->clock.offset_ns / NS_PER_SECOND - (rest_ns < 0);
    clock->offset_cycles = (uint64_t)(rest_ns < 0 ? rest_ns + NS_PER_SECOND : rest_ns);
    clock->from_unix_epoch = dat->clock.has_date;
    if (!has_named_instance(dat)) {
        return WEFT_OK;
    }
    struct members head = {.schema = schema, .scope = WEFT_SCOPE_PACKET_CONTEXT};
    weft_members_add_number(&head, "cpu_id", (struct number_shape){.size_bytes = CPU_HEAD_BYTES});
    weft_members_add_text(&head, "instance", 0);
    return weft_members_finish(&head, path, &(*stream)->packet_context, error);
}

static bool describe_producer(const struct dat *dat)
{
    struct found_trace *found = dat->found;
    struct producer *producer = &found->producer;
    found->format_name = "trace.dat";
    producer->dialect = DIALECT_LINUX;
    producer->domain = DOMAIN_KERNEL;
    producer->recorder = RECORDER_TRACE_CMD;
    producer->task_names = dat->task_names.items;
    producer->task_name_count = dat->task_names.count;
    producer->has_raw_clock = dat->clock.name && strcmp(dat->clock.name, "mono_raw") == 0;
    const struct env_entry entries[] = {
        {"hostname", producer->hostname, 0},    {"domain", "kernel", 0},
        {"tracer_name", "trace-cmd", 0},        {"kernel_release", producer->kernel_release, 0},
        {"machine", producer->architecture, 0},
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (entries[i].text && !VECTOR_PUSH(&found->schema->env, entries[i])) {
            return false;
        }
    }
    return true;
}

static enum weft_status describe(const struct weft_traces *set, struct found_trace *found,
                                 struct schema_cache *cache, struct weft_error **error)
{
    (void)cache;
    struct dat *dat = found->format_state;
    dat->files = set->files;
    dat->salvages = set->options.flags & WEFT_TRACES_SALVAGE;
    TRY(weft_dat_read_container(dat, error));
    if (!(found->schema = weft_schema_create()) || !describe_producer(dat) || !make_heads(dat)) {
        return weft_fail_memory(error);
    }
    if (!weft_dat_clock_counts_ns(&dat->clock)) {
        TRY(weft_found_warn(found, found->path,
                            "its clock counts ticks of an unknown length, which are shown as "
                            "nanoseconds; record with `-C mono` or `--tsc2nsec`",
                            error));
    }
    const bool has_all_formats = dat->system_count > MOST_CHOSEN_SYSTEMS;
    struct stream_schema *stream = NULL;
    TRY(weft_dat_index(dat, set, has_all_formats, error));
    TRY(declare_stream(dat, &stream, error));
    TRY(weft_dat_declare(dat, has_all_formats, stream, error));
    return weft_schema_seal(found->schema, found->path, error);
}

static bool add_stream(struct weft_trace *trace, const struct dat *dat, size_t index)
{
    const struct cpu_data *cpu = &dat->cpus.items[index];
    struct stream *stream =
        weft_trace_add_stream(trace, index, (int32_t)cpu->cpu, cpu->packets.items,
                              cpu->packets.count, cpu->losses.items, cpu->losses.count);
    return stream && (!cpu->damage || weft_is_damage(weft_fail_like(&stream->damage, cpu->damage)));
}

static enum weft_status list_streams(struct weft_traces *set, struct weft_error **error)
{
    for (size_t i = 0; i < set->traces.count; i++) {
        struct weft_trace *trace = set->traces.items[i];
        const struct dat *dat = trace->folders.items[0]->format_state;
        for (size_t k = 0; weft_format_of(trace) == &weft_dat_format && k < dat->cpus.count; k++) {
            if (!add_stream(trace, dat, k)) {
                return weft_fail_memory(error);
            }
        }
    }
    return WEFT_OK;
}

static void release_found(void *state)
{
    struct dat *dat = state;
    for (size_t i = 0; i < dat->cpus.count; i++) {
        struct cpu_data *cpu = &dat->cpus.items[i];
        VECTOR_RELEASE(&cpu->packets);
        VECTOR_RELEASE(&cpu->lead_bytes);
        VECTOR_RELEASE(&cpu->losses);
        weft_error_destroy(cpu->damage);
        weft_arena_release(&cpu->arena);
    }
    VECTOR_RELEASE(&dat->cpus);
    VECTOR_RELEASE(&dat->instances);
    VECTOR_RELEASE(&dat->task_names);
    VECTOR_RELEASE(&dat->formats);
    weft_map_release(&dat->stats);
    weft_addresses_release(&dat->strings);
    weft_addresses_release(&dat->symbols);
    pthread_mutex_destroy(&dat->lock);
    free(dat);
}

static enum weft_status kernel_symbols(const struct found_trace *found,
                                       const struct address_table **symbols,
                                       struct weft_error **error)
{
    struct dat *dat = found->format_state;
    *symbols = &dat->symbols;
    return weft_dat_need_symbols(dat, error);
}

const struct format weft_dat_format = {
    .is_found_in_folders = true,
    .open = open_file,
    .recognise = recognise,
    .describe = describe,
    .list_streams = list_streams,
    .fill = weft_dat_fill,
    .kernel_symbols = kernel_symbols,
    .release_reader = weft_dat_release_reader,
    .release_found = release_found,
};
