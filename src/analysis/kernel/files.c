#include "analysis/kernel/files.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>

#include "analysis/kernel/finder.h"
#include "base/error.h"
#include "kernel/machine.h"

/* As the traced Linux has them, whatever this machine's are. */
enum {
    LINUX_O_CLOEXEC = 02000000,
    LINUX_CLONE_FILES = 0x400,
    LINUX_F_DUPFD = 0,
    LINUX_F_SETFD = 2,
    LINUX_F_DUPFD_CLOEXEC = 1030,
    LINUX_FD_CLOEXEC = 1,
    LINUX_CLOSE_RANGE_UNSHARE = 2,
    LINUX_CLOSE_RANGE_CLOEXEC = 4,
    LINUX_EINPROGRESS = 115,
};

enum {
    IPV4_PARTS = 4,
    IPV6_PARTS = 8,
    PATH_LIMIT = 4096,
};

/* The fields of one class; each may be NULL. */
struct file_fields {
    bool dumps_processes;
    const struct weft_field *number; /* of a dumped descriptor */
    const struct weft_field *first;
    const struct weft_field *second;
    const struct weft_field *flags;
    const struct weft_field *arguments[SYSCALL_ARGUMENTS]; /* of a call known by its number */
    const struct weft_field *path;
    const struct weft_field *port;
    const struct weft_field *ipv4[IPV4_PARTS];
    const struct weft_field *ipv6[IPV6_PARTS];
};

/* What a thread's last entry said. */
struct entry {
    const struct file_call *call;
    int64_t first;
    int64_t second;
    int64_t flags; /* -1 if unknown */
    const char *name;
    const char *second_name;
};

NEVER_INLINE const struct file_call *weft_files_learn_call(struct files *files,
                                                           const struct weft_submode *submode)
{
    const struct file_call *call = weft_file_call_named(submode->native->name);
    if (VECTOR_REACH(&files->calls, submode->index, NULL)) {
        files->calls.items[submode->index] = call;
    } else {
        files->descriptors.out_of_memory = true;
    }
    return call;
}

static const struct file_fields *fields_of(const struct files *files,
                                           const struct weft_event *event)
{
    static const struct file_fields none;
    const struct file_fields *fields = weft_map_get(&files->fields_by_class, event->class_index);
    return fields ? fields : &none;
}

static const char *name_of(struct files *files, const struct weft_thread *thread, int64_t number)
{
    return weft_descriptors_get(&files->descriptors, thread, number).name;
}

static const char *intern_text(struct files *files, const char *text)
{
    return weft_descriptors_name(&files->descriptors, text, strlen(text));
}

static const char *read_path(struct files *files, const struct weft_event *event,
                             const struct weft_field *field, const char *directory)
{
    const char *text = NULL;
    size_t length = 0;
    if (!weft_event_read_text(event, field, &text, &length) || length == 0) {
        return NULL;
    }
    if (text[0] == '/' || !directory || strlen(directory) > PATH_LIMIT) {
        return weft_descriptors_name(&files->descriptors, text, length);
    }
    files->path.length = 0;
    weft_buffer_printf(&files->path, "%s%s", directory,
                       directory[strlen(directory) - 1] == '/' ? "" : "/");
    weft_buffer_append(&files->path, text, length);
    files->descriptors.out_of_memory |= files->path.failed;
    return weft_descriptors_name(&files->descriptors, files->path.bytes, files->path.length);
}

/* False if the event has no address. */
static bool read_address(const struct file_fields *fields, const struct weft_event *event,
                         char text[INET6_ADDRSTRLEN])
{
    uint8_t bytes[2 * IPV6_PARTS] = {0};
    if (weft_event_integer(event, fields->ipv4[0], -1) != -1) {
        for (size_t i = 0; i < IPV4_PARTS; i++) {
            bytes[i] = (uint8_t)weft_event_integer(event, fields->ipv4[i], 0);
        }
        return inet_ntop(AF_INET, bytes, text, INET6_ADDRSTRLEN) != NULL;
    }
    if (weft_event_integer(event, fields->ipv6[0], -1) == -1) {
        return false;
    }
    for (size_t i = 0; i < IPV6_PARTS; i++) {
        const uint64_t part = (uint64_t)weft_event_integer(event, fields->ipv6[i], 0);
        bytes[2 * i] = (uint8_t)(part >> 8);
        bytes[2 * i + 1] = (uint8_t)part;
    }
    return inet_ntop(AF_INET6, bytes, text, INET6_ADDRSTRLEN) != NULL;
}

