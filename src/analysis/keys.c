#include "analysis/keys.h"

#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/error.h"
#include "kernel/cgroups.h"

void weft_keys_append(struct keys *keys, const struct weft_key *key)
{
    if (!weft_keys_have(keys, key->kind)) {
        keys->chosen[keys->count++] = key;
        keys->kinds |= 1U << key->kind;
    }
}

void weft_keys_prepend(struct keys *keys, const struct weft_key *key)
{
    const struct keys former = *keys;
    if (!weft_keys_have(keys, key->kind)) {
        *keys = (struct keys){0};
        weft_keys_append(keys, key);
        for (size_t i = 0; i < former.count; i++) {
            weft_keys_append(keys, former.chosen[i]);
        }
    }
}

static enum weft_status refuse(const struct weft_key *offered, const char *name, size_t length,
                               struct weft_error **error)
{
    struct buffer names = {0};
    for (const struct weft_key *key = offered; key->name; key++) {
        if (key == offered || strcmp(key->name, key[-1].name) != 0) {
            weft_buffer_printf(&names, "%s%s", key == offered ? "" : ", ", key->name);
        }
    }
    const enum weft_status status =
        names.failed ? weft_fail_memory(error)
                     : weft_fail(error, WEFT_ERROR_USAGE, "--by has no key '%.*s'; the keys are %s",
                                 (int)length, name, names.bytes);
    weft_buffer_release(&names);
    return status;
}

enum weft_status weft_keys_choose(struct keys *keys, const struct weft_key *offered,
                                  const char *list, struct weft_error **error)
{
    static const char separators[] = ", ";
    if (!list) {
        for (const struct weft_key *key = offered; key->name; key++) {
            if (!(1 << key->kind & KINDS_OF_CGROUP)) {
                weft_keys_append(keys, key);
            }
        }
        return WEFT_OK;
    }
    for (list += strspn(list, separators); *list; list += strspn(list, separators)) {
        const size_t length = strcspn(list, separators);
        bool is_offered = false;
        for (const struct weft_key *key = offered; key->name; key++) {
            if (strlen(key->name) == length && strncasecmp(key->name, list, length) == 0) {
                weft_keys_append(keys, key);
                is_offered = true;
            }
        }
        if (!is_offered) {
            return refuse(offered, list, length, error);
        }
        list += length;
    }
    return WEFT_OK;
}

/* With the key process, the pid is there already. */
static bool is_redundant(const struct keys *keys, const struct weft_key *key)
{
    return key->kind == WEFT_KEY_PID && weft_keys_have(keys, WEFT_KEY_PROCESS);
}

size_t weft_keys_columns(const struct keys *keys, struct weft_tally_column *columns)
{
    const char *names[KEY_COLUMN_LIMIT];
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++) {
        const struct weft_key *key = keys->chosen[i];
        if (key->kind == WEFT_KEY_PROCESS) {
            names[count++] = "pid";
            names[count++] = "process";
            names[count++] = ".process_birth";
        } else if (key->kind == WEFT_KEY_THREAD) {
            names[count++] = "tid";
            names[count++] = "thread";
            names[count++] = ".birth";
            names[count++] = ".first_tid";
        } else if (!is_redundant(keys, key)) {
            names[count++] = key->column ? key->column : key->name;
        }
    }
    for (size_t i = 0; i < count; i++) {
        columns[i] = (struct weft_tally_column){names[i], WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY};
    }
    return count;
}

static struct weft_cell id_cell(int64_t id)
{
    return id == -1 ? (struct weft_cell){0} : weft_cell_signed(id);
}

static struct weft_cell number_cell(int64_t number)
{
    return number == WEFT_NO_NUMBER ? (struct weft_cell){0} : weft_cell_signed(number);
}

