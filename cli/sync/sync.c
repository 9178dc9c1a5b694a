#include <stdlib.h>
#include <string.h>

#include "frame.h"
#include "sync/clocks.h"

static enum weft_status write_form(struct job *job, enum weft_sync_form form,
                                   struct weft_output *output, struct weft_error **error)
{
    char *text = NULL;
    TRY(weft_sync_render(job->sync, form, &text, error));
    weft_cli_clear_progress();
    const enum weft_status status = weft_output_write(output, text, strlen(text), error);
    free(text);
    return status;
}

static enum weft_sync_form choose_form(const struct job *job)
{
    if (job->format == WEFT_TABLE_JSON ||
        (weft_cli_has(job, "output") && !weft_cli_has(job, "format"))) {
        return WEFT_SYNC_FORM_JSON;
    }
    return job->format == WEFT_TABLE_CSV ? WEFT_SYNC_FORM_CSV : WEFT_SYNC_FORM_TEXT;
}

static enum weft_status show(struct job *job, struct weft_error **error)
{
    const enum weft_sync_form form = choose_form(job);
    if (!weft_cli_has(job, "stats")) {
        return write_form(job, form, job->output, error);
    }
    if (form != WEFT_SYNC_FORM_TEXT) {
        TRY(write_form(job, form, job->output, error));
        return weft_cli_say_sync(job, job->sync, WEFT_SYNC_FORM_STATISTICS, error);
    }
    /* The statistics hold all that --null has to say. */
    if (!weft_cli_has(job, "null")) {
        TRY(write_form(job, form, job->output, error));
        TRY(weft_cli_printf(job, error, "\n"));
    }
    return write_form(job, WEFT_SYNC_FORM_STATISTICS, job->output, error);
}

static enum weft_status run(struct job *job, struct weft_error **error)
{
    TRY(weft_cli_take_evidence(job, error));
    if (job->input_count > 0) {
        TRY(weft_cli_open_traces(job, job->inputs, job->input_count, error));
    }
    struct weft_sync *clocks = NULL;
    if (weft_cli_has(job, "clocks")) {
        TRY(weft_sync_load(weft_cli_value(job, "clocks"), &clocks, error));
    }
    const enum weft_status status = weft_cli_run_chain(job, 0, clocks, &job->sync, error);
    weft_sync_destroy(clocks);
    return status == WEFT_OK ? show(job, error) : status;
}

static const struct command_option options[] = {
    {.name = "format",
     .argument = "table|json|csv",
     .help = "how to write the result (default: table, but json, the clock file, with -o)"},
    CHAIN_OPTIONS(""),
    {.name = "clocks", .argument = "FILE", .help = "judge the clocks of this file, with eval"},
    {.name = "salvage", .help = "read what is readable in a damaged trace"},
    {0},
};

const struct command weft_sync_command = {
    .name = "sync",
    .summary = "put all hosts on one clock, and bound its error",
    .description =
        "Finds the messages that hosts exchanged and, since none can arrive before it leaves, maps "
        "each host's clock onto one reference, with bounds on the error.\n"
        "An input is a folder of traces, a pcap or pcapng file named after its host, a folder of "
        "those, a CSV with the columns sender, receiver, send_ns and receive_ns, or a text test "
        "case of LTTV. In kernel "
        "traces it needs the events net_dev_queue and net_if_receive_skb; from perf or "
        "ftrace, the probes weft:packet_out and weft:packet_in.",
    .examples = "weft sync alpha/ beta/\n"
                "weft sync -o clocks.json alpha/ beta/ alpha.pcap beta.pcap\n"
                "weft sync --send rpc:call.id --receive rpc:serve.id --graphs alpha/ beta/\n",
    .topic = TOPIC_READ,
    .uses = USES_THREADS | USES_OUTPUT | USES_TEAM,
    .options = options,
    .run = run,
};
