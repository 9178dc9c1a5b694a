#include "format/rtems/emitter.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    THREAD_API_MASK = 0x07000000,
    THREAD_API_INTERNAL = 0x01000000,
    THREAD_INDEX_MASK = 0xffff,
    LINUX_TASK_IDLE = 1026,
    REVERSED_IDLE_NAME = 0x49444c45,
};

enum weft_status weft_rtems_emitter_start(struct emitter *emitter, const struct target *target,
                                          struct weft_error **error)
{
    emitter->target = target;
    emitter->cpus = calloc(target->cpu_count, sizeof *emitter->cpus);
    if (!emitter->cpus) {
        return weft_fail_memory(error);
    }
    for (uint32_t index = 0; index < target->cpu_count; index++) {
        struct emitter_cpu *cpu = &emitter->cpus[index];
        weft_rtems_packets_prepare(&cpu->packets, emitter->sink, index, target->cpu_count);
        (void)snprintf(cpu->idle_suffix, sizeof cpu->idle_suffix, "/%u", index);
    }
    return WEFT_OK;
}

static uint32_t thread_key(uint64_t thread)
{
    return thread & (THREAD_API_MASK | THREAD_INDEX_MASK);
}

static bool is_idle(uint32_t thread)
{
    return (thread & THREAD_API_MASK) == THREAD_API_INTERNAL;
}

static enum weft_status begin_name(struct emitter *emitter, struct emitter_cpu *cpu,
                                   uint64_t thread, struct weft_error **error)
{
    char *name = weft_map_get(&emitter->names, thread_key(thread));
    if (!name) {
        name = weft_arena_array(&emitter->arena, RTEMS_COMM_BYTES, 1);
        if (!name || !weft_map_put(&emitter->names, thread_key(thread), name)) {
            return weft_fail_memory(error);
        }
    }
    memset(name, 0, RTEMS_COMM_BYTES);
    cpu->name = name;
    cpu->name_length = 0;
    return WEFT_OK;
}

static void continue_name(struct emitter *emitter, struct emitter_cpu *cpu, uint64_t word)
{
    /* Early targets of format 5 packed names the other way round. The idle thread comes first. */
    if (emitter->target->vocabulary.version == 5 && emitter->names.count == 1 &&
        (word == REVERSED_IDLE_NAME || word == (uint64_t)REVERSED_IDLE_NAME << 32)) {
        emitter->names_are_reversed = true;
    }
    const uint32_t word_bytes = emitter->target->word_bytes;
    for (uint32_t index = 0; index < word_bytes && cpu->name_length < RTEMS_COMM_BYTES; index++) {
        const uint32_t place = emitter->names_are_reversed ? word_bytes - 1 - index : index;
        const char letter = (char)(word >> 8 * place);
        if (letter != 0 || !emitter->names_are_reversed) {
            cpu->name[cpu->name_length++] = letter;
        }
    }
}

enum weft_status weft_rtems_emitter_name(struct emitter *emitter, uint32_t cpu,
                                         const struct item *item, struct weft_error **error)
{
    if (emitter->is_replay) {
        return WEFT_OK;
    }
    if (item->kind == ITEM_THREAD) {
        return begin_name(emitter, &emitter->cpus[cpu], item->data, error);
    }
    if (emitter->cpus[cpu].name) {
        continue_name(emitter, &emitter->cpus[cpu], item->data);
    }
    return WEFT_OK;
}

enum weft_status weft_rtems_emitter_note_time(struct emitter *emitter, uint32_t cpu, uint64_t *time,
                                              struct weft_error **error)
{
    struct cpu_notes *notes = emitter->notes ? &emitter->notes[cpu] : NULL;
    const size_t index = emitter->cpus[cpu].noted_time_count++;
    if (notes && emitter->is_replay) {
        *time = index < notes->times.count ? notes->times.items[index] : *time;
        return WEFT_OK;
    }
    return !notes || VECTOR_PUSH(&notes->times, *time) ? WEFT_OK : weft_fail_memory(error);
}

/* Only a name that is new to the CPU is noted. */
static bool note_name(struct emitter *emitter, uint32_t cpu, uint32_t key, const char *name)
{
    struct cpu_notes *notes = &emitter->notes[cpu];
    const uint64_t both = (uint64_t)cpu << 32 | key;
    char *last = weft_map_get(&emitter->noted_names, both);
    if (last && memcmp(last, name, RTEMS_COMM_BYTES) == 0) {
        return true;
    }
    last = last ? last : weft_arena_array(&emitter->arena, RTEMS_COMM_BYTES, 1);
    if (!last) {
        return false;
    }
    struct noted_name noted = {.thread_key = key, .first_switch = emitter->cpus[cpu].switch_count};
    memcpy(noted.name, name, RTEMS_COMM_BYTES);
    memcpy(last, name, RTEMS_COMM_BYTES);
    return weft_map_put(&emitter->noted_names, both, last) && VECTOR_PUSH(&notes->names, noted);
}

/* Name, tid and priority. Idle threads pass for Linux's: tid 0, and one to a CPU. NULL when memory
 * runs out. */
static uint8_t *put_thread(struct emitter *emitter, uint32_t cpu, uint32_t thread, uint8_t *place)
{
    static const char unknown[RTEMS_COMM_BYTES];
    const struct emitter_cpu *state = &emitter->cpus[cpu];
    const uint32_t key = thread_key(thread);
    const char *name = emitter->is_replay
                           ? weft_rtems_noted_name(&emitter->notes[cpu], key, state->switch_count)
                           : weft_map_get(&emitter->names, key);
    if (name && emitter->notes && !emitter->is_replay && !note_name(emitter, cpu, key, name)) {
        return NULL;
    }
    memcpy(place, name ? name : unknown, RTEMS_COMM_BYTES);
    if (is_idle(thread)) {
        memcpy(place + RTEMS_IDLE_NAME_BYTES, state->idle_suffix, sizeof state->idle_suffix);
    }
    return weft_put_32(weft_put_32(place + RTEMS_COMM_BYTES, is_idle(thread) ? 0 : thread, false),
                       0, false);
}

