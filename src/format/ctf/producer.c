/* CTF has no word for who made a trace, so this knows what each tracer writes of itself. */
#include <ctype.h>
#include <string.h>

#include "format/ctf/format.h"
#include "trace/group.h"

const char *weft_dialect_name(enum dialect dialect)
{
    static const char *const names[] = {"none", "lttng", "linux", "rtems"};
    return names[dialect];
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

static const char *either(const struct schema *schema, const char *name, const char *other)
{
    const char *text = weft_schema_env_text(schema, name);
    return text ? text : weft_schema_env_text(schema, other);
}

/* For a converter that does not name itself, or an environment that was redacted. */
static bool declares_linux_events(const struct schema *schema)
{
    for (size_t i = 0; i < schema->streams.count; i++) {
        const struct stream_schema *stream = schema->streams.items[i];
        for (size_t k = 0; k < stream->events.count; k++) {
            const struct weft_type *payload = stream->events.items[k].payload;
            if (weft_same_text(stream->events.items[k].name, "sched:sched_switch") ||
                (payload && weft_type_find_child(payload, "perf_tid", strlen("perf_tid")) >= 0)) {
                return true;
            }
        }
    }
    return false;
}

static enum dialect dialect_of(const struct schema *schema, const struct clock_schema *clock)
{
    const char *stated = weft_schema_env_text(schema, DIALECT_ENV_ENTRY);
    for (enum dialect dialect = DIALECT_NONE; dialect <= DIALECT_RTEMS; dialect++) {
        if (weft_same_text(stated, weft_dialect_name(dialect))) {
            return dialect;
        }
    }
    /* Its environment claims to be LTTng's. A copy has lost the trace's UUID, but not the other. */
    if (weft_same_text(schema->uid, RTEMS_TRACE_UUID) ||
        (clock && weft_same_text(clock->uid, RTEMS_CLOCK_UUID))) {
        return DIALECT_RTEMS;
    }
    const char *tracer = weft_schema_env_text(schema, "tracer_name");
    if (starts_with(tracer, "lttng")) {
        return DIALECT_LTTNG;
    }
    return weft_same_text(tracer, "perf") || declares_linux_events(schema) ? DIALECT_LINUX
                                                                           : DIALECT_NONE;
}

/* LTTng gives its own clock the kernel's boot id. Other producers, and LTTng's clock plugins, take
 * a UUID from their source code or configuration, and so give it to every machine. */
static bool has_boot_id(enum dialect dialect, const struct clock_schema *clock)
{
    return dialect == DIALECT_LTTNG && clock && starts_with(clock->name, "monotonic") &&
           clock->uid && clock->uid[strspn(clock->uid, "0-")];
}

/* As in CLOCK_MONOTONIC_RAW or mono_raw. */
static bool says_raw(const char *text)
{
    for (const char *at = text; at && (at = strcasestr(at, "raw")); at++) {
        if ((at == text || !isalpha((unsigned char)at[-1])) && !isalpha((unsigned char)at[3])) {
            return true;
        }
    }
    return false;
}

struct producer weft_ctf_producer(const struct schema *schema)
{
    const struct clock_schema *clock = weft_schema_clock(schema);
    const enum dialect dialect = dialect_of(schema, clock);
    const char *domain = weft_schema_env_text(schema, "domain");
    return (struct producer){
        .dialect = dialect,
        .domain = weft_same_text(domain, "kernel") ? DOMAIN_KERNEL
                  : weft_same_text(domain, "ust")  ? DOMAIN_USER_SPACE
                                                   : DOMAIN_UNKNOWN,
        .hostname = either(schema, dialect == DIALECT_LINUX ? "host" : "hostname", "hostname"),
        .architecture = weft_schema_env_text(schema, "machine"),
        .kernel_release = either(schema, "kernel_release", "release"),
        .kernel_build = weft_schema_env_text(schema, "kernel_version"),
        .has_new_states = weft_schema_env(schema, NEW_STATES_ENV_ENTRY),
        .boot_id = has_boot_id(dialect, clock) ? clock->uid : NULL,
        .has_raw_clock = clock && (says_raw(clock->name) || says_raw(clock->description)),
        .has_ordered_stamps = dialect == DIALECT_LTTNG,
        .has_undated_events = dialect == DIALECT_LINUX,
    };
}
