/* Follows system calls and the state dump, to name the file behind each read and write. */
#ifndef WEFT_ANALYSIS_KERNEL_FILES_H
#define WEFT_ANALYSIS_KERNEL_FILES_H

#include "analysis/kernel/descriptors.h"
#include "analysis/kernel/file_calls.h"
#include "base/buffer.h"

/* Zero can say what a call does. To name files, it and `descriptors` need the state. */
struct files {
    struct weft_state *state;
    struct descriptors descriptors;
    VECTOR(const struct file_call *) calls; /* by submode; NULL until it is met */
    struct map fields_by_class;
    struct map entry_by_thread;
    struct map owner_by_address; /* of a table in the state dump */
    struct buffer path;
    struct arena arena;
};

struct file_use {
    const struct file_call *call;
    const char *name;        /* NULL if unknown */
    const char *second_name; /* that a copy writes */
};

enum {
    FACTS_OF_FILES = FACT_CALL_ENTRY | WEFT_FACT_SYSCALL | WEFT_FACT_THREAD | WEFT_FACT_EXEC
};

const struct file_call *weft_files_learn_call(struct files *files,
                                              const struct weft_submode *submode);

static ALWAYS_INLINE const struct file_call *
weft_files_call_named(struct files *files, const struct weft_submode *submode)
{
    const struct file_call *call =
        submode->index < files->calls.count ? files->calls.items[submode->index] : NULL;
    return LIKELY(call) ? call : weft_files_learn_call(files, submode);
}

/* What a system call that has ended does with files. */
static inline const struct file_call *weft_files_call_of(struct files *files,
                                                         const struct weft_fact *call)
{
    const struct file_call *named = weft_files_call_named(files, call->activity.submode);
    return UNLIKELY(named->action == FILE_MULTIPLEX) ? weft_file_call_multiplexed(call->status)
                                                     : named;
}

/* If it sets `*is_dump`, every event of the class is for weft_files_take_dump, before the state. */
enum weft_status weft_files_bind(struct files *files, const struct weft_class *event_class,
                                 bool *is_dump, struct weft_error **error);
enum weft_status weft_files_take_dump(void *context, const struct weft_event *event,
                                      struct weft_error **error);

/* Takes every such fact, selected or not, with the event at hand. `call` is NULL in the answer
 * unless the fact is the exit of one. */
struct file_use weft_files_take_fact(struct files *files, const struct weft_fact *fact,
                                     const struct weft_event *event);

/* As records of a cut, and back. */
void weft_files_dump(struct files *files, cut_taker *take, void *context);
void weft_files_resume(void *context, const struct cut_record *record);

void weft_files_release(struct files *files);

#endif