/* A client's port is left out: it is new for each connection, and would only scatter the rows. */
static const char *name_socket(struct files *files, const struct weft_event *event)
{
    const struct file_fields *fields = fields_of(files, event);
    char address[INET6_ADDRSTRLEN];
    char name[INET6_ADDRSTRLEN + 48];
    if (!read_address(fields, event, address)) {
        return intern_text(files, "socket");
    }
    if (fields->port) {
        (void)snprintf(name, sizeof name, "socket to %s port %" PRId64, address,
                       weft_event_integer(event, fields->port, 0));
    } else {
        (void)snprintf(name, sizeof name, "socket from %s", address);
    }
    return intern_text(files, name);
}

static struct entry *entry_of(struct files *files, const struct weft_thread *thread)
{
    struct entry *entry = weft_map_get(&files->entry_by_thread, thread->index);
    if (UNLIKELY(!entry)) {
        entry = ARENA_NEW(&files->arena, struct entry);
        if (!entry || !weft_map_put(&files->entry_by_thread, thread->index, entry)) {
            files->descriptors.out_of_memory = true;
            return NULL;
        }
    }
    return entry;
}

/* Those of interest are all of the type int. */
static int64_t argument_of(const struct file_fields *fields, const struct weft_event *event,
                           const struct weft_field *named, unsigned place)
{
    return named || place == 0
               ? weft_event_integer(event, named, -1)
               : (int32_t)weft_event_integer(event, fields->arguments[place - 1], -1);
}

static void enter(struct files *files, const struct weft_activity *activity,
                  const struct weft_event *event)
{
    const struct weft_thread *thread = activity->thread;
    struct entry *entry = entry_of(files, thread);
    if (!entry) {
        return;
    }
    *entry = (struct entry){.call = weft_files_call_named(files, activity->submode)};
    const enum file_action action = entry->call->action;
    if (action == FILE_NOTHING) {
        return;
    }
    const struct file_fields *fields = fields_of(files, event);
    const unsigned char *places = entry->call->places;
    entry->first = argument_of(fields, event, fields->first, places[0]);
    entry->second = argument_of(fields, event, fields->second, places[1]);
    entry->flags = argument_of(fields, event, fields->flags, places[2]);
    if (action == FILE_MULTIPLEX) {
        return;
    }
    entry->name = name_of(files, thread, entry->first);
    if (action == FILE_COPY) {
        entry->second_name = name_of(files, thread, entry->second);
    } else if (action == FILE_OPEN) {
        entry->name = read_path(files, event, fields->path, entry->name);
    } else if (action == FILE_CONNECT) {
        entry->name = name_socket(files, event);
    } else if (action == FILE_CLOSE) {
        /* Another thread may be given the number before this call returns. */
        weft_descriptors_set(&files->descriptors, thread, entry->first, (struct descriptor){0});
    }
}

static void control(struct files *files, const struct weft_thread *thread,
                    const struct entry *entry, int64_t result)
{
    if (entry->second == LINUX_F_DUPFD || entry->second == LINUX_F_DUPFD_CLOEXEC) {
        weft_descriptors_set(&files->descriptors, thread, result,
                             (struct descriptor){entry->name, entry->second != LINUX_F_DUPFD});
    } else if (entry->second == LINUX_F_SETFD) {
        weft_descriptors_set(&files->descriptors, thread, entry->first,
                             (struct descriptor){entry->name, entry->flags & LINUX_FD_CLOEXEC});
    }
}

