#include "base/error.h"
#include "format/rtems/format.h"

static const struct file_format *const formats[] = {&weft_rtems_format};

enum weft_status weft_formats_open(const struct input_file *file, size_t input_length,
                                   found_list *list, bool *recognised, struct weft_error **error)
{
    struct found_trace *found = NULL;
    TRY(weft_found_add(list, file->path, input_length, &found, error));
    *recognised = false;
    for (size_t index = 0; index < COUNT_OF(formats) && !*recognised; index++) {
        TRY(formats[index]->open(file, found, recognised, error));
    }
    if (!*recognised) {
        weft_found_release(found);
        free(list->items[--list->count]);
    }
    return WEFT_OK;
}

enum weft_status weft_formats_recognise(const char *path, bool *recognised,
                                        struct weft_error **error)
{
    *recognised = false;
    for (size_t index = 0; index < COUNT_OF(formats) && !*recognised; index++) {
        TRY(formats[index]->recognise(path, recognised, error));
    }
    return WEFT_OK;
}
