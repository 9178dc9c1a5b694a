/* From an event to its stack. */
#include <ctype.h>

#include "base/limits.h"
#include "base/text.h"
#include "decode/field.h"
#include "symbol/stacks.h"

/* In perf's chains, what the next addresses are of. */
#define MARK_LEAST UINT64_C(0xfffffffffffff001)
#define MARK_KERNEL UINT64_C(0xffffffffffffff80)
#define MARK_USER UINT64_C(0xfffffffffffffe00)
#define MARK_USER_LATER UINT64_C(0xfffffffffffffd80)

enum {
    CPU_MODE_KERNEL = 1,
    CPU_MODE_USER = 2,
    DEEPEST_TRACER = 12,
    REMEMBERED_CHAIN_BYTES = 16 << 20,
};

struct reading {
    struct weft_stacks *stacks;
    const struct code_class *code;
    const struct weft_event *event;
    size_t flags;
    frame_list *frames;

    struct space space;
    bool is_elsewhere; /* in a guest or a hypervisor */
    bool is_return;    /* the next address is */
    bool has_user_part;
    bool is_unwound;
    bool is_ended;
    bool failed;
};

static void enter(struct reading *reading, bool is_kernel)
{
    reading->space = (is_kernel ? weft_kernel_space
                                : weft_user_space)(reading->stacks, reading->code, reading->event);
    reading->is_return = reading->is_elsewhere = false;
}

static void add_frame(struct reading *reading, const struct weft_frame *frame)
{
    reading->failed |= !frame || !VECTOR_PUSH(reading->frames, frame);
}

static void add_address(struct reading *reading, uint64_t address)
{
    frame_list *frames = reading->frames;
    if (reading->is_elsewhere) {
        weft_buffer_append_text(&reading->stacks->name, "[guest]");
        add_frame(reading, weft_stacks_frame(reading->stacks, (struct weft_frame){0}));
        reading->is_ended = true;
        return;
    }
    const struct site *site =
        weft_stacks_site(reading->stacks, &reading->space, address, reading->is_return);
    if (UNLIKELY(!site || !VECTOR_RESERVE(frames, frames->count + site->count))) {
        reading->failed = true;
        return;
    }
    const bool shows_inlined =
        !(reading->flags & WEFT_CAPTURE_NO_INLINED) &&
        (frames->count > 0 || reading->is_unwound || reading->flags & WEFT_CAPTURE_ALL_INLINED);
    for (size_t left = shows_inlined ? site->count : 1; left > 0; left--) {
        frames->items[frames->count++] = site->frames[left - 1];
    }
    reading->has_user_part |= reading->space.pid != KERNEL_PID;
    reading->is_return = true;
    reading->is_ended = frames->count >= LIMIT_STACK_FRAMES;
}

/* Every producer packs these arrays: whole numbers, one after another. */
static void add_array(struct reading *reading, const struct weft_field *field, bool has_marks)
{
    uint64_t count = 0;
    uint64_t position_bits = 0;
    if (!weft_event_locate_numbers(reading->event, field, &count, &position_bits)) {
        return;
    }
    const struct weft_type *type = field->type->children->type;
    const uint64_t ones = weft_low_mask(type->size_bits);
    reading->is_ended = false;
    for (; count > 0 && !reading->is_ended && !reading->failed;
         count--, position_bits += type->size_bits) {
        const uint64_t address =
            weft_load_number(type, reading->event->view->bytes, position_bits) & ones;
        if (has_marks && address >= MARK_LEAST) {
            enter(reading, address == MARK_KERNEL);
            reading->is_elsewhere = address != MARK_KERNEL && address != MARK_USER;
            reading->is_ended = address == MARK_USER_LATER;
        } else if (address != 0 && address != ones) {
            add_address(reading, address);
        }
    }
}

static void add_unwound(struct reading *reading)
{
    const struct weft_trace *trace = reading->code->trace->trace;
    const struct format *format = weft_format_of(trace);
    struct user_dump dump;
    struct unwinding unwinding;
    if (!format->user_dump || !format->user_dump(reading->event, &dump)) {
        return;
    }
    if (!weft_unwinding_begin(&unwinding, trace->producer->architecture, &dump)) {
        return;
    }
    enter(reading, false);
    reading->is_unwound = true;
    enum unwind_step step = UNWIND_CALLER;
    for (reading->is_ended = false; step == UNWIND_CALLER && !reading->is_ended;) {
        reading->is_return = unwinding.is_return;
        add_address(reading, unwinding.pc);
        const uint64_t address = unwinding.pc - unwinding.is_return;
        struct mapping *mapping =
            weft_process_find(reading->space.process, address, reading->space.time_ns);
        uint64_t file_address = 0;
        bool is_code = false;
        reading->failed |= mapping && !weft_mapping_resolve(reading->stacks, mapping, address,
                                                            &file_address, &is_code);
        if (!is_code || reading->failed) {
            return;
        }
        step = weft_binary_unwind(mapping->image->code, file_address, &unwinding);
        if (step == UNWIND_NO_RULE) {
            step = weft_binary_unwind(mapping->image->debug, file_address, &unwinding);
        }
    }
    reading->failed |= step == UNWIND_NO_MEMORY;
}

