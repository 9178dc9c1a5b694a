/* The shell commands that record the same without Weft. */
#include <inttypes.h>
#include <string.h>

#include "format/perf/state.h"
#include "record/cluster.h"
#include "record/plan.h"

enum {
    LINE_COLUMNS = 96,
    LTTNG_SUBBUFFERS = 8,
};

struct script {
    struct session *session;
    struct probes *probes;
    const char *folder;
    struct buffer text;
    word_list words; /* of the command at hand */
};

static void write_word(struct buffer *text, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        weft_buffer_append_text(text, word);
        return;
    }
    weft_buffer_append_text(text, "'");
    for (; *word; word++) {
        weft_buffer_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    }
    weft_buffer_append_text(text, "'");
}

static void add(struct script *script, const char *word)
{
    weft_session_add_word(script->session, &script->words, word);
}

static void add_all(struct script *script, const char *const *words)
{
    for (; *words; words++) {
        add(script, *words);
    }
}

#define ADD(script, ...) add_all(script, (const char *const[]){__VA_ARGS__, NULL})

/* Writes the words so far, and then `ending` as it is. */
static void end_command(struct script *script, const char *ending)
{
    const char *const *words = script->words.items;
    size_t line_start = script->text.length;
    for (size_t i = 0; i < script->words.count; i++) {
        const size_t next_length = i + 1 < script->words.count ? strlen(words[i + 1]) : 0;
        if (i > 0 && words[i][0] == '-' &&
            script->text.length - line_start + strlen(words[i]) + next_length > LINE_COLUMNS) {
            weft_buffer_append_text(&script->text, " \\\n   ");
            line_start = script->text.length;
        }
        weft_buffer_append_text(&script->text, i > 0 ? " " : "");
        write_word(&script->text, words[i]);
    }
    weft_buffer_printf(&script->text, "%s\n", ending);
    script->words.count = 0;
}

static bool has_end(const struct script *script)
{
    return script->session->options.command || script->session->options.duration_ns > 0;
}

/* What the recording lasts for. */
static void add_workload(struct script *script)
{
    const struct weft_record_options *options = &script->session->options;
    const int64_t ms = (options->duration_ns + NS_PER_MS - 1) / NS_PER_MS;
    if (ms > 0) {
        ADD(script, options->command ? "timeout" : "sleep",
            ms % 1000 ? weft_session_text(script->session, "%" PRId64 ".%03d", ms / 1000,
                                          (int)(ms % 1000))
                      : weft_session_text(script->session, "%" PRId64, ms / 1000));
    }
    if (options->command) {
        add_all(script, options->command);
    }
}

static void write_workload(struct script *script)
{
    add_workload(script);
    end_command(script, has_end(script) ? "" : "read -r line  # until Enter");
}

static void write_probes(struct script *script, bool removes)
{
    const struct probes *probes = script->probes;
    for (size_t i = 0; i < probes->all.count; i++) {
        const struct probe *probe = &probes->all.items[i];
        if (i == 0 && !removes && strcmp(probe->name, PACKET_OUT_NAME) == 0) {
            weft_buffer_append_text(&script->text, "# The packet probes copy up to 36 bytes of "
                                                   "payload, which only `weft record` erases.\n");
        }
        if (!removes && !probe->binary && strcmp(probe->name, MARKER_NAME) == 0) {
            weft_buffer_append_text(&script->text, "# This copies up to the next NUL; only `weft "
                                                   "record` cuts a marker to its length.\n");
        }
        if (!removes || weft_probe_is_first(probes, probe)) {
            weft_buffer_append_text(&script->text, "printf '%s\\n' ");
            add(script,
                removes ? weft_session_text(script->session, "-:%s/%s", probe->group, probe->name)
                        : weft_probe_definition(probes, probe));
            end_command(script, weft_session_text(script->session, " >> %s",
                                                  weft_probe_file(probes, !probe->binary)));
        }
    }
}

