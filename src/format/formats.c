#include "format/formats.h"

#include "base/error.h"
#include "format/ctf/format.h"
#include "format/ftrace/format.h"
#include "format/ftrace_text/format.h"
#include "format/perf/format.h"
#include "format/rtems/format.h"

const struct format *const weft_formats[] = {&weft_ctf_format,   &weft_perf_format,
                                             &weft_dat_format,   &weft_ftrace_text_format,
                                             &weft_rtems_format, NULL};

enum weft_status weft_formats_open(const struct input_file *file, size_t input_length,
                                   found_list *list, bool *recognised, struct weft_error **error)
{
    *recognised = false;
    for (const struct format *const *format = weft_formats; *format && !*recognised; format++) {
        if (!(*format)->open) {
            continue;
        }
        struct found_trace *found = NULL;
        TRY(weft_found_add(list, *format, file->path, input_length, &found, error));
        TRY((*format)->open(file, found, recognised, error));
        if (!*recognised) {
            weft_found_release(found);
            free(list->items[--list->count]);
        }
    }
    return WEFT_OK;
}

enum weft_status weft_formats_recognise(const char *path, bool is_in_folder, bool *recognised,
                                        struct weft_error **error)
{
    *recognised = false;
    for (const struct format *const *format = weft_formats; *format && !*recognised; format++) {
        const bool is_asked =
            is_in_folder ? (*format)->is_found_in_folders : !!(*format)->recognise;
        TRY(is_asked ? (*format)->recognise(path, recognised, error) : WEFT_OK);
    }
    return WEFT_OK;
}
