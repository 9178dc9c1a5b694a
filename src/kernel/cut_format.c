#include "kernel/cut_format.h"

#include "format/origin.h"

#define CLASS(name, fields)                                                                        \
    {                                                                                              \
        CUT_CLASS_PREFIX name, fields, COUNT_OF(fields)                                            \
    }

static const struct cut_field thread_fields[] = {
    {"tid", false},    {"name", true},    {"pid", false},        {"mode", false},
    {"submode", true}, {"status", false}, {"ppid", false},       {"vtid", false},
    {"cpu", false},    {"flags", false},  {"status_age", false}, {"call_age", false},
    {"cgroup", false},
};
static const struct cut_field fate_fields[] = {
    {"tid", false},      {"name", true},    {"pid", false},
    {"mode", false},     {"submode", true}, {"status", false},
    {"last_tid", false}, {"cgroup", false}, {"cgroup_age", false},
};
static const struct cut_field cpu_fields[] = {{"cpu", false}, {"tid", false}, {"is_idle", false}};
static const struct cut_field edge_fields[] = {{"cpu", false}, {"tid", false}, {"kind", false}};
static const struct cut_field interrupt_fields[] = {{"cpu", false},    {"kind", false},
                                                    {"number", false}, {"name", true},
                                                    {"age", false},    {"tid", false}};
static const struct cut_field cgroup_fields[] = {
    {"id", false}, {"path", true}, {"container", true}};
static const struct cut_field power_fields[] = {
    {"cpu", false}, {"kind", false}, {"value", false}, {"age", false}};
static const struct cut_field raise_fields[] = {{"cpu", false}, {"vector", false}, {"age", false}};
static const struct cut_field hole_fields[] = {{"is_end", false}, {"age", false}};
static const struct cut_field request_fields[] = {
    {"dev", false},        {"sector", false}, {"kind", false}, {"nr_sector", false},
    {"has_failed", false}, {"age", false},    {"cpu", false},  {"tid", false},
};
static const struct cut_field disk_fields[] = {{"dev", false}, {"diskname", true}};
static const struct cut_field table_fields[] = {
    {"tid", false}, {"table", false}, {"is_own", false}};
static const struct cut_field file_fields[] = {
    {"table", false}, {"fd", false}, {"filename", true}, {"closes_on_exec", false}};
static const struct cut_field call_fields[] = {
    {"tid", false},   {"first", false},   {"second", false},
    {"flags", false}, {"filename", true}, {"second_filename", true},
};
static const struct cut_field owner_fields[] = {{"file_table_address", false}, {"tid", false}};
static const struct cut_field lost_exit_fields[] = {{"cpu", false}};

const struct cut_class *weft_cut_class(size_t index)
{
    static const struct cut_class classes[CUT_CLASS_COUNT] = {
        [CUT_CGROUP] = CLASS("cgroup", cgroup_fields),
        [CUT_THREAD] = CLASS("thread", thread_fields),
        [CUT_CPU] = CLASS("cpu", cpu_fields),
        [CUT_POWER] = CLASS("power", power_fields),
        [CUT_INTERRUPT] = CLASS("interrupt", interrupt_fields),
        [CUT_RAISE] = CLASS("raise", raise_fields),
        [CUT_REQUEST] = CLASS("request", request_fields),
        [CUT_DISK] = CLASS("disk", disk_fields),
        [CUT_FILE_TABLE] = CLASS("file_table", table_fields),
        [CUT_FILE] = CLASS("file", file_fields),
        [CUT_FILE_CALL] = CLASS("file_call", call_fields),
        [CUT_FILE_OWNER] = CLASS("file_owner", owner_fields),
        [CUT_HOLE] = CLASS("hole", hole_fields),
        [CUT_EDGE] = CLASS("mark", edge_fields),
        [CUT_FATE] = CLASS("fate", fate_fields),
        [CUT_LOST_EXIT] = CLASS("lost_exit", lost_exit_fields),
        [CUT_END] = {CUT_CLASS_PREFIX "end", NULL, 0},
    };
    return &classes[index];
}

enum cut_class_index weft_cut_class_of(const struct weft_class *event_class)
{
    size_t index = weft_is_cut_class(event_class) ? 0 : CUT_CLASS_COUNT;
    while (index < CUT_CLASS_COUNT && strcmp(weft_cut_class(index)->name, event_class->name) != 0) {
        index++;
    }
    return (enum cut_class_index)index;
}

bool weft_cut_hides_class(const struct weft_class *event_class)
{
    int64_t version = 0;
    return weft_is_cut_class(event_class) &&
           weft_trace_env_integer(event_class->trace, COPY_ENV_ENTRY, &version) && version > 1;
}
