/* The classes of perf.data, each declared beside the code that writes its fields. Numbers keep the
 * file's byte order. */
#include "base/text.h"
#include "base/wide.h"
#include "format/perf/records.h"

static const struct number_shape id_shape = {4, .is_signed = true};
static const struct number_shape count_shape = {8, .is_signed = false};
static const struct number_shape address_shape = {8, .is_hexadecimal = true};
static const struct number_shape byte_shape = {1, .is_signed = false};

struct packer {
    uint8_t *next;
    bool big_endian;
};

static void put_bytes(struct packer *packer, const void *bytes, size_t length)
{
    memcpy(packer->next, bytes, length);
    packer->next += length;
}

static void put32(struct packer *packer, uint32_t value)
{
    packer->next = weft_put_32(packer->next, value, packer->big_endian);
}

static void put64(struct packer *packer, uint64_t value)
{
    packer->next = weft_put_64(packer->next, value, packer->big_endian);
}

/* The ids of a container have other names, as in LTTng, and so are not taken for the kernel's. */
static void declare_id(const struct perf_recording *recording, struct members *members,
                       const char *name)
{
    const bool is_foreign = recording->foreign_id_balance > 0 && strstr(name, "id");
    weft_members_add_number(
        members, is_foreign ? weft_arena_printf(&members->schema->arena, "v%s", name) : name,
        id_shape);
}

static void declare_sample(const struct perf_recording *recording,
                           const struct perf_attribute *attribute, struct members *context,
                           struct members *payload)
{
    const uint64_t parts = attribute->sample_type;
    if (attribute->tid_at) {
        declare_id(recording, context, "pid");
        declare_id(recording, context, "tid");
    }
    if (attribute->cpu_at && !recording->has_cpus) {
        weft_members_add_number(context, "cpu_id", id_shape);
    }
    if (attribute->skips_events) {
        weft_members_add_number(context, "period", count_shape);
    }
    if (parts & SAMPLE_CGROUP) {
        weft_members_add_number(context, "cgroup", count_shape);
    }
    if (parts & SAMPLE_READ) {
        weft_members_add_array(context, "counters", count_shape, 0, sizeof(uint32_t));
    }
    if (parts & SAMPLE_CALLCHAIN) {
        weft_members_add_array(context, "callchain", address_shape, 0, sizeof(uint32_t));
    }
    if (attribute->tracepoint) {
        weft_tracepoint_declare(attribute->tracepoint, context, payload);
        return;
    }
    weft_members_add_number(payload, "period", count_shape);
    weft_members_add_number(payload, "cpumode", byte_shape);
    if (attribute->period_sum_ns > 0) {
        weft_members_add_number(payload, "sampled_ns", count_shape);
    }
    if (attribute->ip_at) {
        weft_members_add_number(payload, "ip", address_shape);
    }
    if (attribute->address_at) {
        weft_members_add_number(payload, "addr", address_shape);
    }
    if (parts & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)) {
        weft_members_add_number(payload, "weight", count_shape);
    }
    if (parts & SAMPLE_DATA_SOURCE) {
        weft_members_add_number(payload, "data_src", address_shape);
    }
    if (parts & SAMPLE_RAW) {
        weft_members_add_array(payload, "raw", byte_shape, 0, sizeof(uint32_t));
    }
}

static uint64_t period_of(const struct perf_attribute *attribute, const uint8_t *record,
                          bool big_endian)
{
    return attribute->period_at ? weft_load_word(record + attribute->period_at, big_endian)
                                : attribute->period_sum / MAXIMUM(attribute->sample_count, 1);
}

static void pack_context(const struct perf_recording *recording,
                         const struct perf_attribute *attribute, const uint8_t *record,
                         const struct sample_tail *tail, struct packer *packer)
{
    const uint64_t parts = attribute->sample_type;
    put_bytes(packer, record + attribute->tid_at, attribute->tid_at ? 2 * sizeof(int32_t) : 0);
    if (attribute->cpu_at && !recording->has_cpus) {
        put_bytes(packer, record + attribute->cpu_at, sizeof(int32_t));
    }
    if (attribute->skips_events) {
        put64(packer, period_of(attribute, record, packer->big_endian));
    }
    if (parts & SAMPLE_CGROUP) {
        put64(packer, tail->cgroup);
    }
    if (parts & SAMPLE_READ) {
        put32(packer, tail->value_count);
        for (size_t i = 0; i < tail->value_count; i++) {
            put_bytes(packer, tail->values + i * tail->value_stride, sizeof(uint64_t));
        }
    }
    if (parts & SAMPLE_CALLCHAIN) {
        put32(packer, tail->callchain_length);
        put_bytes(packer, tail->callchain, tail->callchain_length * sizeof(uint64_t));
    }
}

