/* Structures are saved as they are, but for their pointers: each becomes an index counted from 1.
 */
#include "kernel/snapshot.h"

#include "base/limits.h"

struct coder {
    struct weft_state *state;
    bool is_packing;
    struct weft_thread *finals; /* that unpacked threads refer to, if not to the state's own */
    const char *next;           /* of the bytes that are being read */
    const char *end;
    bool has_failed;
};

struct snapshot_head {
    struct recording recording;
    int64_t now_ns;
    int64_t next_edge_ns;
    uint64_t tid_serial;
    size_t next_edge;
    size_t provisional_count;
    size_t membership_count;
    size_t thread_count;
    size_t saved_thread_count;
    size_t cpu_count;
    size_t vtid_count;
    size_t request_count;
    size_t disk_count;
};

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

static const char *skip(struct coder *coder, size_t length)
{
    coder->has_failed |= length > (size_t)(coder->end - coder->next);
    const char *bytes = coder->has_failed ? NULL : coder->next;
    coder->next += bytes ? length : 0;
    return bytes;
}

static bool take(struct coder *coder, void *item, size_t length)
{
    const char *bytes = skip(coder, length);
    if (bytes) {
        memcpy(item, bytes, length);
    }
    return bytes != NULL;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): these stand in a file */
static void *packed(size_t index)
{
    return (void *)(uintptr_t)(index + 1);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static bool unpack_index(struct coder *coder, const void *link, size_t count, size_t *index)
{
    *index = (uintptr_t)link - 1;
    coder->has_failed |= link && *index >= count;
    return *index < count;
}

static struct weft_thread *code_thread_link(struct coder *coder, const struct weft_thread *link)
{
    size_t index = 0;
    if (coder->is_packing) {
        return link ? packed(link->index) : NULL;
    }
    if (!unpack_index(coder, link, coder->state->final_count, &index)) {
        return NULL;
    }
    return coder->finals ? &coder->finals[index] : coder->state->threads.items[index];
}

static struct weft_submode *code_submode_link(struct coder *coder, const struct weft_submode *link)
{
    size_t index = 0;
    if (coder->is_packing) {
        return link ? packed(link->index) : NULL;
    }
    return unpack_index(coder, link, coder->state->submode_list.count, &index)
               ? (struct weft_submode *)coder->state->submode_list.items[index]
               : NULL;
}

static const char *code_name_link(struct coder *coder, const char *link)
{
    const struct intern_set *names = &coder->state->names;
    size_t index = 0;
    if (coder->is_packing) {
        const void *entry = link ? link - offsetof(struct interned, bytes) : NULL;
        return entry ? packed(((const struct interned *)entry)->number) : NULL;
    }
    return unpack_index(coder, link, names->by_number.count, &index)
               ? names->by_number.items[index]->bytes
               : NULL;
}

static const struct membership *code_membership_link(struct coder *coder,
                                                     const struct membership *link)
{
    const struct cgroups *cgroups = &coder->state->cgroups;
    size_t index = 0;
    if (coder->is_packing) {
        return link ? packed(link->index) : NULL;
    }
    return unpack_index(coder, link, cgroups->memberships.count, &index)
               ? cgroups->memberships.items[index]
               : NULL;
}

static void code_activity(struct coder *coder, struct weft_activity *activity)
{
    activity->thread = code_thread_link(coder, activity->thread);
    activity->submode = code_submode_link(coder, activity->submode);
}

static void code_cause(struct coder *coder, struct weft_cause *cause)
{
    cause->thread = code_thread_link(coder, cause->thread);
    cause->interrupt = code_submode_link(coder, cause->interrupt);
}

static void code_thread(struct coder *coder, struct weft_thread *thread)
{
    thread->submode = code_submode_link(coder, thread->submode);
    thread->unproved = code_submode_link(coder, thread->unproved);
    thread->suspended_softirq = code_submode_link(coder, thread->suspended_softirq);
    thread->name = code_name_link(coder, thread->name);
    thread->leader = code_thread_link(coder, thread->leader);
    thread->parent = code_thread_link(coder, thread->parent);
    thread->membership = code_membership_link(coder, thread->membership);
    code_cause(coder, &thread->waker);
}

static void code_cpu(struct coder *coder, struct cpu *cpu)
{
    code_activity(coder, &cpu->activity);
    cpu->thread = code_thread_link(coder, cpu->thread);
    cpu->idle = code_thread_link(coder, cpu->idle);
    for (size_t level = 0; level < FRAME_LIMIT; level++) {
        cpu->frames[level].submode = code_submode_link(coder, cpu->frames[level].submode);
    }
}

static void code_crossing(struct coder *coder, struct crossing *crossing)
{
    code_activity(coder, &crossing->fact.activity);
    crossing->fact.peer = code_thread_link(coder, crossing->fact.peer);
    crossing->fact.cause = crossing->fact.cause ? packed(0) : NULL;
    code_cause(coder, &crossing->cause);
}

void weft_crossing_pack(struct weft_state *state, struct crossing *crossing)
{
    code_crossing(&(struct coder){state, .is_packing = true}, crossing);
}

bool weft_crossing_unpack(struct weft_state *state, struct crossing *crossing)
{
    struct coder coder = {.state = state};
    code_crossing(&coder, crossing);
    return !coder.has_failed;
}

/* Saving. */

static uint32_t digest_of(const struct weft_thread *thread)
{
    return (uint32_t)weft_hash_bytes(thread, sizeof *thread) | 1;
}

static bool is_gone(const struct weft_state *state, const struct weft_thread *thread)
{
    const struct cpu *cpu = weft_state_known_cpu(state, thread->cpu);
    return thread->status == WEFT_THREAD_DEAD && !(cpu && cpu->thread == thread);
}

static bool update_roster(struct thread_roster *roster, const struct weft_state *state)
{
    while (roster->digests.count < state->threads.count) {
        if (!VECTOR_PUSH(&roster->living, (uint32_t)roster->digests.count) ||
            !VECTOR_PUSH(&roster->digests, 0)) {
            return false;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < roster->living.count; i++) {
        const struct weft_thread *thread = state->threads.items[roster->living.items[i]];
        if (is_gone(state, thread)) {
            roster->digests.items[thread->index] = digest_of(thread);
        } else {
            roster->living.items[kept++] = thread->index;
        }
    }
    roster->living.count = kept;
    return true;
}

bool weft_roster_holds(const struct thread_roster *roster, const struct weft_state *state)
{
    for (size_t i = 0; i < roster->digests.count; i++) {
        const uint32_t digest = roster->digests.items[i];
        if (digest != 0 && digest != digest_of(state->threads.items[i])) {
            return false;
        }
    }
    return true;
}

void weft_roster_release(struct thread_roster *roster)
{
    VECTOR_RELEASE(&roster->living);
    VECTOR_RELEASE(&roster->digests);
}

static void save_requests(struct coder *coder, bool is_for_index, struct buffer *out)
{
    const struct requests *requests = &coder->state->requests;
    for (size_t i = 0; i < requests->queue_by_place.capacity; i++) {
        for (const struct queued_request *held = requests->queue_by_place.entries[i].value; held;
             held = held->next) {
            struct request request = held->request;
            request.is_unselected &= !is_for_index;
            code_activity(coder, &request.issuer);
            weft_buffer_append(out, &request, sizeof request);
        }
    }
    for (size_t i = 0; i < requests->disks.count; i++) {
        struct disk_name disk = requests->disks.items[i];
        disk.name = code_name_link(coder, disk.name);
        weft_buffer_append(out, &disk, sizeof disk);
    }
}

void weft_snapshot_save(struct weft_state *state, struct thread_roster *roster, struct buffer *out)
{
    struct coder coder = {state, .is_packing = true};
    out->failed |= roster && !update_roster(roster, state);
    const struct snapshot_head head = {
        .recording = state->recording,
        .now_ns = state->now_ns,
        .next_edge_ns = state->next_edge_ns,
        .tid_serial = state->tid_serial,
        .next_edge = state->next_edge,
        .provisional_count = state->provisional_count,
        .membership_count = state->cgroups.membership_count,
        .thread_count = state->threads.count,
        .saved_thread_count = roster ? roster->living.count : state->threads.count,
        .cpu_count = state->cpu_numbers.count,
        .vtid_count = state->thread_by_vtid.count,
        .request_count = state->requests.count,
        .disk_count = state->requests.disks.count,
    };
    weft_buffer_append(out, &head, sizeof head);
    for (size_t i = 0; i < head.saved_thread_count; i++) {
        struct weft_thread thread = *state->threads.items[roster ? roster->living.items[i] : i];
        code_thread(&coder, &thread);
        weft_buffer_append(out, &thread, sizeof thread);
    }
    for (size_t i = 0; i < head.cpu_count; i++) {
        struct cpu cpu = *weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        cpu.held = (struct held_stretches){0};
        code_cpu(&coder, &cpu);
        weft_buffer_append(out, &cpu, sizeof cpu);
    }
    for (size_t i = 0; i < state->thread_by_vtid.capacity; i++) {
        struct map_entry entry = state->thread_by_vtid.entries[i];
        if (entry.value) {
            entry.value = code_thread_link(&coder, entry.value);
            weft_buffer_append(out, &entry, sizeof entry);
        }
    }
    save_requests(&coder, roster != NULL, out);
}

static void save_cgroups(struct coder *coder, struct buffer *out)
{
    const struct cgroups *cgroups = &coder->state->cgroups;
    for (size_t i = 0; i < cgroups->all.count; i++) {
        struct cgroup cgroup = *cgroups->all.items[i];
        cgroup.path = code_name_link(coder, cgroup.path);
        cgroup.container = code_name_link(coder, cgroup.container);
        weft_buffer_append(out, &cgroup, sizeof cgroup);
    }
    for (size_t i = 0; i < cgroups->memberships.count; i++) {
        struct membership membership = *cgroups->memberships.items[i];
        membership.cgroup = packed(membership.cgroup->index);
        membership.previous = code_membership_link(coder, membership.previous);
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
             .proved = code_submode_link(&coder, submode->proved)},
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

/* Loading. */

static struct coder reader_of(struct weft_state *state, const struct buffer *bytes)
{
    return (struct coder){state, .next = bytes->bytes, .end = bytes->bytes + bytes->length};
}

static bool load_names(struct coder *coder, size_t count)
{
    for (size_t i = 0, length = 0; i < count; i++) {
        const char *name = take(coder, &length, sizeof length) ? skip(coder, length) : NULL;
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
        const char *name =
            take(coder, &saved, sizeof saved) ? skip(coder, saved.name_length) : NULL;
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
    for (size_t i = 0; i < count && take(&again, &saved, sizeof saved); i++) {
        (void)skip(&again, saved.name_length);
        code_submode_link(coder, packed(i))->proved =
            code_submode_link(coder, saved.submode.proved);
    }
    return !coder->has_failed;
}

static bool load_cgroups(struct coder *coder, const struct hindsight_head *head)
{
    struct weft_state *state = coder->state;
    struct cgroups *cgroups = &state->cgroups;
    struct cgroup saved;
    for (size_t i = 0; i < head->cgroup_count && take(coder, &saved, sizeof saved); i++) {
        struct cgroup *cgroup = weft_state_cgroup_by_id(state, saved.id);
        if (!cgroup || cgroup->index != i) {
            return false;
        }
        cgroup->path = code_name_link(coder, saved.path);
        cgroup->container = code_name_link(coder, saved.container);
    }
    const size_t used_count = cgroups->membership_count;
    cgroups->membership_count = 0;
    struct membership next;
    size_t index = 0;
    for (size_t i = 0; i < head->membership_count && take(coder, &next, sizeof next); i++) {
        if (!unpack_index(coder, next.cgroup, cgroups->all.count, &index) ||
            !weft_state_add_membership(state, next.since_ns, cgroups->all.items[index],
                                       code_membership_link(coder, next.previous))) {
            return false;
        }
    }
    cgroups->membership_count = used_count;
    return !coder->has_failed;
}

bool weft_hindsight_load(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = reader_of(state, bytes);
    struct hindsight_head head;
    struct snapshot_head last;
    if (!take(&coder, &head, sizeof head) || !load_names(&coder, head.name_count) ||
        !load_submodes(&coder, head.submode_count) || !load_cgroups(&coder, &head) ||
        !take(&coder, &last, sizeof last) ||
        last.thread_count > (size_t)(coder.end - coder.next) / sizeof(struct weft_thread) ||
        !weft_state_make_threads(state, last.thread_count)) {
        return false;
    }
    free(state->final_threads);
    state->final_threads = coder.finals = calloc(last.thread_count + 1, sizeof *coder.finals);
    state->final_count = coder.finals ? last.thread_count : 0;
    state->out_of_memory |= !coder.finals;
    for (size_t i = 0; i < state->final_count; i++) {
        (void)take(&coder, &coder.finals[i], sizeof *coder.finals);
        code_thread(&coder, &coder.finals[i]);
        coder.has_failed |= coder.finals[i].index != i;
        state->threads.items[i]->index = (uint32_t)i;
    }
    return coder.finals && !coder.has_failed;
}

static const struct weft_thread *own_thread(const struct weft_state *state,
                                            const struct weft_thread *final)
{
    return final ? state->threads.items[final->index] : NULL;
}

static void restore_threads(struct coder *coder, const struct snapshot_head *head)
{
    struct weft_state *state = coder->state;
    state->threads.count = head->thread_count;
    for (size_t i = 0; head->saved_thread_count < head->thread_count && i < head->thread_count;
         i++) {
        struct weft_thread *thread = state->threads.items[i];
        *thread = state->final_threads[i];
        thread->leader = own_thread(state, thread->leader);
        thread->parent = own_thread(state, thread->parent);
        thread->waker.thread = own_thread(state, thread->waker.thread);
    }
    struct weft_thread thread;
    for (size_t i = 0; i < head->saved_thread_count && take(coder, &thread, sizeof thread); i++) {
        code_thread(coder, &thread);
        coder->has_failed |= thread.index >= head->thread_count;
        if (!coder->has_failed) {
            *state->threads.items[thread.index] = thread;
        }
    }
}

/* A tid is held by whoever took it last, unless an exec has since moved that thread to another. */
static void restore_tids(struct weft_state *state)
{
    weft_map_release(&state->thread_by_tid);
    for (size_t i = 0; i < state->threads.count; i++) {
        struct weft_thread *thread = state->threads.items[i];
        const struct weft_thread *holder = weft_state_find_thread(state, thread->tid);
        if (thread->tid_serial > (holder ? holder->tid_serial : 0)) {
            state->out_of_memory |=
                !weft_map_put(&state->thread_by_tid, (uint64_t)thread->tid, thread);
        }
    }
    for (size_t i = 0; i < state->threads.count; i++) {
        const struct weft_thread *thread = state->threads.items[i];
        const struct weft_thread *holder = thread->first_tid != thread->tid
                                               ? weft_state_find_thread(state, thread->first_tid)
                                               : NULL;
        if (holder && holder->tid_serial < thread->tid_serial) {
            (void)weft_map_remove(&state->thread_by_tid, (uint64_t)thread->first_tid);
        }
    }
}

static void restore_cpus(struct coder *coder, size_t count)
{
    struct weft_state *state = coder->state;
    for (size_t i = 0; i < state->cpu_by_number.count; i++) {
        weft_cpu_destroy(state->cpu_by_number.items[i]);
    }
    state->cpu_by_number.count = state->cpu_numbers.count = 0;
    state->spilled_count = 0;
    if (count > state->restored_cpu_count) {
        state->restored_cpus = weft_arena_array(&state->arena, count, sizeof(struct cpu));
        state->restored_cpu_count = state->restored_cpus ? count : 0;
        state->out_of_memory |= !state->restored_cpus;
    }
    for (size_t i = 0; i < count && !state->out_of_memory; i++) {
        struct cpu *cpu = &state->restored_cpus[i];
        if (!take(coder, cpu, sizeof *cpu)) {
            return;
        }
        code_cpu(coder, cpu);
        cpu->held = (struct held_stretches){.begin_ns = cpu->stretch_begin_ns};
        for (size_t vector = 0; !(state->topics & TOPIC_RAISES) && vector < SOFTIRQ_COUNT;
             vector++) {
            cpu->raised_ns[vector] = WEFT_TIME_UNKNOWN;
        }
        coder->has_failed |= (uint32_t)cpu->activity.cpu >= LIMIT_CPUS || cpu->depth >= FRAME_LIMIT;
        state->out_of_memory |= !coder->has_failed && !weft_state_list_cpu(state, cpu);
    }
}

static void restore_requests(struct coder *coder, const struct snapshot_head *head)
{
    struct weft_state *state = coder->state;
    weft_requests_release(&state->requests);
    struct request request;
    for (size_t i = 0; i < head->request_count && take(coder, &request, sizeof request); i++) {
        code_activity(coder, &request.issuer);
        if (state->topics & TOPIC_CAUSES) {
            weft_requests_add(state, &request);
        }
    }
    struct disk_name disk;
    for (size_t i = 0; i < head->disk_count && take(coder, &disk, sizeof disk); i++) {
        disk.name = code_name_link(coder, disk.name);
        state->out_of_memory |= !VECTOR_PUSH(&state->requests.disks, disk);
    }
}

static bool restore(struct coder *coder)
{
    struct weft_state *state = coder->state;
    struct snapshot_head head;
    if (!take(coder, &head, sizeof head) || head.thread_count > state->final_count ||
        head.cpu_count > LIMIT_CPUS || head.next_edge > state->edges.count ||
        head.provisional_count > state->provisional_modes.count ||
        head.membership_count > state->cgroups.memberships.count) {
        return false;
    }
    state->recording = head.recording;
    state->now_ns = head.now_ns;
    state->next_edge_ns = head.next_edge_ns;
    state->tid_serial = head.tid_serial;
    state->next_edge = head.next_edge;
    state->provisional_count = head.provisional_count;
    state->cgroups.membership_count = head.membership_count;
    restore_threads(coder, &head);
    restore_tids(state);
    restore_cpus(coder, head.cpu_count);
    weft_map_release(&state->thread_by_vtid);
    struct map_entry entry;
    for (size_t i = 0; i < head.vtid_count && take(coder, &entry, sizeof entry); i++) {
        struct weft_thread *thread = code_thread_link(coder, entry.value);
        state->out_of_memory |= thread && !weft_map_put(&state->thread_by_vtid, entry.key, thread);
    }
    restore_requests(coder, &head);
    return !coder->has_failed && !state->out_of_memory;
}

bool weft_snapshot_restore(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = reader_of(state, bytes);
    return restore(&coder);
}

bool weft_hindsight_restore(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = reader_of(state, bytes);
    struct hindsight_head head;
    return take(&coder, &head, sizeof head) && skip(&coder, head.snapshot_offset - sizeof head) &&
           restore(&coder);
}
