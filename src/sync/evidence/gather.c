#include <string.h>
#include <sys/stat.h>

#include "sync/evidence/evidence.h"
#include "sync/evidence/sides.h"

enum {
    HEAD_BYTES = 8192
};

static const struct evidence_module *const modules[] = {
    &weft_network_evidence, &weft_probe_evidence,   &weft_socket_evidence, &weft_stamp_evidence,
    &weft_key_evidence,     &weft_capture_evidence, &weft_lttv_evidence,   &weft_list_evidence,
};

const struct evidence_module *weft_evidence_module(size_t index)
{
    return index < COUNT_OF(modules) ? modules[index] : NULL;
}

static enum weft_status recognise(struct input_file file, const struct evidence_module **module,
                                  struct weft_error **error)
{
    const char *path = file.path;
    /* Files are read more than once, and opening a pipe would disturb it. */
    struct stat found;
    if (!file.is_member && stat(path, &found) == 0 && !S_ISREG(found.st_mode)) {
        return weft_fail_in(error, WEFT_ERROR_INVALID, path, "not a regular file");
    }
    char head[HEAD_BYTES + 1] = "";
    size_t length = HEAD_BYTES;
    TRY(weft_file_read(NULL, &file, 0, head, &length, error));
    for (size_t i = 0; i < COUNT_OF(modules); i++) {
        if (modules[i]->recognise && modules[i]->recognise(path, head, length)) {
            *module = modules[i];
            return WEFT_OK;
        }
    }
    return weft_fail_in(error, WEFT_ERROR_INVALID, path,
                        "neither a packet capture nor a list of messages");
}

bool weft_is_capture(struct input_file file)
{
    const struct evidence_module *module = NULL;
    return recognise(file, &module, NULL) == WEFT_OK && module == &weft_capture_evidence;
}

bool weft_sync_is_evidence(const char *path)
{
    const struct evidence_module *module = NULL;
    struct arena arena = {0};
    path_vector captures = {0};
    const bool is_evidence =
        recognise(weft_evidence_file(path), &module, NULL) == WEFT_OK ||
        weft_is_packed_capture(path) ||
        (weft_list_captures(path, &arena, &captures, NULL) == WEFT_OK && captures.count > 0);
    VECTOR_RELEASE(&captures);
    weft_arena_release(&arena);
    return is_evidence;
}

enum weft_status weft_list_evidence_files(struct weft_sync *sync, const char *const **paths,
                                          struct weft_error **error)
{
    path_vector files = {0};
    enum weft_status status = WEFT_OK;
    for (const char *const *path = *paths; status == WEFT_OK && path && *path; path++) {
        const size_t count = files.count;
        status = weft_list_captures(*path, &sync->arena, &files, error);
        if (status == WEFT_OK && files.count == count && !VECTOR_PUSH(&files, *path)) {
            status = weft_fail_memory(error);
        }
    }
    if (status == WEFT_OK && !(VECTOR_PUSH(&files, NULL) &&
                               (*paths = weft_arena_copy(&sync->arena, files.items,
                                                         files.count * sizeof *files.items)))) {
        status = weft_fail_memory(error);
    }
    VECTOR_RELEASE(&files);
    return status;
}

enum step {
    STEP_NAME_HOSTS,
    STEP_SURVEY,
    STEP_READ_FILE,
};

static enum weft_status take_step(struct gathering *gathering, enum step step,
                                  struct weft_error **error)
{
    for (size_t i = 0; i < gathering->files.all.count; i++) {
        const struct input_file *file = &gathering->files.all.items[i];
        const struct evidence_module *module = NULL;
        TRY(recognise(*file, &module, error));
        file_step *const steps[] = {module->name_hosts, module->survey, module->read};
        TRY(steps[step] ? steps[step](gathering, file, error) : WEFT_OK);
    }
    return WEFT_OK;
}

enum weft_status weft_gathering_name(struct gathering *gathering, const char *name, size_t length,
                                     uint32_t *number, struct weft_error **error)
{
    const struct interned *known = weft_intern(&gathering->names, name, length);
    if (!known) {
        return weft_fail_memory(error);
    }
    *number = (uint32_t)known->number;
    return WEFT_OK;
}

static enum weft_status take_listed(struct gathering *gathering, struct weft_error **error)
{
    struct weft_sync *sync = gathering->sync;
    struct sync_host *hosts = sync->hosts.items;
    TRY(weft_spool_sort(&gathering->listed, error));
    struct spool_reader reader;
    weft_spool_read(&gathering->listed, 0, gathering->listed.count, &reader);
    for (const struct weft_message *row; (row = weft_spool_next(&reader));) {
        struct weft_message message = *row;
        message.sender = gathering->indexes.items[row->sender];
        message.receiver = gathering->indexes.items[row->receiver];
        if (!weft_team_owns(sync->team, weft_message_pair_key(&message))) {
            continue;
        }
        hosts[message.sender].counters[HOST_PACKETS]++;
        hosts[message.receiver].counters[HOST_PACKETS]++;
        weft_host_cover(&hosts[message.sender], message.send_ns);
        weft_host_cover(&hosts[message.receiver], message.receive_ns);
        if (!(sync->flags & WEFT_SYNC_READ_ONLY) &&
            (message.sender != message.receiver || (sync->flags & WEFT_SYNC_LOOPBACK))) {
            TRY(weft_sync_add_message(sync, &sync->messages, message, error));
        }
    }
    return weft_spool_finish(&reader, error);
}

