#include "kernel/snapshot.h"

#include "base/limits.h"
#include "kernel/coder.h"

static uint32_t digest_of(const struct weft_thread *thread)
{
    return (uint32_t)weft_hash_bytes(thread, sizeof *thread) | 1;
}

static bool is_gone(const struct weft_state *state, const struct weft_thread *thread)
{
    bool is_so = thread->status == WEFT_THREAD_DEAD;
    /* Where switches were lost, any CPU may still claim it. */
    for (size_t i = 0; is_so && i < state->cpu_numbers.count; i++) {
        is_so = weft_state_known_cpu(state, state->cpu_numbers.items[i])->thread != thread;
    }
    return is_so;
}

bool weft_roster_update(struct thread_roster *roster, const struct weft_state *state)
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
            weft_code_activity(coder, &request.issuer);
            weft_buffer_append(out, &request, sizeof request);
        }
    }
    for (size_t i = 0; i < requests->disks.count; i++) {
        struct disk_name disk = requests->disks.items[i];
        disk.name = weft_code_name_link(coder, disk.name);
        weft_buffer_append(out, &disk, sizeof disk);
    }
}

static void drop_retaken_tids(struct weft_state *state)
{
    size_t kept = 0;
    for (size_t i = 0; i < state->vacated_tids.count; i++) {
        const int64_t tid = state->vacated_tids.items[kept] = state->vacated_tids.items[i];
        kept += !weft_state_find_thread(state, tid);
    }
    state->vacated_tids.count = kept;
}

void weft_snapshot_save(struct weft_state *state, struct thread_roster *roster, struct buffer *out)
{
    struct coder coder = {state, .is_packing = true};
    out->failed |= roster && !weft_roster_update(roster, state);
    drop_retaken_tids(state);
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
        .vacated_count = state->vacated_tids.count,
    };
    weft_buffer_append(out, &head, sizeof head);
    for (size_t i = 0; i < head.saved_thread_count; i++) {
        struct weft_thread thread = *state->threads.items[roster ? roster->living.items[i] : i];
        weft_code_thread(&coder, &thread);
        weft_buffer_append(out, &thread, sizeof thread);
    }
    for (size_t i = 0; i < head.cpu_count; i++) {
        struct cpu cpu = *weft_state_known_cpu(state, state->cpu_numbers.items[i]);
        cpu.held = (struct held_stretches){0};
        weft_code_cpu(&coder, &cpu);
        weft_buffer_append(out, &cpu, sizeof cpu);
    }
    for (size_t i = 0; i < state->thread_by_vtid.capacity; i++) {
        struct map_entry entry = state->thread_by_vtid.entries[i];
        if (entry.value) {
            entry.value = weft_code_thread_link(&coder, entry.value);
            weft_buffer_append(out, &entry, sizeof entry);
        }
    }
    save_requests(&coder, roster != NULL, out);
    for (size_t i = 0; i < head.vacated_count; i++) {
        weft_buffer_append(out, &state->vacated_tids.items[i], sizeof(int64_t));
    }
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
    for (size_t i = 0;
         i < head->saved_thread_count && weft_coder_take(coder, &thread, sizeof thread); i++) {
        weft_code_thread(coder, &thread);
        coder->has_failed |= thread.index >= head->thread_count;
        if (!coder->has_failed) {
            *state->threads.items[thread.index] = thread;
        }
    }
}

/* A tid is held by whoever took it last, unless an exec has since moved that thread to another. */
static void restore_tids(struct coder *coder, size_t vacated_count)
{
    struct weft_state *state = coder->state;
    weft_map_release(&state->thread_by_tid);
    for (size_t i = 0; i < state->threads.count; i++) {
        struct weft_thread *thread = state->threads.items[i];
        const struct weft_thread *holder = weft_state_find_thread(state, thread->tid);
        if (thread->tid_serial > (holder ? holder->tid_serial : 0)) {
            state->out_of_memory |=
                !weft_map_put(&state->thread_by_tid, (uint64_t)thread->tid, thread);
        }
    }
    state->vacated_tids.count = 0;
    int64_t tid = 0;
    for (size_t i = 0; i < vacated_count && weft_coder_take(coder, &tid, sizeof tid); i++) {
        (void)weft_map_remove(&state->thread_by_tid, (uint64_t)tid);
        state->out_of_memory |= !VECTOR_PUSH(&state->vacated_tids, tid);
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
        if (!weft_coder_take(coder, cpu, sizeof *cpu)) {
            return;
        }
        weft_code_cpu(coder, cpu);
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
    for (size_t i = 0; i < head->request_count && weft_coder_take(coder, &request, sizeof request);
         i++) {
        weft_code_activity(coder, &request.issuer);
        if (state->topics & TOPIC_CAUSES) {
            weft_requests_add(state, &request);
        }
    }
    struct disk_name disk;
    for (size_t i = 0; i < head->disk_count && weft_coder_take(coder, &disk, sizeof disk); i++) {
        disk.name = weft_code_name_link(coder, disk.name);
        state->out_of_memory |= !VECTOR_PUSH(&state->requests.disks, disk);
    }
}

bool weft_snapshot_read(struct coder *coder)
{
    struct weft_state *state = coder->state;
    struct snapshot_head head;
    if (!weft_coder_take(coder, &head, sizeof head) || head.thread_count > state->final_count ||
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
    restore_cpus(coder, head.cpu_count);
    weft_map_release(&state->thread_by_vtid);
    struct map_entry entry;
    for (size_t i = 0; i < head.vtid_count && weft_coder_take(coder, &entry, sizeof entry); i++) {
        struct weft_thread *thread = weft_code_thread_link(coder, entry.value);
        state->out_of_memory |= thread && !weft_map_put(&state->thread_by_vtid, entry.key, thread);
    }
    restore_requests(coder, &head);
    restore_tids(coder, head.vacated_count);
    return !coder->has_failed && !state->out_of_memory;
}

bool weft_snapshot_restore(struct weft_state *state, const struct buffer *bytes)
{
    struct coder coder = weft_coder_reading(state, bytes);
    return weft_snapshot_read(&coder);
}
