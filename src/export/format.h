/* What weft_convert asks of an output format. The table of formats is in convert.c. */
#ifndef WEFT_EXPORT_FORMAT_H
#define WEFT_EXPORT_FORMAT_H

#include <weft/convert.h>

struct conversion_request {
    const struct weft_traces *traces;
    const struct weft_selection *selection; /* never NULL */
    const struct weft_convert_options *options;
};

/* A format has one of the two writers. */
struct output_format {
    const char *name;
    const char *summary;
    enum weft_status (*write_file)(const struct weft_traces *traces,
                                   const struct weft_selection *selection,
                                   struct weft_output *output, struct weft_error **error);
    /* `folder` is empty, and takes its final name once this has succeeded. */
    enum weft_status (*write_folder)(const struct conversion_request *request, const char *folder,
                                     struct weft_error **error);
    /* Whether the file `name`, in the open folder, is of the kind that `write_folder` makes. */
    bool (*owns_file)(int folder, const char *name);
    bool can_redact;
};

#endif