static enum weft_status put_switch(struct emitter *emitter, uint32_t cpu, uint32_t thread,
                                   struct weft_error **error)
{
    struct emitter_cpu *state = &emitter->cpus[cpu];
    const uint64_t leaving_state = is_idle(state->leaving_thread) ? LINUX_TASK_IDLE : 0;
    state->switch_count++;
    uint8_t *place =
        weft_rtems_packets_add(&state->packets, RTEMS_SCHED_SWITCH_ID, RTEMS_SCHED_SWITCH_BYTES);
    place = put_thread(emitter, cpu, state->leaving_thread, place);
    return place && put_thread(emitter, cpu, thread, weft_put_64(place, leaving_state, false))
               ? WEFT_OK
               : weft_fail_memory(error);
}

static void put_address(struct packet_writer *packets, const struct item *item)
{
    const size_t digits = (size_t)(67 - __builtin_clzll(item->data | 1)) / 4;
    uint8_t *place = weft_rtems_packets_add(packets, item->event, digits + sizeof "0x");
    *place++ = '0';
    *place++ = 'x';
    for (size_t left = digits; left > 0; left--) {
        *place++ = (uint8_t) "0123456789abcdef"[item->data >> 4 * (left - 1) & 0xf];
    }
    *place = 0;
}

static enum weft_status put_code(const struct weft_rtems_options *options,
                                 struct packet_writer *packets, const struct item *item,
                                 struct weft_error **error)
{
    if (!options->describe_code) {
        put_address(packets, item);
        return WEFT_OK;
    }
    const char *text = options->describe_code(options->context, item->data);
    if (!text) {
        return weft_fail_memory(error);
    }
    const size_t length = strnlen(text, RTEMS_LARGEST_PAYLOAD_BYTES - 1);
    uint8_t *place = weft_rtems_packets_add(packets, item->event, length + 1);
    memcpy(place, text, length);
    place[length] = 0;
    return WEFT_OK;
}

enum weft_status weft_rtems_emitter_put(struct emitter *emitter, uint32_t cpu, uint64_t time_ns,
                                        const struct item *item, struct weft_error **error)
{
    struct emitter_cpu *state = &emitter->cpus[cpu];
    struct packet_writer *packets = &state->packets;
    const uint32_t word = (uint32_t)item->data;
    if (UNLIKELY(item->kind == ITEM_OVERFLOW)) {
        state->is_switching = false;
        state->name = NULL;
        emitter->lost_items += item->data;
        TRY(weft_rtems_packets_lose(packets, time_ns, item->data, error));
    }
    TRY(weft_rtems_packets_advance(packets, time_ns, error));
    switch (item->kind) {
    case ITEM_SWITCH_OUT:
        state->is_switching = true;
        state->leaving_thread = word;
        state->leaving_stamp = item->stamp;
        return WEFT_OK;
    case ITEM_SWITCH_IN:
        if (state->is_switching && state->leaving_stamp == item->stamp) {
            TRY(put_switch(emitter, cpu, word, error));
        }
        state->is_switching = false;
        return WEFT_OK;
    case ITEM_INTERRUPT_ENTRY: /* with an empty name */
        *weft_put_32(weft_rtems_packets_add(packets, RTEMS_IRQ_ENTRY_ID, RTEMS_IRQ_ENTRY_BYTES),
                     word, false) = 0;
        return WEFT_OK;
    case ITEM_INTERRUPT_EXIT: /* as handled */
        weft_put_32(
            weft_put_32(weft_rtems_packets_add(packets, RTEMS_IRQ_EXIT_ID, RTEMS_WORD_BYTES), word,
                        false),
            1, false);
        return WEFT_OK;
    case ITEM_THREAD:
    case ITEM_THREAD_NAME:
        return weft_rtems_emitter_name(emitter, cpu, item, error);
    case ITEM_CODE:
        return put_code(emitter->options, packets, item, error);
    default:
        weft_put_64(weft_rtems_packets_add(packets, item->event, RTEMS_WORD_BYTES), item->data,
                    false);
        return WEFT_OK;
    }
}

enum weft_status weft_rtems_emitter_finish(struct emitter *emitter, struct weft_error **error)
{
    uint64_t last_ns = 0;
    for (uint32_t index = 0; index < emitter->target->cpu_count; index++) {
        last_ns = MAXIMUM(last_ns, emitter->cpus[index].packets.now_ns);
    }
    for (uint32_t index = 0; index < emitter->target->cpu_count; index++) {
        struct packet_writer *packets = &emitter->cpus[index].packets;
        if (!packets->bytes) {
            TRY(weft_rtems_emitter_note_time(emitter, index, &last_ns, error));
            TRY(weft_rtems_packets_begin(packets, last_ns, error));
        }
        TRY(weft_rtems_packets_flush(packets, error));
    }
    return WEFT_OK;
}

void weft_rtems_emitter_release(struct emitter *emitter)
{
    for (uint32_t index = 0; emitter->cpus && index < emitter->target->cpu_count; index++) {
        weft_rtems_packets_release(&emitter->cpus[index].packets);
    }
    free(emitter->cpus);
    weft_map_release(&emitter->names);
    weft_map_release(&emitter->noted_names);
    weft_arena_release(&emitter->arena);
}