/* "schedule", "schedule+0x5a/0xd0 [module]", "schedule (ffffffff81a5b59a)", "<00007f5c1e2d>",
 * "0xffffffffc0a1" or "/usr/bin/app[+0x11d9]". */
static void add_printed(struct reading *reading, const char *text, size_t length)
{
    struct buffer *name = &reading->stacks->name;
    weft_buffer_append(name, text, length);
    if (name->failed) {
        reading->failed = true;
        return;
    }
    char *start = name->bytes + strspn(name->bytes, " ");
    const bool is_of_user = reading->code->is_of_user;
    const char *address = *start == '<' ? start + 1 : isdigit((uint8_t)*start) ? start : NULL;
    char *offset = strstr(start, "[+0x");
    if (address || (is_of_user && !offset)) {
        name->length = 0;
        const char *bracket = strpbrk(start, "<(");
        const uint64_t value = strtoull(address ? address : bracket ? bracket + 1 : "", NULL, 16);
        if (value != 0) {
            add_address(reading, value);
        }
        return;
    }
    if (offset) {
        *offset = '\0';
        start += weft_file_name(start) - start;
        memmove(offset, offset + 1, strlen(offset + 1) + 1);
    }
    name->length = strcspn(start, offset ? "]" : *start == '[' ? "" : " +");
    memmove(name->bytes, start, name->length);
    if (name->length > 0) {
        const struct weft_frame like = {
            .origin = is_of_user ? WEFT_FRAME_UNKNOWN : WEFT_FRAME_KERNEL, .is_named = !offset};
        add_frame(reading, weft_stacks_frame(reading->stacks, like));
        reading->is_return = true;
    }
}

/* A copy of a trace.dat in CTF has the names, but not the list that they came from. */
static void add_follower(struct reading *reading)
{
    const struct code_class *code = reading->code;
    const struct weft_field *addresses = code->is_of_user ? code->user_chain : code->kernel_chain;
    const char *text = NULL;
    size_t length = 0;
    enter(reading, !code->is_of_user);
    reading->is_return = !code->is_of_user;
    if (weft_format_of(code->trace->trace)->kernel_symbols ||
        !weft_event_read_text(reading->event, code->names, &text, &length)) {
        add_array(reading, addresses, false);
        return;
    }
    const char separator = addresses == code->names ? ';' : ' ';
    for (const char *end = text + length; text < end && !reading->failed;) {
        const char *stop = memchr(text, separator, (size_t)(end - text));
        add_printed(reading, text, (size_t)((stop ? stop : end) - text));
        text = stop ? stop + 1 : end;
    }
}

static bool is_of_tracer(const struct weft_frame *frame)
{
    static const char *const prefixes[] = {"trace_event_",
                                           "__traceiter_",
                                           "perf_trace_",
                                           "__event_probe__",
                                           "lttng_",
                                           "stacktrace_",
                                           "stack_trace_",
                                           "save_stack_",
                                           "event_triggers_",
                                           "__trace_stack",
                                           "trace_buffer_unlock_",
                                           "ftrace_raw_event_",
                                           "ftrace_trace_stack",
                                           "__ftrace_trace_stack"};
    for (size_t i = 0; frame->origin == WEFT_FRAME_KERNEL && i < COUNT_OF(prefixes); i++) {
        if (frame->name[0] == prefixes[i][0] && weft_starts_with(frame->name, prefixes[i])) {
            return true;
        }
    }
    return false;
}

/* ftrace and LTTng take the stack from inside themselves. */
static void drop_tracer(frame_list *frames, size_t first)
{
    size_t end = MINIMUM(frames->count, first + DEEPEST_TRACER);
    while (end > first && !is_of_tracer(frames->items[end - 1])) {
        end--;
    }
    if (end > first) {
        memmove(frames->items + first, frames->items + end,
                (frames->count - end) * sizeof(struct weft_frame *));
        frames->count -= end - first;
    }
}

static void add_perf_sample(struct reading *reading)
{
    const struct code_class *code = reading->code;
    const uint64_t ip = (uint64_t)weft_event_integer(reading->event, code->ip, 0);
    const int64_t mode = weft_event_integer(
        reading->event, code->cpu_mode, !code->ip || ip >> 63 ? CPU_MODE_KERNEL : CPU_MODE_USER);
    enter(reading, mode == CPU_MODE_KERNEL);
    add_array(reading, code->chain, true);
    if (!reading->has_user_part && !reading->is_elsewhere) {
        add_unwound(reading);
    }
    if (reading->frames->count == 0 && code->ip) {
        enter(reading, mode == CPU_MODE_KERNEL);
        reading->is_elsewhere = mode > CPU_MODE_USER;
        add_address(reading, ip);
    }
}

