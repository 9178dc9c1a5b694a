/* An integer field that the user names as EVENT.FIELD, where EVENT may have wildcards. */
#ifndef WEFT_ANALYSIS_KERNEL_EVENT_FIELD_H
#define WEFT_ANALYSIS_KERNEL_EVENT_FIELD_H

#include "engine/analysis/run.h"

/* `*field` is NULL if the name means no integer of this class. */
enum weft_status weft_event_field_find(const char *name, const struct weft_class *event_class,
                                       const struct weft_field **field, struct weft_error **error);

/* Refuses a name, given to --OPTION, that means nothing in any class of the set. */
enum weft_status weft_event_field_check(const char *option, const char *name,
                                        const struct weft_traces *traces,
                                        struct weft_error **error);

#endif