uint8_t *weft_perf_pack_sample(const struct perf_recording *recording,
                               const struct perf_attribute *attribute, const uint8_t *record,
                               uint8_t *out)
{
    const bool big_endian = recording->big_endian;
    const uint64_t parts = attribute->sample_type;
    struct packer packer = {.big_endian = big_endian};
    packer.next = out;
    struct sample_tail tail;
    if (!weft_sample_tail(attribute, record, big_endian, &tail)) {
        return NULL;
    }
    pack_context(recording, attribute, record, &tail, &packer);
    if (attribute->tracepoint) {
        return weft_tracepoint_pack(attribute->tracepoint, tail.raw, tail.raw_bytes, packer.next);
    }
    const uint64_t period = period_of(attribute, record, big_endian);
    put64(&packer, period);
    *packer.next++ = weft_record_misc(record, big_endian) & MISC_MODE_MASK;
    if (attribute->period_sum_ns > 0) {
        const struct wide product = weft_wide_multiply_unsigned(period, attribute->period_sum_ns);
        put64(&packer, weft_wide_divide(product, attribute->period_sum).low);
    }
    put_bytes(&packer, record + attribute->ip_at, attribute->ip_at ? sizeof(uint64_t) : 0);
    put_bytes(&packer, record + attribute->address_at,
              attribute->address_at ? sizeof(uint64_t) : 0);
    if (parts & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT)) {
        put64(&packer, tail.weight);
    }
    if (parts & SAMPLE_DATA_SOURCE) {
        put64(&packer, tail.data_source);
    }
    if (parts & SAMPLE_RAW) {
        put32(&packer, tail.raw_bytes);
        put_bytes(&packer, tail.raw, tail.raw_bytes);
    }
    return packer.next;
}

static size_t register_bytes(const struct user_dump *dump)
{
    return (size_t)__builtin_popcountll(dump->register_mask) * sizeof(uint64_t);
}

uint8_t *weft_perf_pack_dump(const struct perf_recording *recording,
                             const struct perf_attribute *attribute, const uint8_t *record,
                             uint8_t *out)
{
    if (!(attribute->sample_type & SAMPLE_USER_STACK)) {
        return out;
    }
    struct sample_tail tail;
    if (!weft_sample_tail(attribute, record, recording->big_endian, &tail) ||
        !tail.dump.registers) {
        tail.dump = (struct user_dump){0};
    } else {
        out = mempcpy(out, tail.dump.registers, register_bytes(&tail.dump));
        out = mempcpy(out, tail.dump.stack, tail.dump.stack_bytes);
    }
    return mempcpy(out, &tail.dump, sizeof tail.dump);
}

bool weft_perf_user_dump(const struct weft_event *event, struct user_dump *dump)
{
    const struct weft_class *event_class = weft_class_of(event);
    const struct perf_recording *recording = event_class->trace->folders.items[0]->format_state;
    const uint64_t id = event_class->schema->id;
    if (id < PERF_FIRST_ATTRIBUTE ||
        !(recording->attributes.items[id - PERF_FIRST_ATTRIBUTE]->sample_type &
          SAMPLE_USER_STACK)) {
        return false;
    }
    const uint8_t *end = event->view->bytes + event->body_bits / 8 - sizeof *dump;
    memcpy(dump, end, sizeof *dump);
    dump->stack = end - dump->stack_bytes;
    dump->registers = dump->stack - register_bytes(dump);
    return dump->register_mask != 0;
}

/* In each, the ids come first, then the words, then the text. */
static const struct {
    const char *name;
    const char *ids[4];
    const char *words[3];
    const char *text;
} others[PERF_FIRST_ATTRIBUTE] = {
    [PERF_COMM] = {"perf_comm", {"pid", "tid"}, {NULL}, "comm"},
    [PERF_FORK] = {"perf_fork", {"pid", "ppid", "tid", "ptid"}, {NULL}, NULL},
    [PERF_EXIT] = {"perf_exit", {"pid", "ppid", "tid", "ptid"}, {NULL}, NULL},
    [PERF_MMAP] = {"perf_mmap", {"pid", "tid"}, {"start", "length", "pgoff"}, "filename"},
    [PERF_SWITCH] = {"perf_switch", {"prev_tid", "next_tid", "preempted"}, {NULL}, NULL},
    [PERF_TASK_SWITCH] = {"perf_task_switch", {"prev_tid", "next_tid", "preempted"}, {NULL}, NULL},
    [PERF_CGROUP] = {"perf_cgroup", {NULL}, {"id"}, "path"},
    [PERF_STATE_THREAD] = {"perf_state_thread", {"pid", "ppid", "tid", "type"}, {NULL}, "name"},
    [PERF_STATE_CGROUP] = {"perf_state_cgroup", {"tid"}, {NULL}, "path"},
    [PERF_STATE_FILE] = {"perf_state_file", {"pid", "fd", "flags"}, {NULL}, "filename"},
    [PERF_STATE_DISK] = {"perf_state_disk", {NULL}, {"dev"}, "diskname"},
    [PERF_STATE_SENT] = {"perf_state_sent", {NULL}, {"key"}, NULL},
    [PERF_STATE_RECEIVED] = {"perf_state_received", {NULL}, {"key"}, NULL},
};

