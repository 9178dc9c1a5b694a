/* A text is surveyed once, in pieces on all threads. That finds its classes, losses and damage, and
 * lists each CPU's lines. Reading a CPU then takes only its own lines, however many CPUs there are.
 */
#ifndef WEFT_FORMAT_FTRACE_TEXT_RECORDING_H
#define WEFT_FORMAT_FTRACE_TEXT_RECORDING_H

#include "base/error.h"
#include "format/ftrace_text/clues.h"
#include "format/ftrace_text/line.h"
#include "io/spill.h"
#include "trace/format.h"

/* An event, which may have more than one line. */
struct listed_line {
    uint32_t offset_bytes; /* from its run's */
    uint16_t size_bytes;
    uint16_t form;
};

/* Lines of one CPU in which time does not go back. One with no lines stands for a loss. */
struct line_run {
    uint64_t offset_bytes;
    uint64_t first_ns;
    uint64_t last_ns;
    uint64_t list_offset; /* in `lists` */
    uint64_t lost_before; /* events, if they were counted */
    uint32_t size_bytes;  /* of its lines alone */
    uint32_t cpu;
    uint16_t line_count;
    uint16_t catalogue;
    bool follows_loss;
};

struct text_damage {
    uint64_t offset_bytes;
    uint64_t size_bytes;
    uint64_t line; /* in its piece of the survey */
    enum weft_status status;
    const char *cause;
    size_t piece;
};

/* What any part of a text yields. */
struct findings {
    VECTOR(struct line_run) runs;
    VECTOR(struct text_damage) damage;
    struct clues clues;
    unsigned columns;
    uint64_t stated_events; /* by headers */
    uint64_t overwritten_events;
    bool has_undated_events;
    bool lacks_last_newline;
};

enum field_kind {
    /* A field whose forms disagree has the last of their kinds. */
    FIELD_SIGNED,
    FIELD_UNSIGNED,
    FIELD_HEX,
    FIELD_ARGUMENTS,
    FIELD_TEXT,
};

/* The forms of an event that have the same fields. */
struct text_class {
    const struct form *form; /* the first in the text */
    uint32_t id;
    uint64_t count;
    uint8_t kinds[PATTERN_VALUES];
};

/* The runs of a packet. */
struct text_block {
    size_t first_run;
    size_t run_count;
};

struct text_cpu {
    int32_t number;
    bool lacks_start; /* by a loss */
    bool lacks_end;
    VECTOR(struct text_block) blocks;
    VECTOR(struct packet) packets;
    VECTOR(struct stream_loss) losses;
};

struct text_recording {
    struct found_trace *found;
    struct input_file *text; /* the file, or `unwrapped` */
    struct input_file unwrapped;
    uint64_t start_bytes; /* after whatever is above the trace */
    uint64_t lines_before;
    bool salvages;
    bool is_wrapped;
    bool is_drawn; /* by function_graph */

    struct findings findings;
    struct spill *lists;
    struct catalogue *catalogues;
    size_t catalogue_count;
    struct intern_set classes; /* each to its text_class */
    VECTOR(struct text_cpu) cpus;
};

/* In this order. */
enum weft_status weft_text_survey(struct text_recording *recording, const struct weft_traces *set,
                                  struct weft_error **error);
enum weft_status weft_text_declare(struct text_recording *recording, struct weft_error **error);
enum weft_status weft_text_make_blocks(struct text_recording *recording, struct weft_error **error);

enum weft_status weft_text_fail_kinds(const struct text_recording *recording,
                                      struct weft_error **error);

enum weft_status weft_text_fill(struct reader *reader, struct batch *batch);
void weft_text_add_counts(const struct weft_trace *trace, uint64_t *counts);
void weft_text_release_reader(void *state);

#endif