static enum weft_status list_hosts(struct gathering *gathering, struct weft_error **error)
{
    for (size_t i = 0; gathering->traces && i < weft_traces_host_count(gathering->traces); i++) {
        const char *name = weft_host_name(weft_traces_host(gathering->traces, i));
        uint32_t number = 0;
        TRY(weft_gathering_name(gathering, name, strlen(name), &number, error));
    }
    TRY(take_step(gathering, STEP_NAME_HOSTS, error));
    const size_t count = gathering->names.by_number.count;
    struct interned *const *names = gathering->names.by_number.items;
    for (size_t i = 0; i < count; i++) {
        TRY(weft_sync_add_host(gathering->sync, names[i]->bytes, error));
    }
    weft_sync_order_hosts(gathering->sync);
    for (size_t i = 0; i < count; i++) {
        size_t host = 0;
        weft_sync_find_host(gathering->sync, names[i]->bytes, &host);
        if (!VECTOR_PUSH(&gathering->indexes, (uint32_t)host)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status add_given_address(struct weft_sync *sync, const char *given,
                                          struct weft_error **error)
{
    const char *equals = strrchr(given, '=');
    struct address_owner owner = {.is_given = true};
    if (!equals || !weft_address_parse(equals + 1, &owner.address)) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "\"%s\" is not HOST=ADDRESS, such as alpha=10.0.0.1", given);
    }
    const char *name = weft_arena_copy(&sync->arena, given, (size_t)(equals - given));
    if (!name) {
        return weft_fail_memory(error);
    }
    TRY(weft_sync_require_host(sync, name, &owner.host, error));
    return VECTOR_PUSH(&sync->owners, owner) ? WEFT_OK : weft_fail_memory(error);
}

/* What one process learnt of a host. */
struct host_facts {
    uint64_t host;
    int64_t tick_ns;
    int64_t first_ns;
    int64_t last_ns;
    uint64_t counters[HOST_COUNTERS];
};

static enum weft_status share_hosts(struct weft_sync *sync, struct weft_error **error)
{
    VECTOR(struct host_facts) all = {0};
    if (!VECTOR_RESERVE(&all, sync->hosts.count)) {
        return weft_fail_memory(error);
    }
    for (size_t i = 0; i < sync->hosts.count; i++) {
        struct sync_host *host = &sync->hosts.items[i];
        all.items[all.count] =
            (struct host_facts){i, host->tick_ns, host->first_ns, host->last_ns, {0}};
        memcpy(all.items[all.count].counters, host->counters, sizeof host->counters);
        memset(host->counters, 0, sizeof host->counters);
        all.count += host->first_ns <= host->last_ns;
    }
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(sync->team, &all, &status, error);
    for (size_t i = 0; i < all.count; i++) {
        const struct host_facts *facts = &all.items[i];
        struct sync_host *host = &sync->hosts.items[facts->host];
        host->tick_ns = MAXIMUM(host->tick_ns, facts->tick_ns);
        weft_host_cover(host, facts->first_ns);
        weft_host_cover(host, facts->last_ns);
        for (size_t counter = 0; counter < HOST_COUNTERS; counter++) {
            host->counters[counter] += facts->counters[counter];
        }
    }
    VECTOR_RELEASE(&all);
    return status;
}

/* One process read each capture, and all must have the same warnings. */
static enum weft_status warn_of_cuts(struct gathering *gathering, struct weft_error **error)
{
    enum weft_status status = WEFT_OK;
    TEAM_GATHER(gathering->sync->team, &gathering->cuts, &status, error);
    TRY(status);
    for (size_t file = 0; file < gathering->files.all.count; file++) {
        for (size_t i = 0; i < gathering->cuts.count; i++) {
            if (gathering->cuts.items[i] == file) {
                TRY(weft_sync_warn(gathering->sync, error,
                                   "%s: it ends within a packet; only the earlier ones are used",
                                   gathering->files.all.items[file].path));
            }
        }
    }
    return WEFT_OK;
}

enum weft_status weft_gather(struct gathering *gathering, struct weft_error **error)
{
    struct weft_sync *sync = gathering->sync;
    gathering->sightings = weft_spool_make(sizeof(struct sighting), weft_sighting_order);
    gathering->sightings.bucket = weft_sighting_bucket;
    gathering->listed = weft_spool_make(sizeof(struct weft_message), NULL);
    TRY(weft_check_keys(gathering, error));
    for (const char *const *path = gathering->options->evidence; path && *path; path++) {
        TRY(weft_evidence_files_add(&gathering->files, *path, error));
    }
    TRY(list_hosts(gathering, error));
    TRY(weft_sync_choose_hosts(sync, gathering->traces, gathering->options, error));
    TRY(take_listed(gathering, error));
    weft_spool_empty(&gathering->listed);
    TRY(gathering->traces ? weft_gather_events(gathering, error) : WEFT_OK);
    for (const char *const *given = gathering->options->addresses; given && *given; given++) {
        TRY(add_given_address(sync, *given, error));
    }
    TRY(take_step(gathering, STEP_SURVEY, error));
    TRY(gathering->sides ? weft_sides_decide(gathering->sides, sync, error) : WEFT_OK);
    TRY(take_step(gathering, STEP_READ_FILE, error));
    TRY(warn_of_cuts(gathering, error));
    return share_hosts(sync, error);
}

void weft_gathering_release(struct gathering *gathering)
{
    weft_spool_empty(&gathering->sightings);
    weft_spool_empty(&gathering->listed);
    weft_evidence_files_release(&gathering->files);
    weft_intern_release(&gathering->names);
    VECTOR_RELEASE(&gathering->indexes);
    VECTOR_RELEASE(&gathering->cuts);
    weft_sides_destroy(gathering->sides);
}