static void declare_other(const struct perf_recording *recording, enum perf_class class_id,
                          struct members *payload)
{
    for (size_t i = 0; i < COUNT_OF(others->ids) && others[class_id].ids[i]; i++) {
        declare_id(recording, payload, others[class_id].ids[i]);
    }
    for (size_t i = 0; i < COUNT_OF(others->words) && others[class_id].words[i]; i++) {
        weft_members_add_number(payload, others[class_id].words[i],
                                class_id == PERF_MMAP ? address_shape : count_shape);
    }
    if (others[class_id].text) {
        weft_members_add_text(payload, others[class_id].text, 0);
    }
    if (class_id == PERF_COMM) {
        weft_members_add_number(payload, "exec", byte_shape);
    } else if (class_id == PERF_MMAP) {
        weft_members_add_text(payload, "build_id", 0);
    }
}

/* From the record itself, where that has `own`; else from the file's list; else empty. */
static void put_build_id(const struct perf_recording *recording, const uint8_t *own,
                         const char *path, struct packer *packer)
{
    static const char kernel[] = "[kernel.kallsyms]"; /* its mapping adds the name of a symbol */
    const bool is_kernel = weft_starts_with(path, kernel);
    const struct interned *listed =
        weft_intern_find(&recording->build_ids, path, strlen(is_kernel ? kernel : path));
    char *text = (char *)packer->next;
    if (own && own[0] > 0) {
        weft_perf_write_build_id(own + sizeof(uint32_t), MINIMUM(own[0], BUILD_ID_BYTES), text);
    } else {
        (void)stpcpy(text, listed ? listed->value : "");
    }
    packer->next += strlen(text) + 1;
}

uint8_t *weft_perf_pack_other(const struct perf_recording *recording, enum perf_class class_id,
                              const uint8_t *record, uint8_t *out)
{
    enum {
        MMAP2_EXTRA_BYTES = 32
    };
    struct packer packer = {.big_endian = recording->big_endian};
    packer.next = out;
    struct other_record other = weft_other_record(recording, record);
    struct perf_bytes *body = &other.body;
    const uint16_t misc = weft_record_misc(record, packer.big_endian);
    if (class_id == PERF_SWITCH || class_id == PERF_TASK_SWITCH) {
        (void)weft_perf_take(body, class_id == PERF_SWITCH, sizeof(int32_t));
        const uint32_t peer = class_id == PERF_SWITCH ? weft_perf_take32(body) : UINT32_MAX;
        put32(&packer, misc & MISC_SWITCH_OUT ? (uint32_t)other.tid : peer);
        put32(&packer, misc & MISC_SWITCH_OUT ? peer : (uint32_t)other.tid);
        put32(&packer, !!(misc & MISC_PREEMPTED));
        return packer.next;
    }
    for (size_t i = 0; i < COUNT_OF(others->ids) && others[class_id].ids[i]; i++) {
        put32(&packer, weft_perf_take32(body));
    }
    for (size_t i = 0; i < COUNT_OF(others->words) && others[class_id].words[i]; i++) {
        put64(&packer, weft_perf_take64(body));
    }
    const bool has_extra = weft_load_32(record, packer.big_endian) == RECORD_MMAP2;
    const uint8_t *extra = weft_perf_take(body, has_extra, MMAP2_EXTRA_BYTES);
    const char *text = (const char *)packer.next;
    if (others[class_id].text) {
        put_bytes(&packer, body->next, strnlen((const char *)body->next, body->left));
        *packer.next++ = '\0';
    }
    if (class_id == PERF_COMM) {
        *packer.next++ = !!(misc & MISC_EXEC);
    } else if (class_id == PERF_MMAP) {
        put_build_id(recording, has_extra && misc & MISC_HAS_BUILD_ID ? extra : NULL, text,
                     &packer);
    }
    return body->failed ? NULL : packer.next;
}

