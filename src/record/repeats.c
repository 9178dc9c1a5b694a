#include "record/repeats.h"

#include "base/limits.h"

enum {
    HISTORY_LENGTH = 1 << 14
};

struct cpu_history {
    uint64_t round;
    uint64_t last_ns;
    uint64_t count;
    uint64_t replayed; /* the record that a repeat would be next; `count` if none is under way */
    uint64_t marks[HISTORY_LENGTH];
};

static struct cpu_history *history_of(struct repeats *repeats, uint32_t cpu)
{
    if (!VECTOR_REACH(&repeats->cpus, cpu, NULL)) {
        return NULL;
    }
    struct cpu_history **history = &repeats->cpus.items[cpu];
    return *history ? *history : (*history = calloc(1, sizeof **history));
}

static uint64_t find_mark(const struct cpu_history *history, uint64_t mark)
{
    for (uint64_t back = 1; back <= MINIMUM(history->count, HISTORY_LENGTH); back++) {
        if (history->marks[(history->count - back) % HISTORY_LENGTH] == mark) {
            return history->count - back;
        }
    }
    return history->count;
}

bool weft_is_repeat(struct repeats *repeats, const struct perf_recording *recording,
                    const struct piece *piece)
{
    repeats->round += piece->type == RECORD_ROUND;
    if (piece->type >= RECORD_ATTRIBUTE || !recording->has_cpus) {
        return false;
    }
    const struct record_place place =
        piece->attribute
            ? weft_sample_place(recording, piece->attribute, piece->bytes, recording->big_endian)
            : weft_other_record(recording, piece->bytes).place;
    if (place.time_ns == 0 || place.cpu >= LIMIT_CPUS) {
        return false;
    }
    struct cpu_history *history = history_of(repeats, place.cpu);
    if (!history) {
        repeats->out_of_memory = true;
        return false;
    }
    const uint64_t kind =
        piece->attribute ? RECORD_ATTRIBUTE + piece->attribute->class_id : piece->type;
    const uint64_t mark = place.time_ns ^ kind << 48;
    if (history->round != repeats->round) {
        history->round = repeats->round;
        history->replayed =
            place.time_ns > history->last_ns ? history->count : find_mark(history, mark);
    }
    if (history->replayed < history->count &&
        history->marks[history->replayed % HISTORY_LENGTH] == mark) {
        history->replayed++;
        return true;
    }
    history->marks[history->count++ % HISTORY_LENGTH] = mark;
    history->replayed = history->count;
    history->last_ns = MAXIMUM(history->last_ns, place.time_ns);
    return false;
}

void weft_repeats_release(struct repeats *repeats)
{
    for (size_t i = 0; i < repeats->cpus.count; i++) {
        free(repeats->cpus.items[i]);
    }
    VECTOR_RELEASE(&repeats->cpus);
}
