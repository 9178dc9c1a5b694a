#include "kernel/coder.h"

struct coder weft_coder_reading(struct weft_state *state, const struct buffer *bytes)
{
    return (struct coder){state, .next = bytes->bytes, .end = bytes->bytes + bytes->length};
}

const char *weft_coder_skip(struct coder *coder, size_t length)
{
    coder->has_failed |= length > (size_t)(coder->end - coder->next);
    const char *bytes = coder->has_failed ? NULL : coder->next;
    coder->next += bytes ? length : 0;
    return bytes;
}

bool weft_coder_take(struct coder *coder, void *item, size_t length)
{
    const char *bytes = weft_coder_skip(coder, length);
    if (bytes) {
        memcpy(item, bytes, length);
    }
    return bytes != NULL;
}

/* NOLINTBEGIN(performance-no-int-to-ptr): these stand in a file */
void *weft_packed_index(size_t index)
{
    return (void *)(uintptr_t)(index + 1);
}
/* NOLINTEND(performance-no-int-to-ptr) */

bool weft_unpack_index(struct coder *coder, const void *link, size_t count, size_t *index)
{
    *index = (uintptr_t)link - 1;
    coder->has_failed |= link && *index >= count;
    return *index < count;
}

struct weft_thread *weft_code_thread_link(struct coder *coder, const struct weft_thread *link)
{
    size_t index = 0;
    if (coder->is_packing) {
        return link ? weft_packed_index(link->index) : NULL;
    }
    if (!weft_unpack_index(coder, link, coder->state->final_count, &index)) {
        return NULL;
    }
    return coder->finals ? &coder->finals[index] : coder->state->threads.items[index];
}

struct weft_submode *weft_code_submode_link(struct coder *coder, const struct weft_submode *link)
{
    size_t index = 0;
    if (coder->is_packing) {
        return link ? weft_packed_index(link->index) : NULL;
    }
    return weft_unpack_index(coder, link, coder->state->submode_list.count, &index)
               ? (struct weft_submode *)coder->state->submode_list.items[index]
               : NULL;
}

const char *weft_code_name_link(struct coder *coder, const char *link)
{
    const struct intern_set *names = &coder->state->names;
    size_t index = 0;
    if (coder->is_packing) {
        const void *entry = link ? link - offsetof(struct interned, bytes) : NULL;
        return entry ? weft_packed_index(((const struct interned *)entry)->number) : NULL;
    }
    return weft_unpack_index(coder, link, names->by_number.count, &index)
               ? names->by_number.items[index]->bytes
               : NULL;
}

const struct membership *weft_code_membership_link(struct coder *coder,
                                                   const struct membership *link)
{
    const struct cgroups *cgroups = &coder->state->cgroups;
    size_t index = 0;
    if (coder->is_packing) {
        return link ? weft_packed_index(link->index) : NULL;
    }
    return weft_unpack_index(coder, link, cgroups->memberships.count, &index)
               ? cgroups->memberships.items[index]
               : NULL;
}

void weft_code_activity(struct coder *coder, struct weft_activity *activity)
{
    activity->thread = weft_code_thread_link(coder, activity->thread);
    activity->submode = weft_code_submode_link(coder, activity->submode);
}

static void code_cause(struct coder *coder, struct weft_cause *cause)
{
    cause->thread = weft_code_thread_link(coder, cause->thread);
    cause->interrupt = weft_code_submode_link(coder, cause->interrupt);
}

void weft_code_thread(struct coder *coder, struct weft_thread *thread)
{
    thread->submode = weft_code_submode_link(coder, thread->submode);
    thread->unproved = weft_code_submode_link(coder, thread->unproved);
    thread->suspended_softirq = weft_code_submode_link(coder, thread->suspended_softirq);
    thread->name = weft_code_name_link(coder, thread->name);
    thread->leader = weft_code_thread_link(coder, thread->leader);
    thread->parent = weft_code_thread_link(coder, thread->parent);
    thread->membership = weft_code_membership_link(coder, thread->membership);
    code_cause(coder, &thread->waker);
}

void weft_code_cpu(struct coder *coder, struct cpu *cpu)
{
    weft_code_activity(coder, &cpu->activity);
    cpu->thread = weft_code_thread_link(coder, cpu->thread);
    cpu->idle = weft_code_thread_link(coder, cpu->idle);
    for (size_t level = 0; level < FRAME_LIMIT; level++) {
        cpu->frames[level].submode = weft_code_submode_link(coder, cpu->frames[level].submode);
    }
}

static void code_crossing(struct coder *coder, struct crossing *crossing)
{
    weft_code_activity(coder, &crossing->fact.activity);
    crossing->fact.peer = weft_code_thread_link(coder, crossing->fact.peer);
    crossing->fact.cause = crossing->fact.cause ? weft_packed_index(0) : NULL;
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