static enum weft_status declare_class(const struct perf_recording *recording,
                                      struct stream_schema *stream, uint32_t id,
                                      struct weft_error **error)
{
    const struct found_trace *found = recording->found;
    struct members context = {found->schema, WEFT_SCOPE_SPECIFIC_CONTEXT,
                              .big_endian = recording->big_endian};
    struct members payload = {found->schema, WEFT_SCOPE_PAYLOAD,
                              .big_endian = recording->big_endian};
    struct event_schema event = {.id = id, .log_level = -1};
    if (id < PERF_FIRST_ATTRIBUTE) {
        event.name = others[id].name;
        declare_other(recording, (enum perf_class)id, &payload);
    } else {
        const struct perf_attribute *attribute =
            recording->attributes.items[id - PERF_FIRST_ATTRIBUTE];
        event.name = attribute->name;
        declare_sample(recording, attribute, &context, &payload);
    }
    const enum weft_status status =
        weft_members_finish(&context, found->path, &event.specific_context, error);
    TRY(weft_members_finish(&payload, found->path, &event.payload, error));
    TRY(status);
    return VECTOR_PUSH(&stream->events, event) ? WEFT_OK : weft_fail_memory(error);
}

/* As `perf data convert` has them, so that a copy in CTF says the same of itself. */
static bool declare_environment(const struct found_trace *found)
{
    const struct env_entry entries[] = {
        {"domain", "kernel", 0},
        {"tracer_name", "perf", 0},
        {"hostname", found->producer.hostname, 0},
        {"release", found->producer.kernel_release, 0},
        {"machine", found->producer.architecture, 0},
    };
    bool fits = true;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        fits &= !entries[i].text || VECTOR_PUSH(&found->schema->env, entries[i]);
    }
    return fits;
}

/* LTTng knows CLOCK_MONOTONIC by the boot's id alone, and the recorder's clock is another. */
static bool declare_state(const struct perf_recording *recording, struct clock_schema *clock)
{
    struct schema *schema = recording->found->schema;
    const struct env_entry entries[] = {
        {"boot_id", recording->boot_id, 0},
        {"realtime_offset_ns", NULL, recording->realtime_offset_ns},
        {"wall_begin_ns", NULL,
         (int64_t)(recording->first_ns + (uint64_t)recording->realtime_offset_ns)},
        {"state_hash", NULL, (int64_t)(recording->state_hash >> 1)},
    };
    clock->uid = weft_arena_printf(&schema->arena, "%s/%s", recording->boot_id, clock->name);
    recording->found->producer.boot_id = clock->uid;
    bool fits = clock->uid;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        fits &= VECTOR_PUSH(&schema->env, entries[i]);
    }
    return fits;
}

static const char *clock_name(const struct perf_recording *recording)
{
    static const char *const names[] = {
        [0] = "realtime", [1] = "monotonic", [4] = "monotonic_raw", [7] = "boottime", [11] = "tai"};
    const size_t id = recording->attributes.count > 0
                          ? (size_t)recording->attributes.items[0]->clock_id
                          : SIZE_MAX;
    return id < COUNT_OF(names) && names[id] ? names[id] : "perf_clock";
}

static enum weft_status warn_of_skipped_events(const struct perf_recording *recording,
                                               struct weft_error **error)
{
    struct found_trace *found = recording->found;
    for (size_t i = 0; i < recording->attributes.count; i++) {
        const struct perf_attribute *attribute = recording->attributes.items[i];
        if (attribute->skips_events) {
            const char *cause = weft_arena_printf(
                &found->arena,
                "%s was sampled, so it lacks events and gives no times; record it without -F or -c",
                attribute->name);
            TRY(cause ? weft_found_warn(found, found->path, cause, error)
                      : weft_fail_memory(error));
        }
    }
    return WEFT_OK;
}

enum weft_status weft_perf_declare(struct perf_recording *recording, struct weft_error **error)
{
    struct found_trace *found = recording->found;
    if (!(found->schema = weft_schema_create()) || !declare_environment(found)) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < recording->attributes.count; i++) {
        struct perf_attribute *attribute = recording->attributes.items[i];
        if (!(attribute->name = weft_perf_attribute_name(recording, attribute))) {
            return weft_fail_memory(error);
        }
    }
    weft_perf_choose_timers(recording);
    TRY(warn_of_skipped_events(recording, error));
    struct stream_schema *stream = NULL;
    TRY(weft_schema_add_cpu_stream(found->schema, clock_name(recording), recording->has_cpus,
                                   found->path, &stream, error));
    found->producer.has_raw_clock = strcmp(stream->clock->name, "monotonic_raw") == 0;
    if (recording->boot_id && !declare_state(recording, found->schema->clocks.items[0])) {
        return weft_fail_memory(error);
    }
    for (uint32_t id = 0; id < PERF_FIRST_ATTRIBUTE; id++) {
        TRY(recording->other_counts[id] > 0 ? declare_class(recording, stream, id, error)
                                            : WEFT_OK);
        recording->other_places[id + 1] = (uint32_t)stream->events.count;
    }
    for (size_t i = 0; i < recording->attributes.count; i++) {
        TRY(declare_class(recording, stream, recording->attributes.items[i]->class_id, error));
    }
    return weft_schema_seal(found->schema, found->path, error);
}