bool weft_stacks_read(struct weft_stacks *stacks, const struct code_class *code,
                      const struct weft_event *event, size_t flags, frame_list *frames)
{
    struct reading reading = {stacks, code, event, flags, frames, .failed = false};
    const size_t first = frames->count;
    if (code->chain || code->ip) {
        add_perf_sample(&reading);
        return !reading.failed;
    }
    if (code->is_follower) {
        add_follower(&reading);
    } else if (code->kernel_chain) {
        enter(&reading, true);
        reading.is_return = true;
        add_array(&reading, code->kernel_chain, false);
    }
    drop_tracer(frames, first);
    if (!code->is_follower && code->user_chain) {
        enter(&reading, false);
        add_array(&reading, code->user_chain, false);
    }
    return !reading.failed;
}

struct known_stack {
    struct weft_stack stack;
    const char *text; /* NULL until it is needed */
};

bool weft_stacks_intern(struct weft_stacks *stacks, frame_list *frames,
                        const struct weft_stack **stack)
{
    const size_t count = frames->count;
    frames->count = 0;
    *stack = NULL;
    if (count == 0) {
        return true;
    }
    for (size_t i = 0; i < count / 2; i++) {
        const struct weft_frame *frame = frames->items[i];
        frames->items[i] = frames->items[count - 1 - i];
        frames->items[count - 1 - i] = frame;
    }
    struct interned *entry =
        weft_intern(&stacks->stacks, frames->items, count * sizeof(struct weft_frame *));
    if (entry && !entry->value) {
        const struct known_stack known = {{entry->number, count, (const void *)entry->bytes}, NULL};
        entry->value = weft_arena_copy(&stacks->arena, &known, sizeof known);
    }
    *stack = entry ? entry->value : NULL;
    return *stack != NULL;
}

/* Most chains have been met before. `*entry` stays NULL for one that does not say all. */
static bool find_chain(struct weft_stacks *stacks, const struct code_class *code,
                       const struct weft_event *event, size_t flags, struct interned **entry)
{
    const struct format *format = weft_format_of(code->trace->trace);
    uint64_t count = 0;
    uint64_t position_bits = 0;
    if (!weft_event_locate_numbers(event, code->chain, &count, &position_bits) || count < 3 ||
        position_bits % 8 != 0 || code->chain->type->children->type->size_bits != 64 ||
        (format->user_dump && format->user_dump(event, &(struct user_dump){0}))) {
        return true;
    }
    if (stacks->chain_bytes > REMEMBERED_CHAIN_BYTES) {
        weft_intern_release(&stacks->chains);
        stacks->chain_bytes = 0;
    }
    const uint64_t spaces[] = {weft_user_space(stacks, code, event).key,
                               weft_kernel_space(stacks, code, event).key, flags};
    struct buffer *key = &stacks->chain;
    key->length = 0;
    weft_buffer_append(key, spaces, sizeof spaces);
    weft_buffer_append(key, event->view->bytes + position_bits / 8,
                       (size_t)count * sizeof(uint64_t));
    *entry = key->failed ? NULL : weft_intern(&stacks->chains, key->bytes, key->length);
    stacks->chain_bytes += *entry && !(*entry)->value ? sizeof **entry + key->length : 0;
    return *entry != NULL;
}

bool weft_stacks_of(struct weft_stacks *stacks, const struct code_class *code,
                    const struct weft_event *event, size_t flags, const struct weft_stack **stack)
{
    struct interned *entry = NULL;
    if (!find_chain(stacks, code, event, flags, &entry)) {
        return false;
    }
    if (entry && entry->value) {
        *stack = entry->value;
        return true;
    }
    stacks->scratch.count = 0;
    if (!weft_stacks_read(stacks, code, event, flags, &stacks->scratch) ||
        !weft_stacks_intern(stacks, &stacks->scratch, stack)) {
        return false;
    }
    if (entry) {
        entry->value = (void *)*stack;
    }
    return true;
}

const char *weft_stacks_text(struct weft_stacks *stacks, const struct weft_stack *stack)
{
    struct known_stack *known = stacks->stacks.by_number.items[stack->number]->value;
    if (!known->text) {
        struct buffer *text = &stacks->name;
        for (size_t i = 0; i < stack->frame_count; i++) {
            weft_buffer_append(text, ";", i > 0);
            weft_buffer_append_text(text, stack->frames[i]->name);
        }
        known->text =
            text->failed ? NULL : weft_arena_copy(&stacks->arena, text->bytes, text->length);
        text->length = 0;
    }
    return known->text;
}

const struct weft_frame *weft_stack_function(const struct weft_stack *stack)
{
    for (size_t left = stack ? stack->frame_count : 0; left > 0; left--) {
        const struct weft_frame *frame = stack->frames[left - 1];
        if (frame->origin == WEFT_FRAME_PROGRAM && !frame->is_inlined) {
            return frame;
        }
        /* Go's scheduler may keep the frame pointer of a goroutine that has left the thread. */
        if (frame->origin == WEFT_FRAME_LIBRARY && weft_starts_with(frame->name, "runtime.mcall")) {
            break;
        }
    }
    return NULL;
}
