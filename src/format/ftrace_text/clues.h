/* Text does not say which machine and kernel printed it, but the numbers in it depend on both. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_CLUES_H
#define WEFT_FORMAT_FTRACE_TEXT_CLUES_H

#include "format/ftrace_text/forms.h"

enum {
    NUMBERINGS = 4
};

enum state_clue {
    SAW_KERNEL_LETTERS = 1 << 0,
    SAW_NEW_PLUGIN = 1 << 1, /* which has X and Z the right way round */
    SAW_OLD_BITS = 1 << 2,
    SAW_64 = 1 << 3,
    SAW_128 = 1 << 4,
};

struct clues {
    unsigned states;
    bool has_wide_words;
    uint64_t telling_calls;
    uint64_t votes[NUMBERINGS];
};

/* Looks at a system call only while `*calls_left` lasts. */
void weft_clues_note(struct clues *clues, const struct form *form, const struct text_span *values,
                     unsigned *calls_left);

void weft_clues_add(struct clues *sum, const struct clues *part);

/* Whether `prev_state` has the numbers of Linux 4.14 and later. */
bool weft_clues_show_new_states(const struct clues *clues);

/* A machine that numbers its system calls as the trace does, or NULL. */
const char *weft_clues_machine(const struct clues *clues, bool has_x86_events);

#endif
