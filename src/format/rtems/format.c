#include "format/rtems/format.h"

#include "format/rtems/capture.h"
#include "io/scratch.h"

enum {
    RECOGNISED_BYTES = 4 << 20 /* a console log can be long before its dump */
};

struct opening {
    struct found_trace *found;
    bool lost_warning;
};

static enum weft_status add_stream(struct found_trace *found, struct weft_error **error)
{
    int descriptor = -1;
    TRY(weft_found_add_scratch(found, &descriptor, error));
    return VECTOR_PUSH(&found->files,
                       (struct input_file){.path = found->path, .descriptor = descriptor})
               ? WEFT_OK
               : weft_fail_memory(error);
}

static enum weft_status write_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                     struct weft_error **error)
{
    struct found_trace *found = context;
    while (found->files.count <= cpu) {
        TRY(add_stream(found, error));
    }
    found->files.items[cpu].size_bytes += length;
    return weft_scratch_append(found->files.items[cpu].descriptor, bytes, length, error);
}

static void keep_warning(void *context, const char *warning)
{
    struct opening *opening = context;
    const char *kept = weft_arena_text(&opening->found->arena, warning);
    opening->lost_warning |= !kept || !VECTOR_PUSH(&opening->found->warnings, kept);
}

static enum weft_status open_capture(const struct input_file *file, struct found_trace *found,
                                     bool *recognised, struct weft_error **error)
{
    struct opening opening = {.found = found};
    const struct weft_rtems_options options = {
        .input_path = file->path, .context = &opening, .warn = keep_warning};
    struct conversion conversion = {0};
    struct weft_error *failure = NULL;
    enum weft_status status = weft_rtems_capture_convert(
        &options, file->is_member ? file : NULL, NULL, (struct packet_sink){write_packet, found},
        &conversion, &failure);
    *recognised = conversion.is_recognised;
    if (status == WEFT_OK) {
        found->format = "RTEMS";
        found->stands_alone = true;
        found->metadata = conversion.metadata;
        found->damage = conversion.damage;
        found->skipped_bytes = conversion.skipped_bytes;
        return opening.lost_warning ? weft_fail_memory(error) : WEFT_OK;
    }
    const bool is_other_format =
        !*recognised && (status == WEFT_ERROR_INVALID || status == WEFT_ERROR_TRUNCATED);
    status = is_other_format ? WEFT_OK : weft_fail_like(error, failure);
    weft_error_destroy(failure);
    weft_rtems_conversion_release(&conversion);
    return status;
}

static enum weft_status drop_packet(void *context, uint32_t cpu, const void *bytes, size_t length,
                                    struct weft_error **error)
{
    (void)context;
    (void)cpu;
    (void)bytes;
    (void)length;
    (void)error;
    return WEFT_OK;
}

static enum weft_status recognise_capture(const char *path, bool *recognised,
                                          struct weft_error **error)
{
    const struct weft_rtems_options options = {.input_path = path, .limit_bytes = RECOGNISED_BYTES};
    struct conversion conversion = {0};
    const enum weft_status status = weft_rtems_capture_convert(
        &options, NULL, NULL, (struct packet_sink){drop_packet, NULL}, &conversion, NULL);
    weft_rtems_conversion_release(&conversion);
    *recognised = status == WEFT_OK;
    return status == WEFT_ERROR_MEMORY ? weft_fail_memory(error) : WEFT_OK;
}

const struct file_format weft_rtems_format = {open_capture, recognise_capture};
