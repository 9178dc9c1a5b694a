#include "kernel/machine.h"

enum {
    SUBMODE_NAME_LIMIT = 200
};

struct weft_submode *weft_state_new_submode(struct weft_state *state, enum weft_mode mode)
{
    struct weft_submode *submode = ARENA_NEW(&state->arena, struct weft_submode);
    if (!submode || !VECTOR_PUSH(&state->submode_list, submode)) {
        state->out_of_memory = true;
        return NULL;
    }
    *submode = (struct weft_submode){.mode = mode,
                                     .index = (uint32_t)state->submode_list.count - 1,
                                     .number = -1,
                                     .native = submode};
    return submode;
}

static struct weft_submode *intern_submode(struct weft_state *state, enum weft_mode mode,
                                           int64_t number, const char *name, size_t length)
{
    struct {
        int64_t number;
        char mode;
        char name[SUBMODE_NAME_LIMIT];
    } key = {number, (char)mode, {0}};
    const size_t name_offset = sizeof key.number + sizeof key.mode;
    length = MINIMUM(length, sizeof key.name);
    if (length > 0) {
        memcpy(key.name, name, length);
    }
    struct interned *entry = weft_intern(&state->submodes, &key, name_offset + length);
    if (entry && !entry->value) {
        struct weft_submode *submode = weft_state_new_submode(state, mode);
        if (submode) {
            submode->name = length > 0 ? entry->bytes + name_offset : NULL;
            submode->number = number;
            submode->has_subcalls = submode->name && strstr(submode->name, "socketcall");
        }
        entry->value = submode;
    }
    state->out_of_memory |= !entry;
    return entry ? entry->value : NULL;
}

const struct weft_submode *weft_state_submode_of(struct weft_state *state, enum weft_mode mode,
                                                 int64_t number, const char *name, size_t length)
{
    if (length == 0 && number == -1) {
        return state->plain[mode];
    }
    struct weft_submode *submode = intern_submode(state, mode, number, name, length);
    const size_t prefix = strlen("compat_");
    if (submode && mode == WEFT_MODE_SYSCALL && length > prefix &&
        memcmp(name, "compat_", prefix) == 0) {
        const struct weft_submode *native =
            intern_submode(state, mode, number, name + prefix, length - prefix);
        /* Scouts share those that are made, so only the first asking writes. */
        if (native && submode->native != native) {
            submode->native = native;
        }
    }
    return submode ? submode : state->plain[mode];
}

bool weft_state_add_provisional_mode(struct weft_state *state)
{
    struct weft_submode *submode = weft_state_new_submode(state, WEFT_MODE_UNKNOWN);
    if (!submode || !VECTOR_PUSH(&state->provisional_modes, submode)) {
        state->out_of_memory = true;
        return false;
    }
    submode->is_provisional = true;
    return true;
}

void weft_thread_forget_mode(struct weft_state *state, struct weft_thread *thread)
{
    weft_thread_abandon_call(state, thread);
    thread->suspended_softirq = NULL;
    if (thread->is_idle || (thread->submode && thread->submode->mode == WEFT_MODE_KERNEL)) {
        return;
    }
    /* None of its time counts, and a mode for each of its runs would fill the memory. */
    if (state->recording.is_filtered && !thread->is_followed && thread->submode &&
        thread->unproved) {
        return;
    }
    /* Without system calls in the trace, only the state dump can prove a mode, and for all time. */
    if (!thread->submode || state->recording.has_syscalls) {
        const bool is_made = state->provisional_count < state->provisional_modes.count ||
                             weft_state_add_provisional_mode(state);
        thread->unproved =
            is_made ? state->provisional_modes.items[state->provisional_count++] : NULL;
        thread->submode = is_made ? thread->unproved : state->plain[WEFT_MODE_UNKNOWN];
    }
}

size_t weft_state_submode_count(const struct weft_state *state)
{
    return state->submode_list.count;
}

const struct weft_submode *weft_state_submode_at(const struct weft_state *state, size_t index)
{
    return state->submode_list.items[index];
}

enum weft_mode weft_submode_mode(const struct weft_submode *submode)
{
    return weft_submode_settled(submode)->mode;
}

const char *weft_submode_name(const struct weft_submode *submode)
{
    return weft_submode_settled(submode)->name;
}

const char *weft_mode_name(enum weft_mode mode)
{
    static const char *const names[MODE_COUNT] = {
        "unknown", "user", "syscall", "trap", "irq", "softirq", "kernel", "idle",
    };
    return (size_t)mode < COUNT_OF(names) ? names[mode] : NULL;
}