static const char *in_folder(struct script *script, const char *name)
{
    return weft_session_text(script->session, "%s/%s", script->folder, name);
}

/* For each CPU. */
static uint64_t buffer_bytes(const struct script *script)
{
    const struct recorded_host *host = script->probes->host;
    const uint64_t last_bytes = script->session->options.last_bytes;
    return last_bytes ? MAXIMUM(last_bytes / host->cpu_count, 64 << 10) : host->buffer_bytes;
}

static void write_perf(struct script *script)
{
    write_probes(script, false);
    ADD(script, "perf", "record", "-o", in_folder(script, RECORDING_FILE_NAME));
    if (script->session->options.last_bytes) {
        add(script, "--overwrite");
    }
    weft_plan_perf(script->probes, &script->words);
    if (has_end(script)) {
        add(script, "--");
    }
    add_workload(script);
    end_command(script, "");
    write_probes(script, true);
}

static void add_trace_cmd_events(struct script *script)
{
    struct session *session = script->session;
    word_list names = {0};
    for (size_t i = 0; weft_wanted_events(i); i++) {
        const struct wanted_events *row = weft_wanted_events(i);
        names.count = 0;
        weft_plan_tracepoints(script->probes, row, &names);
        for (size_t k = 0; k < names.count; k++) {
            ADD(script, "-e", names.items[k]);
            if (weft_session_has_stacks(session) && row->chained &&
                strcmp(names.items[k], row->chained) == 0) {
                ADD(script, "-R", "stacktrace");
            }
        }
    }
    VECTOR_RELEASE(&names);
    for (size_t i = 0; i < script->probes->all.count; i++) {
        const struct probe *probe = &script->probes->all.items[i];
        if (weft_probe_is_first(script->probes, probe)) {
            ADD(script, "-e", weft_session_text(session, "%s:%s", probe->group, probe->name));
        }
    }
}

static void write_trace_cmd(struct script *script)
{
    const bool keeps_newest = script->session->options.last_bytes;
    write_probes(script, false);
    if (keeps_newest) {
        ADD(script, "trace-cmd", "start");
    } else {
        ADD(script, "trace-cmd", "record", "-o", in_folder(script, "trace.dat"));
    }
    ADD(script, "-C", "mono_raw", "-b",
        weft_session_text(script->session, "%" PRIu64, buffer_bytes(script) >> 10));
    add_trace_cmd_events(script);
    if (keeps_newest) {
        end_command(script, "");
        write_workload(script);
        /* Or it would go on extracting its own events until the disk is full. */
        weft_buffer_append_text(&script->text, "trace-cmd stop\n");
        ADD(script, "trace-cmd", "extract", "-o", in_folder(script, "trace.dat"));
        end_command(script, "\ntrace-cmd reset");
    } else {
        add_workload(script);
        end_command(script, "");
    }
    write_probes(script, true);
}

static void write_lttng(struct script *script)
{
    struct session *session = script->session;
    const struct weft_record_options *options = &session->options;
    ADD(script, "lttng", "create", "weft", "--output", script->folder);
    end_command(script, options->last_bytes ? " --snapshot" : "");
    weft_buffer_printf(&script->text,
                       "lttng enable-channel --kernel --num-subbuf %d --subbuf-size %" PRIu64
                       "k kernel\n",
                       LTTNG_SUBBUFFERS, MAXIMUM(buffer_bytes(script) / LTTNG_SUBBUFFERS >> 10, 4));
    for (size_t i = 0; weft_wanted_events(i); i++) {
        const struct wanted_events *row = weft_wanted_events(i);
        if (row->lttng && !session->leaves_out[row->topic]) {
            weft_write_advice(&script->text, RECORDER_UNKNOWN, row->lttng);
            weft_buffer_append_text(&script->text, " --channel kernel\n");
        }
    }
    if (weft_session_has_stacks(session)) {
        weft_buffer_append_text(&script->text, "lttng add-context --kernel --channel kernel --type "
                                               "callstack-kernel --type callstack-user\n");
    }
    for (size_t i = 0; options->probes && options->probes[i]; i++) {
        ADD(script, "lttng", "enable-event", "--kernel", "--channel", "kernel",
            weft_session_text(session, "--userspace-probe=elf:%s", options->probes[i]),
            weft_probe_function(options->probes[i]));
        end_command(script, "  # LTTng probes no returns");
    }
    weft_buffer_append_text(&script->text, "lttng start\n");
    write_workload(script);
    weft_buffer_append_text(
        &script->text,
        options->last_bytes ? "lttng regenerate statedump\nlttng snapshot record\n" : "");
    weft_buffer_append_text(&script->text, "lttng destroy weft\n");
}