static struct weft_cell *put_process(struct weft_cell *cell, const struct weft_thread *thread)
{
    const struct weft_thread *leader = thread ? thread->leader : NULL;
    *cell++ = id_cell(thread ? thread->pid : -1);
    *cell++ = weft_cell_text(thread ? weft_thread_process_name(thread) : NULL);
    *cell++ = weft_cell_time(leader ? leader->birth_ns : WEFT_TIME_UNKNOWN);
    return cell;
}

static struct weft_cell *put_thread(struct weft_cell *cell, const struct weft_thread *thread)
{
    *cell++ = id_cell(thread ? thread->tid : -1);
    *cell++ = weft_cell_text(thread ? thread->name : NULL);
    *cell++ = weft_cell_time(thread ? thread->birth_ns : WEFT_TIME_UNKNOWN);
    *cell++ = id_cell(thread ? thread->first_tid : -1);
    return cell;
}

static struct weft_cell submode_cell(enum weft_key_kind kind, const struct weft_submode *submode)
{
    if (!submode) {
        return weft_cell_text(kind == WEFT_KEY_MODE ? weft_mode_name(WEFT_MODE_UNKNOWN) : NULL);
    }
    submode = weft_submode_settled(submode);
    if (kind == WEFT_KEY_SUBMODE_NUMBER) {
        return id_cell(submode->number);
    }
    return weft_cell_text(kind == WEFT_KEY_MODE ? weft_mode_name(submode->mode) : submode->name);
}

static struct weft_cell single_cell(enum weft_key_kind kind, const struct weft_host *host,
                                    const struct weft_subject *subject)
{
    if (kind >= WEFT_KEY_CELL) {
        const struct weft_cell *cells = (const void *)subject->detail;
        return cells ? cells[kind - WEFT_KEY_CELL] : (struct weft_cell){0};
    }
    switch (kind) {
    case WEFT_KEY_HOST:
        return weft_cell_text(weft_host_name(host));
    case WEFT_KEY_CPU:
        return id_cell(subject->activity.cpu);
    case WEFT_KEY_COMMAND:
        return weft_cell_text(
            subject->activity.thread ? weft_thread_process_name(subject->activity.thread) : NULL);
    case WEFT_KEY_PID:
        return id_cell(subject->activity.thread ? subject->activity.thread->pid : -1);
    case WEFT_KEY_TEXT:
        return weft_cell_text(subject->text);
    case WEFT_KEY_DETAIL:
        return weft_cell_text(subject->detail);
    case WEFT_KEY_NUMBER:
        return number_cell(subject->number);
    case WEFT_KEY_VALUE:
        return subject->detail ? weft_cell_text(subject->detail) : number_cell(subject->number);
    case WEFT_KEY_INTEGER:
        return subject->detail ? weft_cell_unsigned((uint64_t)subject->number)
                               : weft_cell_signed(subject->number);
    default:
        return submode_cell(kind, subject->activity.submode);
    }
}

size_t weft_keys_cells(const struct keys *keys, const struct weft_host *host,
                       const struct weft_subject *subject, const struct cgroup *cgroup,
                       struct weft_cell *cells)
{
    struct weft_cell *cell = cells;
    for (size_t i = 0; i < keys->count; i++) {
        const struct weft_key *key = keys->chosen[i];
        if (key->kind == WEFT_KEY_PROCESS) {
            cell = put_process(cell, subject->activity.thread);
        } else if (key->kind == WEFT_KEY_THREAD) {
            cell = put_thread(cell, subject->activity.thread);
        } else if (key->kind == WEFT_KEY_CGROUP) {
            *cell++ = weft_cell_text(cgroup ? cgroup->path : NULL);
        } else if (key->kind == WEFT_KEY_CONTAINER) {
            *cell++ = weft_cell_text(cgroup ? cgroup->container : NULL);
        } else if (!is_redundant(keys, key)) {
            *cell++ = single_cell(key->kind, host, subject);
        }
    }
    return (size_t)(cell - cells);
}
