#include "history/cache.h"

#include <fcntl.h>
#include <unistd.h>

#include "io/scratch.h"
#include "trace/set.h"

enum {
    MOST_KEPT_WITH_SET = 64 /* each takes a descriptor */
};

static bool has_place(const struct weft_traces *traces, const struct index_key *key)
{
    return key->is_lasting && !(traces->options.flags & WEFT_TRACES_NO_INDEX);
}

/* Under the set's lock. */
static struct kept_index *kept_with(const struct weft_traces *traces, const struct index_key *key)
{
    for (size_t i = 0; i < traces->indexes.count; i++) {
        if (memcmp(traces->indexes.items[i].key, key->digest, sizeof key->digest) == 0) {
            return &traces->indexes.items[i];
        }
    }
    return NULL;
}

/* Under the set's lock. A key that is not noted is only not handed over. */
static void note_sought(const struct weft_traces *traces, const struct index_key *key)
{
    bool is_noted = !traces->team;
    for (size_t i = 0; i < traces->sought_indexes.count; i++) {
        is_noted |=
            memcmp(traces->sought_indexes.items[i].key, key->digest, sizeof key->digest) == 0;
    }
    struct kept_index sought = {.descriptor = -1};
    memcpy(sought.key, key->digest, sizeof sought.key);
    (void)(is_noted || VECTOR_PUSH(&((struct weft_traces *)traces)->sought_indexes, sought));
}

int weft_cache_find(const struct weft_traces *traces, const struct index_key *key)
{
    pthread_mutex_lock(weft_traces_lock(traces));
    note_sought(traces, key);
    const struct kept_index *kept = kept_with(traces, key);
    int descriptor = kept ? fcntl(kept->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    pthread_mutex_unlock(weft_traces_lock(traces));
    return descriptor < 0 && has_place(traces, key) ? weft_cache_folder_open(key->digest)
                                                    : descriptor;
}

void weft_cache_keep(const struct weft_traces *traces, const struct index_key *key, int descriptor)
{
    weft_cache_drop(traces, key);
    if (has_place(traces, key) && weft_cache_folder_store(key->digest, descriptor)) {
        return;
    }
    struct kept_index kept = {.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
    memcpy(kept.key, key->digest, sizeof kept.key);
    pthread_mutex_lock(weft_traces_lock(traces));
    const bool is_kept = kept.descriptor >= 0 && traces->indexes.count < MOST_KEPT_WITH_SET &&
                         VECTOR_PUSH(&((struct weft_traces *)traces)->indexes, kept);
    pthread_mutex_unlock(weft_traces_lock(traces));
    if (!is_kept && kept.descriptor >= 0) {
        close(kept.descriptor);
    }
}

void weft_cache_drop(const struct weft_traces *traces, const struct index_key *key)
{
    struct weft_traces *set = (struct weft_traces *)traces;
    pthread_mutex_lock(&set->lock);
    note_sought(traces, key);
    struct kept_index *kept = kept_with(set, key);
    if (kept) {
        close(kept->descriptor);
        *kept = set->indexes.items[--set->indexes.count];
    }
    pthread_mutex_unlock(&set->lock);
    if (has_place(traces, key)) {
        weft_cache_folder_remove(key->digest);
    }
}

void weft_cache_keep_packet_lists(const struct weft_traces *traces)
{
    struct weft_traces *set = (struct weft_traces *)traces;
    pthread_mutex_lock(&set->lock);
    for (; set->packet_lists.count > 0; set->packet_lists.count--) {
        struct packet_list *list = &set->packet_lists.items[set->packet_lists.count - 1];
        int descriptor = -1;
        if (weft_scratch_create(&descriptor, NULL) == WEFT_OK) {
            (void)(weft_scratch_append(descriptor, list->bytes.bytes, list->bytes.length, NULL) ==
                       WEFT_OK &&
                   weft_cache_folder_store(list->key, descriptor));
            close(descriptor);
        }
        weft_buffer_release(&list->bytes);
    }
    pthread_mutex_unlock(&set->lock);
}