static void write_hosts(struct script *script)
{
    weft_buffer_append_text(&script->text,
                            "# Each host is reached so, and is then told what to record:\n");
    for (size_t i = 0; script->session->options.hosts[i]; i++) {
        weft_buffer_append_text(&script->text, "#   ");
        weft_cluster_ssh_words(script->session, script->session->options.hosts[i], &script->words);
        for (size_t k = 0; k < script->words.count; k++) {
            write_word(&script->text, script->words.items[k]);
            weft_buffer_append_text(&script->text, k + 1 < script->words.count ? " " : "\n");
        }
        script->words.count = 0;
    }
    weft_buffer_append_text(
        &script->text,
        "# There it does this, with the events that its kernel has, and "
        "with probes\n# that `weft record --dry-run` prints when it is run there.\n");
}

static enum weft_status write_script(struct script *script, const char *recorder,
                                     struct weft_error **error)
{
    struct session *session = script->session;
    const bool is_perf = strcmp(recorder, "perf") == 0;
    const bool is_lttng = strcmp(recorder, "lttng") == 0;
    if (!is_perf && !is_lttng && strcmp(recorder, "trace-cmd") != 0) {
        return weft_fail(error, WEFT_ERROR_USAGE, "'%s' is none of perf, trace-cmd and lttng",
                         recorder);
    }
    struct recorded_host host;
    weft_host_examine(session, &host);
    script->probes->host = &host;
    host.reach = REACH_TRACEPOINTS;
    host.tracefs = session->options.hosts ? NULL : host.tracefs;
    if (is_perf && session->options.last_bytes) {
        for (host.buffer_bytes = 64 << 10; 2 * host.buffer_bytes <= buffer_bytes(script);) {
            host.buffer_bytes *= 2;
        }
    }
    if (session->options.hosts) {
        write_hosts(script);
    } else if (!is_lttng) {
        if (!host.tracefs) {
            weft_session_warn(session, "the events are not checked against this kernel's, as "
                                       "/sys/kernel/tracing cannot be read");
        }
        weft_probes_choose_kernel(script->probes, is_perf);
        TRY(weft_probes_choose_user(script->probes, error));
    }
    ADD(script, "mkdir", "-m", "700", script->folder);
    end_command(script, "");
    (is_perf ? write_perf : is_lttng ? write_lttng : write_trace_cmd)(script);
    return script->text.failed || session->out_of_memory ? weft_fail_memory(error) : WEFT_OK;
}

enum weft_status weft_record_script(const struct weft_record_options *options, const char *folder,
                                    const char *recorder, char **script, struct weft_error **error)
{
    struct session session;
    struct probes probes = {.session = &session};
    struct script made = {.session = &session, .probes = &probes};
    enum weft_status status = weft_session_begin(&session, options, error);
    if (status == WEFT_OK) {
        made.folder = weft_session_text(&session, "%s%s", *folder == '-' ? "./" : "", folder);
        status = write_script(&made, recorder, error);
    }
    if (status != WEFT_OK) {
        weft_buffer_release(&made.text);
    }
    *script = made.text.bytes;
    VECTOR_RELEASE(&made.words);
    weft_probes_release(&probes);
    weft_session_release(&session);
    return status;
}
