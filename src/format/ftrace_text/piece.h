/* The text is surveyed in pieces, on all threads. */
#ifndef WEFT_FORMAT_FTRACE_TEXT_PIECE_H
#define WEFT_FORMAT_FTRACE_TEXT_PIECE_H

#include "format/ftrace_text/recording.h"

enum {
    /* Fixed, so that nothing depends on the threads. A piece is from the first event after one
     * multiple to the first after the next, unless none comes within REACH_BYTES. */
    PIECE_BYTES = 1 << 20,
};

struct open_run {
    struct line_run run;
    VECTOR(struct listed_line) lines;
    uint64_t latest_ns; /* on its CPU, in this piece */
    bool is_late;
    bool is_used;
};

/* One for each thread. */
struct surveyor {
    struct text_recording *recording;
    struct file_cache *files;
    struct catalogue *catalogue;
    struct findings findings;
    VECTOR(struct open_run) open_runs; /* by CPU */
    VECTOR(uint32_t) used_cpus;
    struct weft_error **error;

    char *bytes; /* from a little before the piece */
    const char *first;
    uint64_t origin_bytes;
    char *end;
    const char *zero; /* the first NUL that has not been passed; else `end` */
    bool is_at_end;   /* of the text */
    uint64_t line_count;
    size_t first_damage;
    unsigned calls_left;
};

struct text_survey {
    struct surveyor *surveyors;
    uint64_t *line_counts; /* by piece */
    size_t piece_count;
};

/* A task for weft_parallel_for, whose context is a `struct text_survey`. */
enum weft_status weft_text_survey_piece(void *context, size_t index, uint32_t worker,
                                        struct weft_error **error);

#endif
