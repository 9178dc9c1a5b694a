#include <string.h>
#include <weft/print.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/options.h"
#include "export/csv.h"
#include "export/ctf/ctf.h"
#include "export/folder.h"
#include "export/format.h"
#include "export/parquet/parquet.h"
#include "export/perfetto/perfetto.h"

/* Lookup, help and the message for an unknown name all read this table. */
static const struct output_format formats[] = {
    {"ctf", "a folder of CTF 1.8 traces, which every CTF tool reads",
     .write_folder = weft_ctf1_write, .owns_file = weft_ctf_owns_file, .can_redact = true},
    {"ctf2", "a folder of CTF 2 traces", .write_folder = weft_ctf2_write,
     .owns_file = weft_ctf_owns_file, .can_redact = true},
    {"perfetto", "a timeline for ui.perfetto.dev", .write_file = weft_perfetto_write},
    {"jsonl", "a JSON object for each event, a line each", .write_file = weft_print_jsonl},
    {"csv", "a row for each event, with its fields as JSON", .write_file = weft_csv_write},
    {"parquet", "a folder with a typed table for each event name, and the kernel's state",
     .write_folder = weft_parquet_write, .owns_file = weft_parquet_owns_file},
};

const char *weft_convert_format(size_t index, const char **summary)
{
    if (index >= COUNT_OF(formats)) {
        return NULL;
    }
    if (summary) {
        *summary = formats[index].summary;
    }
    return formats[index].name;
}

static const struct output_format *find_format(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++) {
        if (strcmp(formats[i].name, name) == 0) {
            return &formats[i];
        }
    }
    return NULL;
}

static enum weft_status refuse_format(struct weft_error **error)
{
    struct buffer names = {0};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        weft_buffer_printf(&names, "%s%s", i > 0 ? ", " : "", formats[i].name);
    }
    const enum weft_status status =
        names.failed ? weft_fail_memory(error)
                     : weft_fail(error, WEFT_ERROR_USAGE,
                                 "the format to convert to must be one of: %s", names.bytes);
    weft_buffer_release(&names);
    return status;
}

static enum weft_status write_file(const struct output_format *format,
                                   const struct conversion_request *request,
                                   struct weft_error **error)
{
    struct weft_output *output = NULL;
    TRY(weft_traces_check_output(request->traces, request->options->path, error));
    TRY(weft_output_open(request->options->path, &output, error));
    enum weft_status status =
        format->write_file(request->traces, request->selection, output, error);
    if (status == WEFT_OK) {
        status = weft_output_commit(output, error);
    }
    weft_output_close(output);
    return status;
}

static enum weft_status write_folder(const struct output_format *format,
                                     const struct conversion_request *request,
                                     struct weft_error **error)
{
    struct output_folder folder = {
        .name = request->options->path,
        .may_replace = request->options->flags & WEFT_CONVERT_REPLACE,
        .owns_file = format->owns_file,
    };
    enum weft_status status = weft_folder_open(&folder, error);
    if (status == WEFT_OK) {
        status = format->write_folder(request, folder.working_path, error);
    }
    if (status == WEFT_OK) {
        status = weft_folder_commit(&folder, error);
    }
    weft_folder_close(&folder);
    return status;
}

enum weft_status weft_convert(const struct weft_traces *traces,
                              const struct weft_selection *selection,
                              const struct weft_convert_options *options, struct weft_error **error)
{
    struct weft_selection selected;
    struct weft_convert_options known;
    TRY(weft_options_copy(&selected, sizeof selected, selection, error));
    TRY(weft_options_copy(&known, sizeof known, options, error));
    TRY(weft_options_check_flags(known.flags, WEFT_CONVERT_REPLACE, error));
    const struct output_format *format = find_format(known.format);
    if (!format) {
        return refuse_format(error);
    }
    if (known.redact_count > 0 && !format->can_redact) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "only CTF can be redacted: convert to ctf, and then that copy to %s",
                         format->name);
    }
    if (!known.path && known.output && format->write_file) {
        return format->write_file(traces, &selected, known.output, error);
    }
    if (!known.path || !*known.path) {
        return weft_fail(error, WEFT_ERROR_USAGE, "%s needs the path of a %s to write, as -o PATH",
                         format->name, format->write_file ? "file" : "folder");
    }
    const struct conversion_request request = {traces, &selected, &known};
    return format->write_file ? write_file(format, &request, error)
                              : write_folder(format, &request, error);
}