static void succeed(struct files *files, const struct weft_thread *thread,
                    const struct entry *entry, int64_t result, const struct weft_event *event)
{
    struct descriptors *descriptors = &files->descriptors;
    const int64_t flags = entry->flags == -1 ? 0 : entry->flags;
    struct descriptor made = {entry->name, (flags & LINUX_O_CLOEXEC) != 0};
    switch (entry->call->action) {
    case FILE_MAKE_PAIR:
        made.name = intern_text(files, entry->call->label);
        weft_descriptors_set(descriptors, thread,
                             weft_event_integer(event, fields_of(files, event)->first, -1), made);
        result = weft_event_integer(event, fields_of(files, event)->second, -1);
        break;
    case FILE_MAKE:
        made.name = intern_text(files, entry->call->label);
        break;
    case FILE_ACCEPT:
        made.name = name_socket(files, event);
        break;
    case FILE_CONNECT:
        result = entry->first;
        made.closes_on_exec = weft_descriptors_get(descriptors, thread, result).closes_on_exec;
        break;
    case FILE_CONTROL:
        control(files, thread, entry, result);
        return;
    case FILE_UNSHARE:
        if (flags & LINUX_CLONE_FILES) {
            weft_descriptors_unshare(descriptors, thread, false);
        }
        return;
    case FILE_CLOSE_RANGE:
        if (flags & LINUX_CLOSE_RANGE_UNSHARE) {
            weft_descriptors_unshare(descriptors, thread, false);
        }
        weft_descriptors_close_range(descriptors, thread, (uint32_t)entry->first,
                                     (uint32_t)entry->second, flags & LINUX_CLOSE_RANGE_CLOEXEC);
        return;
    case FILE_OPEN:
    case FILE_DUPLICATE:
        break;
    default:
        return;
    }
    weft_descriptors_set(descriptors, thread, result, made);
}

static struct file_use leave(struct files *files, const struct weft_fact *call,
                             const struct weft_event *event)
{
    const struct weft_thread *thread = call->activity.thread;
    struct entry entry = {
        weft_files_call_named(files, call->activity.submode), -1, -1, -1, NULL, NULL};
    if (!thread || entry.call->action == FILE_NOTHING || entry.call->action == FILE_MULTIPLEX) {
        return (struct file_use){weft_files_call_of(files, call), NULL, NULL};
    }
    const struct entry *seen = weft_map_get(&files->entry_by_thread, thread->index);
    if (seen && seen->call && call->begin_ns != WEFT_TIME_UNKNOWN) {
        entry = *seen;
    }
    if (call->value >= 0 ||
        (entry.call->action == FILE_CONNECT && call->value == -LINUX_EINPROGRESS)) {
        succeed(files, thread, &entry, call->value, event);
    }
    return (struct file_use){entry.call, entry.name, entry.second_name};
}

static void follow_fork(struct files *files, const struct weft_thread *child)
{
    const struct weft_thread *parent = child->parent;
    if (!parent) {
        return;
    }
    const struct entry *entry = weft_map_get(&files->entry_by_thread, parent->index);
    int64_t flags = -1;
    if (entry && entry->call && entry->call->action == FILE_CLONE &&
        parent->call_begin_ns != WEFT_TIME_UNKNOWN) {
        flags = entry->flags != -1 ? entry->flags : entry->first;
    }
    const bool is_thread = child->pid > 0 && child->pid != child->tid;
    weft_descriptors_fork(&files->descriptors, child,
                          flags != -1 ? (flags & LINUX_CLONE_FILES) != 0 : is_thread);
}

struct file_use weft_files_take_fact(struct files *files, const struct weft_fact *fact,
                                     const struct weft_event *event)
{
    if (fact->kind == FACT_CALL_ENTRY) {
        enter(files, &fact->activity, event);
    } else if (fact->kind == WEFT_FACT_SYSCALL && fact->end_ns != WEFT_TIME_UNKNOWN) {
        return leave(files, fact, event);
    } else if (fact->kind == WEFT_FACT_EXEC) {
        weft_descriptors_unshare(&files->descriptors, fact->activity.thread, true);
    } else if (fact->kind == WEFT_FACT_THREAD) {
        follow_fork(files, fact->activity.thread);
    }
    return (struct file_use){0};
}

