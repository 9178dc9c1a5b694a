/* The names, submodes and cgroups of a whole pass, and then its last snapshot. */
#include "kernel/coder.h"

struct hindsight_head {
    size_t snapshot_offset;
    size_t name_count;
    size_t submode_count;
    size_t cgroup_count;
    size_t membership_count;
};

struct saved_submode {
    struct weft_submode submode;
    size_t name_length;
};

static void save_cgroups(struct coder *coder, struct buffer *out)
{
    const struct cgroups *cgroups = &coder->state->cgroups;
    for (size_t i = 0; i < cgroups->all.count; i++) {
        struct cgroup cgroup = *cgroups->all.items[i];
        cgroup.path = weft_code_name_link(coder, cgroup.path);
        cgroup.container = weft_code_name_link(coder, cgroup.container);
        weft_buffer_append(out, &cgroup, sizeof cgroup);
    }
    for (size_t i = 0; i < cgroups->memberships.count; i++) {
        struct membership membership = *cgroups->memberships.items[i];
        membership.cgroup = weft_packed_index(membership.cgroup->index);
        membership.previous = weft_code_membership_link(coder, membership.previous);
        membership.far = NULL;
        weft_buffer_append(out, &membership, sizeof membership);
    }
}

void weft_hindsight_save(struct weft_state *state, struct buffer *out)
{
    struct coder coder = {state, .is_packing = true};
    struct hindsight_head head = {0, state->names.by_number.count, state->submode_list.count,
                                  state->cgroups.all.count, state->cgroups.memberships.count};
    weft_buffer_append(out, &head, sizeof head);
    for (size_t i = 0; i < head.name_count; i++) {
        const struct interned *name = state->names.by_number.items[i];
        weft_buffer_append(out, &name->length, sizeof name->length);
        weft_buffer_append(out, name->bytes, name->length);
    }
    for (size_t i = 0; i < head.submode_count; i++) {
        const struct weft_submode *submode = state->submode_list.items[i];
        const struct saved_submode saved = {
            {submode->mode, submode->is_provisional, .number = submode->number,
             .proved = weft_code_submode_link(&coder, submode->proved)},
            submode->name ? strlen(submode->name) : 0,
        };
        weft_buffer_append(out, &saved, sizeof saved);
        weft_buffer_append(out, submode->name ? submode->name : "", saved.name_length);
    }
    save_cgroups(&coder, out);
    head.snapshot_offset = out->length;
    weft_snapshot_save(state, NULL, out);
    if (!out->failed) {
        memcpy(out->bytes, &head, sizeof head);
    }
}

static bool load_names(struct coder *coder, size_t count)
{
    for (size_t i = 0, length = 0; i < count; i++) {
        const char *name =
            weft_coder_take(coder, &length, sizeof length) ? weft_coder_skip(coder, length) : NULL;
        const struct interned *entry =
            name ? weft_intern(&coder->state->names, name, length) : NULL;
        coder->state->out_of_memory |= name && !entry;
        if (!entry || entry->number != i) {
            return false;
        }
    }
    return true;
}

static bool load_submodes(struct coder *coder, size_t count)
{
    struct weft_state *state = coder->state;
    struct coder again = *coder;
    struct saved_submode saved;
    for (size_t i = 0; i < count; i++) {
        const char *name = weft_coder_take(coder, &saved, sizeof saved)
                               ? weft_coder_skip(coder, saved.name_length)
                               : NULL;
        if (!name || saved.submode.mode >= (enum weft_mode)MODE_COUNT) {
            return false;
        }
        if (i == state->submode_list.count && saved.submode.is_provisional) {
            (void)weft_state_add_provisional_mode(state);
        } else if (i == state->submode_list.count) {
            (void)weft_state_submode_of(state, saved.submode.mode, saved.submode.number, name,
                                        saved.name_length);
        }
        if (i >= state->submode_list.count || state->out_of_memory ||
            state->submode_list.items[i]->mode != saved.submode.mode) {
            return false;
        }
    }
    for (size_t i = 0; i < count && weft_coder_take(&again, &saved, sizeof saved); i++) {
        (void)weft_coder_skip(&again, saved.name_length);
        weft_code_submode_link(coder, weft_packed_index(i))->proved =
            weft_code_submode_link(coder, saved.submode.proved);
    }
    return !coder->has_failed;
}

static bool load_cgroups(struct coder *coder, const struct hindsight_head *head)
{
    struct weft_state *state = coder->state;
    struct cgroups *cgroups = &state->cgroups;
    struct cgroup saved;
    for (size_t i = 0; i < head->cgroup_count && weft_coder_take(coder, &saved, sizeof saved);
         i++) {
        struct cgroup *cgroup = weft_state_cgroup_by_id(state, saved.id);
        if (!cgroup || cgroup->index != i) {
            return false;
        }
        cgroup->path = weft_code_name_link(coder, saved.path);
        cgroup->container = weft_code_name_link(coder, saved.container);
    }
    const size_t used_count = cgroups->membership_count;
    cgroups->membership_count = 0;
    struct membership next;
    size_t index = 0;
    for (size_t i = 0; i < head->membership_count && weft_coder_take(coder, &next, sizeof next);
         i++) {
        if (!weft_unpack_index(coder, next.cgroup, cgroups->all.count, &index) ||
            !weft_state_add_membership(state, next.since_ns, cgroups->all.items[index],
                                       weft_code_membership_link(coder, next.previous))) {
            return false;
        }
    }
    cgroups->membership_count = used_count;
    return !coder->has_failed;
}

bool weft_hindsight_load(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = weft_coder_reading(state, bytes);
    struct hindsight_head head;
    struct snapshot_head last;
    if (!weft_coder_take(&coder, &head, sizeof head) || !load_names(&coder, head.name_count) ||
        !load_submodes(&coder, head.submode_count) || !load_cgroups(&coder, &head) ||
        !weft_coder_take(&coder, &last, sizeof last) ||
        last.thread_count > (size_t)(coder.end - coder.next) / sizeof(struct weft_thread) ||
        !weft_state_make_threads(state, last.thread_count)) {
        return false;
    }
    free(state->final_threads);
    state->final_threads = coder.finals = calloc(last.thread_count + 1, sizeof *coder.finals);
    state->final_count = coder.finals ? last.thread_count : 0;
    state->out_of_memory |= !coder.finals;
    for (size_t i = 0; i < state->final_count; i++) {
        (void)weft_coder_take(&coder, &coder.finals[i], sizeof *coder.finals);
        weft_code_thread(&coder, &coder.finals[i]);
        coder.has_failed |= coder.finals[i].index != i;
        state->threads.items[i]->index = (uint32_t)i;
    }
    return coder.finals && !coder.has_failed;
}

bool weft_hindsight_restore(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = weft_coder_reading(state, bytes);
    struct hindsight_head head;
    return weft_coder_take(&coder, &head, sizeof head) &&
           weft_coder_skip(&coder, head.snapshot_offset - sizeof head) &&
           weft_snapshot_read(&coder);
}
