/* One pass over a host, which lists its spans and keeps its tracks, and notes on what a path cannot
 * tell. All of that waits in a spill, since only the end shows which spans were slow. */
#ifndef WEFT_ANALYSIS_SLOW_SURVEY_H
#define WEFT_ANALYSIS_SLOW_SURVEY_H

#include <weft/slow.h>

#include "analysis/locks/sites.h"
#include "analysis/locks/watch.h"
#include "base/buffer.h"
#include "history/tracks.h"

enum note_kind {
    NOTE_NEST,       /* named by its number */
    NOTE_FUTEX,      /* named by its lock's number; the state is a futex_state */
    NOTE_CONTENTION, /* likewise */
    NOTE_INTERRUPT,  /* named by its number among the host's texts */
    NOTE_SIGNAL,     /* a call that sends one */
    NOTE_SIGNALLED,  /* a call that one ends */
    NOTE_MIGRATION,  /* of 1 ns */
    NOTE_GIVING_WAY, /* likewise: a real-time thread leaves its CPU to one that is not */
    NOTE_KINDS,
};

enum {
    NOTE_IS_PRESENT = 1 /* the state of a note that has no other */
};

enum futex_state {
    FUTEX_AS_LOCK = 1,
    FUTEX_OTHER,
};

/* Of all the threads that had one tid. */
struct notes {
    struct track *tracks[NOTE_KINDS]; /* each NULL until it has something */
    const char *command;              /* its last; or NULL */
    bool is_tracer;
    bool has_called;
    const struct nest *nest;
    int64_t nest_since_ns;
};

/* A span or a system call. Its key's text follows it. */
struct listed_span {
    struct weft_window window;
    const char *name;
    const struct nest *outer;
    const struct weft_host *end_host;
    int64_t tid; /* either may be -1 */
    int64_t end_tid;
    int64_t key;
    uint16_t key_kind;
    bool has_stayed_on_cpu; /* known only of a call */
    uint32_t key_bytes;     /* with the NUL and padding */
};

enum lack {
    LACKS_SWITCHES,
    LACKS_WAKES,
    LACKS_SYSCALLS,
    LACKS_CONTENTION,
    LACKS_DISKS,
    LACKS_TIMERS,
    LACK_COUNT,
};

struct spilled_spans {
    uint64_t offset;
    size_t length;
};

struct survey {
    struct spill *spill;
    struct tracks tracks; /* for paths; zero if none will be followed */
    struct sites sites;
    struct lock_watch locks;
    struct map notes;           /* by tid */
    struct track period_timers; /* each of 1 ns: the kernel gives throttled threads new time */
    struct map timer_functions; /* whether each is such a one, by address */
    bool names_timers;
    bool has_migrations;
    bool lacks_names; /* for some site that is told */
    struct buffer latest_spans;
    VECTOR(struct spilled_spans) spilled_spans;
    struct map unended; /* by name: the first such, as a listed_span */
    struct arena arena;
    /* What to say of the events that it lacks, should a slow span need them; or NULL. */
    const char *advice[LACK_COUNT];
};

static inline const char *weft_slow_argument(const struct weft_slow_options *options,
                                             const char *name)
{
    const struct weft_question question = {NULL, options->arguments, options->argument_count, NULL};
    return weft_question_argument(&question, name);
}

/* Of `host`, or of all if that is NULL. `surveys` is by host, and those are zero. */
enum weft_status weft_survey_hosts(const struct weft_traces *traces, const struct weft_host *host,
                                   const struct weft_slow_options *options, struct spill *spill,
                                   struct survey *surveys, struct weft_result *result,
                                   struct weft_error **error);

/* Once `result` has all hosts: turns what could not be paired into its warnings. */
enum weft_status weft_survey_conclude(const struct weft_slow_options *options,
                                      struct weft_result *result, struct weft_error **error);
void weft_survey_release(struct survey *survey);

/* In `bind`, for a class of timers that expire. */
enum weft_status weft_survey_watch_timers(struct survey *survey, struct weft_run *run,
                                          const struct weft_class *event_class,
                                          struct weft_error **error);

/* Takes a begin or an end that has no partner, and the end of the recording. False when memory runs
 * out. */
bool weft_survey_note_unmatched(struct survey *survey, const struct weft_span *span,
                                int64_t end_ns);

/* In `finish`: fills `advice`. */
enum weft_status weft_survey_keep_advice(struct survey *survey, const struct weft_run *run,
                                         struct weft_error **error);

typedef enum weft_status listed_span_visitor(void *context, struct survey *survey,
                                             const struct listed_span *span,
                                             struct weft_error **error);

enum weft_status weft_survey_visit(struct survey *survey, listed_span_visitor *visit, void *context,
                                   struct weft_error **error);

/* NULL if nothing was noted. */
static inline const struct notes *weft_survey_notes(const struct survey *survey, int64_t tid)
{
    return weft_map_get(&survey->notes, (uint64_t)tid);
}

/* The thread's first note that overlaps `window`. */
bool weft_survey_find(const struct survey *survey, int64_t tid, enum note_kind kind,
                      struct weft_window window, struct weft_window *span, struct label *label);

const struct nest *weft_survey_nest_at(const struct survey *survey, int64_t tid, int64_t time_ns);

#endif