/* In the dump, `first` is the pid and `second` the address of the table. */
static struct weft_thread *dumped_process(const struct files *files,
                                          const struct file_fields *fields,
                                          const struct weft_event *event)
{
    const int64_t pid = weft_event_integer(event, fields->first, -1);
    return pid > 0 ? weft_state_get_thread(files->state, pid) : NULL;
}

/* The dump runs while tracing goes on, so it only fills gaps. */
enum weft_status weft_files_take_dump(void *context, const struct weft_event *event,
                                      struct weft_error **error)
{
    struct files *files = context;
    const struct file_fields *fields = fields_of(files, event);
    const uint64_t address = (uint64_t)weft_event_integer(event, fields->second, 0);
    struct weft_thread *owner = fields->second && !fields->dumps_processes
                                    ? weft_map_get(&files->owner_by_address, address)
                                    : dumped_process(files, fields, event);
    if (fields->dumps_processes) {
        return !owner || weft_map_put(&files->owner_by_address, address, owner)
                   ? WEFT_OK
                   : weft_fail_memory(error);
    }
    const int64_t number = weft_event_integer(event, fields->number, -1);
    if (owner && !name_of(files, owner, number)) {
        const struct descriptor descriptor = {
            read_path(files, event, fields->path, NULL),
            (weft_event_integer(event, fields->flags, 0) & LINUX_O_CLOEXEC) != 0};
        weft_descriptors_set(&files->descriptors, owner, number, descriptor);
    }
    return WEFT_OK;
}

void weft_files_dump(struct files *files, cut_taker *take, void *context)
{
    const struct weft_state *state = files->state;
    weft_descriptors_dump(&files->descriptors, take, context);
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct weft_thread *thread = state->threads.items[i];
        const struct entry *entry = weft_map_get(&files->entry_by_thread, i);
        if (entry && entry->call->action != FILE_NOTHING &&
            thread->call_begin_ns != WEFT_TIME_UNKNOWN && thread->status != WEFT_THREAD_DEAD) {
            take(context, CUT_RECORD(CUT_FILE_CALL, state->now_ns, CUT_NUMBER(thread->tid),
                                     CUT_NUMBER(entry->first), CUT_NUMBER(entry->second),
                                     CUT_NUMBER(entry->flags), CUT_TEXT(entry->name),
                                     CUT_TEXT(entry->second_name)));
        }
    }
    for (size_t i = 0; i < files->owner_by_address.capacity; i++) {
        const struct map_entry entry = files->owner_by_address.entries[i];
        const struct weft_thread *owner = entry.value;
        if (owner && owner->status != WEFT_THREAD_DEAD) {
            take(context, CUT_RECORD(CUT_FILE_OWNER, state->now_ns, CUT_NUMBER((int64_t)entry.key),
                                     CUT_NUMBER(owner->tid)));
        }
    }
}

static void resume_entry(struct files *files, const struct cut_value *values)
{
    const struct weft_thread *thread =
        weft_state_find_thread(files->state, values[CUT_CALL_TID].integer);
    struct entry *entry = thread ? entry_of(files, thread) : NULL;
    if (entry) {
        *entry = (struct entry){weft_files_call_named(files, thread->submode),
                                values[CUT_CALL_FIRST].integer,
                                values[CUT_CALL_SECOND].integer,
                                values[CUT_CALL_FLAGS].integer,
                                intern_text(files, values[CUT_CALL_NAME].text),
                                intern_text(files, values[CUT_CALL_SECOND_NAME].text)};
    }
}

