/* weft/stacks.h: where threads were in their code, from perf's call chains, ftrace's stacks and
 * LTTng's callstack contexts. `symfs` and `kallsyms` of weft_traces_options say where the names
 * come from.
 *
 * One thread uses a weft_stacks at a time. Frames, stacks and texts last as long as it does.
 */
#ifndef WEFT_STACKS_H
#define WEFT_STACKS_H

#include <weft/cursor.h>

struct weft_stacks;

/* This reads nothing: a host's mappings and binaries are read when they are first needed. `traces`
 * must outlive it, and keep its clocks. */
WEFT_API enum weft_status weft_stacks_create(const struct weft_traces *traces,
                                             struct weft_stacks **stacks,
                                             struct weft_error **error);
WEFT_API void weft_stacks_destroy(struct weft_stacks *stacks);

enum weft_frame_origin {
    WEFT_FRAME_UNKNOWN = 0, /* user space, where nothing is known to be mapped */
    WEFT_FRAME_KERNEL = 1,
    WEFT_FRAME_LIBRARY = 2, /* also a language's own library, where that is linked in */
    WEFT_FRAME_PROGRAM = 3, /* the executable, or code that it compiled while running */
};

struct weft_frame {
    /* The function, demangled. Where that is unknown: "libc.so.6+0x891f5", an address or
     * "[unknown]". It holds no ';' and no control character. */
    const char *name;
    const char *binary; /* its path on the traced host; or NULL */
    enum weft_frame_origin origin;
    bool is_named;   /* `name` is a function */
    bool is_inlined; /* into the frame before it */
};

/* Equal stacks of one weft_stacks are one object. */
struct weft_stack {
    size_t number; /* 0, 1, 2... in the order first met */
    size_t frame_count;
    const struct weft_frame *const *frames; /* from the root to the leaf; at least one */
};

/* The names, joined by ';'. NULL when memory runs out. */
WEFT_API const char *weft_stacks_text(struct weft_stacks *stacks, const struct weft_stack *stack);

/* The innermost frame of the program itself that is not inlined; NULL if there is none, or if
 * `stack` is NULL. */
WEFT_API const struct weft_frame *weft_stack_function(const struct weft_stack *stack);

enum weft_capture_kind {
    WEFT_CAPTURE_SAMPLE = 1 << 0, /* a profiler's; without a call chain, it has the leaf alone */
    WEFT_CAPTURE_SWITCH = 1 << 1, /* of the thread that leaves the CPU */
    WEFT_CAPTURE_WAKING = 1 << 2, /* of the waker, or of the thread that an interrupt borrowed */
    WEFT_CAPTURE_OTHER = 1 << 3,  /* at any other event, such as lock:contention_begin */
};

/* A thread's stack at one event. */
struct weft_capture {
    int64_t time_ns; /* of that event, even where ftrace wrote the stack just after it */
    enum weft_capture_kind kind;
    int32_t cpu;      /* or -1 */
    int64_t tid;      /* or -1 */
    int64_t peer_tid; /* who comes on the CPU, or is woken; else -1 */
    /* Of a sample: how many of its events it stands for, and how much time on a CPU. Only the one
     * event of a recording that measures time best has any. */
    uint64_t period;
    int64_t sampled_ns;
    const struct weft_class *event_class;
    const struct weft_stack *stack;
};

/* The kinds for which a host's traces may hold stacks. It reads no events, so of ftrace, whose
 * stacks are events of their own, it cannot tell which events they follow. */
WEFT_API uint32_t weft_stacks_kinds(const struct weft_stacks *stacks, const struct weft_host *host);

/* By default inlined functions are frames, but a stack's leaf is the one that `perf script` names:
 * an inlined one only where the stack was unwound. */
enum weft_capture_flag {
    WEFT_CAPTURE_ALL_INLINED = 1 << 0,
    WEFT_CAPTURE_NO_INLINED = 1 << 1,
};

struct weft_capture_choice {
    size_t size;
    uint32_t kinds;      /* 0 is all */
    uint32_t tid_count;  /* 0 is every thread */
    const int64_t *tids; /* only their stacks are worked out */
    size_t flags;
};

/* `capture` is lent for the call. Returning WEFT_END ends the visit, which then succeeds. */
typedef enum weft_status weft_capture_visitor(void *context, const struct weft_capture *capture,
                                              struct weft_error **error);

/* Visits the captures of the selected events. They come in time order, but ftrace's may be a
 * little late. It reads little more than the window, unless the filter needs the state. */
WEFT_API enum weft_status weft_stacks_visit(struct weft_stacks *stacks,
                                            const struct weft_selection *selection,
                                            const struct weft_capture_choice *choice,
                                            weft_capture_visitor *visit, void *context,
                                            struct weft_error **error);

/* The function that holds `address`, in the kernel or in the process of `event` at its time. */
WEFT_API enum weft_status weft_stacks_name(struct weft_stacks *stacks,
                                           const struct weft_event *event, uint64_t address,
                                           const struct weft_frame **frame,
                                           struct weft_error **error);

/* A sentence for each reason, met so far, that code was left without a name. */
WEFT_API size_t weft_stacks_warning_count(const struct weft_stacks *stacks);
WEFT_API const char *weft_stacks_warning(const struct weft_stacks *stacks, size_t index);

#endif
