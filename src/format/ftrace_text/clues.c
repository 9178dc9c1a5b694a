#include "format/ftrace_text/clues.h"

enum {
    SWITCH_STATE_VALUE = 3,
    LEAST_ADDRESS = 1 << 16,
    SIGNAL_SET_BYTES = 8,
};

/* RISC-V has the numbers of 64-bit Arm. */
static const char *const machines[NUMBERINGS] = {"x86_64", "aarch64", "i686", "arm"};

static bool is_futex(const uint64_t *arguments)
{
    const uint64_t operation = arguments[1] & ~UINT64_C(0x100);
    return arguments[0] >= LEAST_ADDRESS && arguments[0] % 4 == 0 && operation >= 0x80 &&
           operation <= 0x8d;
}

static bool is_sigaction(const uint64_t *arguments)
{
    return arguments[0] - 1 < 64 && (arguments[1] | arguments[2]) >= LEAST_ADDRESS &&
           arguments[3] == SIGNAL_SET_BYTES;
}

static bool is_sigprocmask(const uint64_t *arguments)
{
    return arguments[0] <= 2 && (arguments[1] | arguments[2]) >= LEAST_ADDRESS &&
           arguments[3] == SIGNAL_SET_BYTES;
}

static bool is_openat(const uint64_t *arguments)
{
    return (uint32_t)arguments[0] == (uint32_t)-100 && arguments[1] >= LEAST_ADDRESS;
}

static bool is_anonymous_mmap(const uint64_t *arguments)
{
    return arguments[2] <= 7 && (arguments[3] & 0x20) && (uint32_t)arguments[4] == UINT32_MAX;
}

static bool is_clock_gettime(const uint64_t *arguments)
{
    return arguments[0] <= 7 && arguments[1] >= LEAST_ADDRESS;
}

static bool is_socketcall(const uint64_t *arguments)
{
    return arguments[0] - 1 < 20 && arguments[1] >= LEAST_ADDRESS;
}

/* Frequent calls whose arguments give them away, with their number on each machine. */
static const struct {
    bool (*fits)(const uint64_t *arguments);
    int16_t numbers[NUMBERINGS];
} calls[] = {
    {is_futex, {202, 98, 240, 240}},         {is_sigaction, {13, 134, 174, 174}},
    {is_sigprocmask, {14, 135, 175, 175}},   {is_openat, {257, 56, 295, 322}},
    {is_anonymous_mmap, {9, 222, 192, 192}}, {is_clock_gettime, {-2, -2, 265, 263}},
    {is_socketcall, {-2, -2, 102, -2}},
};

static void note_call(struct clues *clues, const struct form *form, const struct text_span *values)
{
    const int64_t number = (int64_t)weft_notation_number(NOTATION_LONG, values[0]);
    uint64_t arguments[CALL_ARGUMENTS];
    weft_notation_arguments(form->pattern.values[1].notation, values[1], arguments);
    uint64_t all_bits = 0;
    for (size_t i = 0; i < CALL_ARGUMENTS; i++) {
        all_bits |= arguments[i];
    }
    clues->has_wide_words |= all_bits > UINT32_MAX;
    const size_t machine_count = all_bits > UINT32_MAX ? 2 : NUMBERINGS;
    bool is_telling = false;
    for (size_t i = 0; i < COUNT_OF(calls) && number >= 0; i++) {
        for (size_t k = 0; k < machine_count; k++) {
            if (calls[i].numbers[k] == number && calls[i].fits(arguments)) {
                clues->votes[k]++;
                is_telling = true;
            }
        }
    }
    clues->telling_calls += is_telling;
}

static unsigned state_clue(enum notation notation, struct text_span value)
{
    if (notation == NOTATION_STATE) {
        return SAW_KERNEL_LETTERS;
    }
    const uint64_t state = weft_notation_number(notation, value);
    const bool is_old = (state > 256 && state != UINT64_MAX) || state == 130;
    return (*value.begin == 'I' || *value.begin == 'P' ? SAW_NEW_PLUGIN : 0) |
           (is_old ? SAW_OLD_BITS : 0) | (state == 64 ? SAW_64 : 0) | (state == 128 ? SAW_128 : 0);
}

void weft_clues_note(struct clues *clues, const struct form *form, const struct text_span *values,
                     unsigned *calls_left)
{
    if (form->clue == CLUE_STATE) {
        clues->states |= state_clue(form->pattern.values[SWITCH_STATE_VALUE].notation,
                                    values[SWITCH_STATE_VALUE]);
    } else if (*calls_left > 0) {
        --*calls_left;
        note_call(clues, form, values);
    }
}

void weft_clues_add(struct clues *sum, const struct clues *part)
{
    sum->states |= part->states;
    sum->has_wide_words |= part->has_wide_words;
    sum->telling_calls += part->telling_calls;
    for (size_t i = 0; i < NUMBERINGS; i++) {
        sum->votes[i] += part->votes[i];
    }
}

/* 64 was a dead task, and is now a parked one. A kernel that parks also has idle threads, 128. */
bool weft_clues_show_new_states(const struct clues *clues)
{
    return clues->states & (SAW_KERNEL_LETTERS | SAW_NEW_PLUGIN) ||
           (!(clues->states & SAW_OLD_BITS) && (clues->states & (SAW_64 | SAW_128)) != SAW_64);
}

const char *weft_clues_machine(const struct clues *clues, bool has_x86_events)
{
    if (has_x86_events && clues->has_wide_words) {
        return machines[0];
    }
    size_t best = 0;
    bool is_tied = false;
    for (size_t i = 1; i < NUMBERINGS; i++) {
        is_tied = clues->votes[i] == clues->votes[best] ||
                  (is_tied && clues->votes[i] < clues->votes[best]);
        best = clues->votes[i] > clues->votes[best] ? i : best;
    }
    /* Where programs of two widths mix, no one table is right. */
    const bool is_clear = !is_tied && clues->votes[best] * 10 >= clues->telling_calls * 9;
    return is_clear ? machines[best] : NULL;
}