void weft_files_resume(void *context, const struct cut_record *record)
{
    struct files *files = context;
    const struct cut_value *values = record->values;
    if (record->class_index == CUT_FILE_CALL) {
        resume_entry(files, values);
    } else if (record->class_index == CUT_FILE_OWNER) {
        void *owner = (void *)weft_state_find_thread(files->state, values[CUT_OWNER_TID].integer);
        files->descriptors.out_of_memory |=
            owner && !weft_map_put(&files->owner_by_address,
                                   (uint64_t)values[CUT_OWNER_ADDRESS].integer, owner);
    } else {
        weft_descriptors_resume(&files->descriptors, record);
    }
}

static const struct weft_field *find_element(struct finder *finder, const char *array, int index)
{
    char name[32];
    (void)snprintf(name, sizeof name, "%s[%d]", array, index);
    return weft_find(finder, name);
}

static void find_call_fields(struct finder *finder, const struct file_call *call, bool is_entry,
                             struct file_fields *fields)
{
    if (is_entry) {
        fields->first = weft_find(finder, call->first);
        fields->second = weft_find(finder, call->second);
        fields->flags = weft_find(finder, call->flags);
        fields->path = call->action == FILE_OPEN ? weft_find(finder, call->label) : NULL;
        fields->port = call->action == FILE_CONNECT ? weft_find(finder, "dport") : NULL;
    } else if (call->action == FILE_MAKE_PAIR) {
        const char *array = find_element(finder, "fildes", 0) ? "fildes" : "socket";
        fields->first = find_element(finder, array, 0);
        fields->second = find_element(finder, array, 1);
    }
    if (call->action == (is_entry ? FILE_CONNECT : FILE_ACCEPT)) {
        for (int i = 0; i < IPV4_PARTS; i++) {
            fields->ipv4[i] = find_element(finder, "v4addr", i);
        }
        for (int i = 0; i < IPV6_PARTS; i++) {
            fields->ipv6[i] = find_element(finder, "v6addr", i);
        }
    }
}

static void find_dump_fields(struct finder *finder, struct file_fields *fields)
{
    fields->first = weft_find(finder, "pid");
    fields->second = weft_find(finder, "file_table_address");
    fields->flags = weft_find(finder, "flags");
    fields->path = weft_find(finder, "filename");
    fields->number = weft_find(finder, "fd");
}

enum weft_status weft_files_bind(struct files *files, const struct weft_class *event_class,
                                 bool *is_dump, struct weft_error **error)
{
    struct weft_state *state = files->state;
    struct finder finder = {state, event_class, error, WEFT_OK};
    const bool dumps_processes =
        weft_state_class_is(state, event_class, "lttng_statedump_process_state");
    *is_dump = dumps_processes ||
               weft_state_class_is(state, event_class, "lttng_statedump_file_descriptor");
    const struct weft_submode *submode = weft_state_binding(state, event_class->index)->submode;
    const bool is_entry = weft_state_class_is(state, event_class, "syscall_entry");
    if (submode ? submode->mode != WEFT_MODE_SYSCALL ||
                      weft_files_call_named(files, submode)->action == FILE_NOTHING
                : !is_entry && !*is_dump) {
        return WEFT_OK;
    }
    struct file_fields *fields = ARENA_NEW(&files->arena, struct file_fields);
    if (!fields || !weft_map_put(&files->fields_by_class, event_class->index, fields)) {
        return weft_fail_memory(error);
    }
    if (*is_dump) {
        fields->dumps_processes = dumps_processes;
        find_dump_fields(&finder, fields);
        return finder.status;
    }
    if (submode) {
        find_call_fields(&finder, weft_files_call_named(files, submode), is_entry, fields);
    }
    for (int i = 0; !submode && i < SYSCALL_ARGUMENTS; i++) {
        fields->arguments[i] = find_element(&finder, "args", i);
    }
    return finder.status;
}

void weft_files_release(struct files *files)
{
    weft_descriptors_release(&files->descriptors);
    VECTOR_RELEASE(&files->calls);
    weft_map_release(&files->fields_by_class);
    weft_map_release(&files->entry_by_thread);
    weft_map_release(&files->owner_by_address);
    weft_buffer_release(&files->path);
    weft_arena_release(&files->arena);
}
