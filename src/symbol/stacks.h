/* The inside of a weft_stacks. A function that takes no error gives false or NULL when memory runs
 * out. */
#ifndef WEFT_SYMBOL_STACKS_H
#define WEFT_SYMBOL_STACKS_H

#include <weft/stacks.h>

#include "format/ftrace/addresses.h"
#include "symbol/process.h"

enum {
    KERNEL_PID = -1, /* under which perf maps the kernel and its modules */
    SITE_CACHE_BITS = 15,
};

/* What an event says of mappings and threads. */
enum news {
    NEWS_NONE,
    NEWS_STATE_DUMP,
    NEWS_LOAD,
    NEWS_UNLOAD,
    NEWS_BUILD_ID,
    NEWS_DEBUG_LINK,
    NEWS_MMAP,
    NEWS_COMM,
    NEWS_FORK,
    NEWS_THREAD,
    NEWS_SWITCH,
};

/* A field is NULL where the class has none. */
struct code_class {
    struct code_trace *trace;
    enum news news;
    enum weft_capture_kind kind;
    bool has_stack;   /* of its own */
    bool is_follower; /* it is ftrace's stack of the event before */
    bool is_of_user;  /* and that is the part in user space */
    const struct weft_field *tid, *pid, *peer_tid, *flags;
    const struct weft_field *chain; /* perf's, with marks between its parts */
    const struct weft_field *kernel_chain, *user_chain;
    const struct weft_field *names; /* of a follower's frames */
    const struct weft_field *ip, *cpu_mode, *period, *sampled_ns;
    const struct weft_field *caller; /* LTTng-UST's context `ip` */
};

struct kallsyms {
    bool is_sought;
    const struct address_table *table; /* NULL if there is none to trust */
    uint64_t shift;                    /* from its addresses to the recording's */
    struct address_table own;
};

struct cpu_switch {
    int64_t time_ns;
    int32_t previous_tid;
    int32_t next_tid;
};

typedef VECTOR(struct cpu_switch) cpu_switches;

struct code_trace {
    const struct weft_trace *trace;
    const struct depot *depot;
    uint32_t kinds;
    bool has_followers;
    bool has_user_followers;
    bool lacks_tids; /* of events with stacks, so it takes the switches */
    bool has_news;
    struct map switches; /* by CPU */
    struct kallsyms kallsyms;
    struct code_class classes[];
};

/* The frames of one address: its function, then what is inlined there from the outermost in. */
struct site {
    size_t count;
    const struct weft_frame *frames[];
};

/* Where addresses are looked up: the kernel, or one process at one time. */
struct space {
    struct code_trace *trace;
    const struct process *process; /* or NULL */
    int64_t pid;
    int64_t time_ns;
    uint64_t key; /* equal where the answers are */
};

struct cached_site {
    uint64_t key;
    uint64_t address;
    const struct site *site;
};

typedef VECTOR(const struct weft_frame *) frame_list;

struct weft_stacks {
    const struct weft_traces *traces;
    struct code_trace **code_traces; /* by index; NULL until it is needed */
    size_t trace_count;
    bool *has_learnt; /* by host */

    struct depots depots;
    struct images images;
    struct intern_set texts;
    struct map processes; /* by depot and pid */
    uint64_t serial;
    struct map jit_maps; /* likewise */

    struct intern_set frames;
    struct intern_set stacks;
    struct map plain_sites; /* of one frame, by that */
    struct cached_site *cache;
    struct intern_set chains; /* perf's, as recorded, to their stacks */
    size_t chain_bytes;
    struct buffer chain;
    frame_list scratch;
    struct buffer name;
    struct arena arena;
};

/* stacks.c */

/* Forgets the set before, but not what was learnt from it. */
enum weft_status weft_stacks_serve(struct weft_stacks *stacks, const struct weft_traces *traces,
                                   struct weft_error **error);
enum weft_status weft_stacks_bind(struct weft_stacks *stacks, const struct weft_trace *trace,
                                  struct weft_error **error);

/* Its trace must be bound. */
static inline const struct code_class *weft_code_class(const struct weft_stacks *stacks,
                                                       const struct weft_class *event_class)
{
    const struct weft_trace *trace = event_class->trace;
    return &stacks->code_traces[trace->index]
                ->classes[event_class->index - trace->first_class_index];
}

/* loads.c */

enum news weft_news_of(const struct weft_class *event_class);

/* Binds a host's traces and reads their news, unless that is done. A NULL `window` is all time. */
enum weft_status weft_stacks_learn(struct weft_stacks *stacks, const struct weft_host *host,
                                   const struct weft_window *window, struct weft_error **error);

static inline uint64_t weft_process_key(const struct code_trace *trace, int64_t pid)
{
    return (uint64_t)trace->depot->number << 32 | (uint32_t)pid;
}

/* -1 if it is unknown. */
int64_t weft_stacks_tid(const struct code_class *code, const struct weft_event *event);

struct space weft_kernel_space(const struct weft_stacks *stacks, const struct code_class *code,
                               const struct weft_event *event);
struct space weft_user_space(const struct weft_stacks *stacks, const struct code_class *code,
                             const struct weft_event *event);

/* kallsyms.c. `*name` is NULL if it is unknown. */
bool weft_kallsyms_name(struct weft_stacks *stacks, const struct space *kernel, uint64_t address,
                        const char **name);

/* jit.c. Likewise. */
bool weft_jit_name(struct weft_stacks *stacks, const struct space *space, uint64_t address,
                   const char **name);
void weft_jit_release(struct map *jit_maps);

/* frames.c */

/* Of the name in `stacks->name`, which it empties. `frame` gives the rest. */
const struct weft_frame *weft_stacks_frame(struct weft_stacks *stacks, struct weft_frame frame);

/* Where an address is in the mapping's binary, as the trace says: an offset or an address. */
uint64_t weft_mapping_place(const struct mapping *mapping, uint64_t address);

/* Sets the mapping's image. `*is_code` says whether the file has the place, at `*file_address`. */
bool weft_mapping_resolve(struct weft_stacks *stacks, struct mapping *mapping, uint64_t address,
                          uint64_t *file_address, bool *is_code);

/* A return address is of the function that holds the byte before it. */
const struct site *weft_stacks_site(struct weft_stacks *stacks, const struct space *space,
                                    uint64_t address, bool is_return);

/* chains.c */

/* Appends the frames of an event's own stack, from the leaf on. `flags` are a capture choice's. */
bool weft_stacks_read(struct weft_stacks *stacks, const struct code_class *code,
                      const struct weft_event *event, size_t flags, frame_list *frames);

/* Of those frames, which it reverses and takes. `*stack` is NULL if there are none. */
bool weft_stacks_intern(struct weft_stacks *stacks, frame_list *frames,
                        const struct weft_stack **stack);

/* Both in one. */
bool weft_stacks_of(struct weft_stacks *stacks, const struct code_class *code,
                    const struct weft_event *event, size_t flags, const struct weft_stack **stack);

#endif
