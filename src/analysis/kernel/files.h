/* Follows system calls and the state dump, to name the file behind each read and write. */
#ifndef WEFT_ANALYSIS_KERNEL_FILES_H
#define WEFT_ANALYSIS_KERNEL_FILES_H

#include "analysis/kernel/descriptors.h"
#include "analysis/kernel/file_calls.h"
#include "base/buffer.h"
#include "engine/analysis/run.h"

/* Zero but for `run` is empty, and names nothing until it is started. */
struct files {
    struct weft_run *run;
    struct descriptors descriptors;
    struct map call_by_submode;
    struct map fields_by_class;
    struct map entry_by_thread;
    struct map owner_by_address; /* of a table in the state dump */
    const struct weft_submode *socketcall;
    struct buffer path;
};

struct file_use {
    const struct file_call *call;
    const char *name;        /* NULL if unknown */
    const char *second_name; /* that a copy writes */
};

/* Takes a new thread or an exec. Names are followed only once `descriptors` has its state. */
void weft_files_follow_thread(struct files *files, const struct weft_fact *fact);
enum weft_status weft_files_bind(struct files *files, const struct weft_class *event_class,
                                 struct weft_error **error);

/* For every call, selected or not. */
void weft_files_enter(struct files *files, const struct weft_activity *activity);
struct file_use weft_files_leave(struct files *files, const struct weft_fact *call);

void weft_files_release(struct files *files);

#endif
