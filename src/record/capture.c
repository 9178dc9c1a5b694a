#include "record/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/perf/state.h"
#include "io/scratch.h"
#include "record/plan.h"
#include "record/symbols.h"

enum {
    PIPE_BYTES = 1 << 20,
    SMALL_READ_BYTES = 16 << 10,
    NAP_MS = 10,
    FLUSH_MS = 250,
    RECORDER_NICENESS = -15,
    PERF_PATIENCE_MS = 10000,
    COMMAND_PATIENCE_MS = 5000,
    COMPLAINT_BYTES = 600,
};

/* What perf wrote to its standard error, on one line and without its chatter. */
static const char *complaint_of(struct capture *capture)
{
    char text[4 * COMPLAINT_BYTES] = "";
    const char *joined = "";
    (void)!pread(capture->complaints, text, sizeof text - 1, 0);
    for (char *rest = text; rest && strlen(joined) < COMPLAINT_BYTES;) {
        const char *line = strsep(&rest, "\n");
        line += strspn(line, " \t");
        if (strncmp(line, "Usage:", strlen("Usage:")) == 0) {
            break;
        }
        if (*line && strncmp(line, "Events ", strlen("Events ")) != 0) {
            joined =
                weft_session_text(capture->session, "%s%s%s", joined, *joined ? " " : ": ", line);
        }
    }
    return joined;
}

static enum weft_status fail_with_perf(struct capture *capture, struct weft_error **error)
{
    if (!weft_child_await(&capture->perf, PERF_PATIENCE_MS)) {
        weft_child_end(&capture->perf);
    }
    const char *complaint = complaint_of(capture);
    const char *cure = strstr(complaint, "unknown option") ? "; Weft needs perf 5.9 or later"
                       : strstr(complaint, "mmap") || strstr(complaint, "mapping pages")
                           ? "; give a smaller --buffer"
                           : "";
    return weft_fail(error, WEFT_ERROR_SYSTEM, "perf %s%s%s",
                     weft_child_fate(capture->session, &capture->perf), complaint, cure);
}

static enum weft_status read_records(struct capture *capture, struct weft_error **error)
{
    struct buffer *pending = &capture->relay.splitter.pending;
    char *room = weft_buffer_reserve(pending, PIPE_BYTES);
    const ssize_t length = room ? TEMP_FAILURE_RETRY(read(capture->records, room, PIPE_BYTES)) : 0;
    if (length <= 0) {
        weft_close_descriptor(&capture->records);
        return !room                                  ? weft_fail_memory(error)
               : capture->stage == WEFT_RECORD_SAVING ? WEFT_OK
                                                      : fail_with_perf(capture, error);
    }
    /* To wake this process is an event, which perf would write, and so wake it again. */
    if (length < SMALL_READ_BYTES && capture->stage == WEFT_RECORD_RECORDING) {
        capture->next_read_ns = weft_record_now_ns() + NAP_MS * NS_PER_MS;
    }
    pending->length += (size_t)length;
    return weft_relay_pass(&capture->relay, error);
}

static void tell_perf(const struct capture *capture, const char *command)
{
    (void)!write(capture->control, command, strlen(command));
}

enum weft_status weft_capture_work(struct capture *capture, int other, bool *is_readable,
                                   struct weft_error **error)
{
    const int64_t now_ns = weft_record_now_ns();
    const bool naps = now_ns < capture->next_read_ns;
    if (capture->stage == WEFT_RECORD_RECORDING) {
        capture->relay.figures.duration_ns = now_ns - capture->begin_ns;
        /* Or perf would sleep until a buffer is half full. */
        if (now_ns >= capture->next_flush_ns) {
            capture->next_flush_ns = now_ns + FLUSH_MS * NS_PER_MS;
            tell_perf(capture, "ping\n");
        }
    }
    capture->stop_count =
        weft_session_progress(capture->session, capture->stage, &capture->relay.figures);
    struct pollfd waits[] = {{naps ? -1 : capture->records, POLLIN, 0},
                             {capture->answers, POLLIN, 0},
                             {other, POLLIN, 0}};
    (void)poll(waits, COUNT_OF(waits), naps ? NAP_MS : TICK_MS);
    if (waits[1].revents) {
        char answer[256];
        if (TEMP_FAILURE_RETRY(read(capture->answers, answer, sizeof answer)) > 0) {
            capture->has_answer = true;
        } else {
            weft_close_descriptor(&capture->answers);
        }
    }
    if (is_readable) {
        *is_readable = waits[2].revents;
    }
    return waits[0].revents ? read_records(capture, error) : WEFT_OK;
}

static enum weft_status command_perf(struct capture *capture, const char *command,
                                     struct weft_error **error)
{
    capture->has_answer = false;
    tell_perf(capture, command);
    while (!capture->has_answer) {
        TRY(weft_capture_work(capture, -1, NULL, error));
        if (capture->stop_count > 0) {
            return weft_fail(error, WEFT_ERROR_CANCELLED, "stopped before the recording began");
        }
    }
    return WEFT_OK;
}

static enum weft_status start_command(struct capture *capture, bool is_held,
                                      struct weft_error **error)
{
    /* A host's standard input and output are the wire. */
    const bool is_remote = capture->store->wire >= 0;
    const struct child_setup setup = {
        CHILD_COMMAND,
        capture->program,
        capture->session->options.command,
        {is_remote ? capture->nothing : -1, is_remote ? STDERR_FILENO : -1, -1, -1, -1},
        is_held};
    return weft_child_start(capture->session, &setup, &capture->command, error);
}

static enum weft_status start_perf(struct capture *capture, struct weft_error **error)
{
    struct session *session = capture->session;
    word_list words = {0};
    const char *const first[] = {"perf", "record", "-o", "-", "--delay=-1", "--control=fd:3,4"};
    for (size_t i = 0; i < COUNT_OF(first); i++) {
        weft_session_add_word(session, &words, first[i]);
    }
    weft_plan_perf(&capture->probes, &words);
    if (capture->host.reach == REACH_COMMAND) {
        weft_session_add_word(session, &words,
                              weft_session_text(session, "--pid=%d", (int)capture->command.pid));
    }
    capture->complaints = memfd_create("perf's errors", MFD_CLOEXEC);
    struct child_setup setup = {CHILD_PERF,
                                capture->host.perf,
                                words.items,
                                {capture->nothing, -1, capture->complaints, -1, -1},
                                false};
    int *ends = setup.descriptors;
    enum weft_status status = weft_make_pipe(&capture->records, &ends[1], error);
    status = status == WEFT_OK ? weft_make_pipe(&ends[3], &capture->control, error) : status;
    status = status == WEFT_OK ? weft_make_pipe(&capture->answers, &ends[4], error) : status;
    if (status == WEFT_OK) {
        (void)fcntl(capture->records, F_SETPIPE_SZ, PIPE_BYTES);
        (void)fcntl(capture->control, F_SETFL, O_NONBLOCK);
        /* Or a busy machine would keep perf from emptying the buffers. */
        (void)setpriority(PRIO_PROCESS, 0, MINIMUM(session->niceness, RECORDER_NICENESS));
        status = weft_child_start(session, &setup, &capture->perf, error);
    }
    weft_close_descriptor(&ends[1]);
    weft_close_descriptor(&ends[3]);
    weft_close_descriptor(&ends[4]);
    VECTOR_RELEASE(&words);
    return status;
}

static enum weft_status check_host(struct capture *capture, struct weft_error **error)
{
    struct session *session = capture->session;
    const struct weft_record_options *options = &session->options;
    const struct recorded_host *host = &capture->host;
    capture->program = options->command ? weft_find_program(session, options->command[0]) : NULL;
    if (session->out_of_memory) {
        return weft_fail_memory(error);
    }
    if (!host->perf) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "perf is not on the PATH; install it with %s",
                         weft_host_perf_cure(session));
    }
    if (options->command && !capture->program) {
        return weft_fail_in(error, WEFT_ERROR_SYSTEM, options->command[0],
                            "no such program, or it may not be run");
    }
    if (host->reach == REACH_NOTHING) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "nothing can be recorded: %s",
                         host->obstacle);
    }
    if (options->last_bytes > host->memory_bytes / 2) {
        return weft_fail(error, WEFT_ERROR_LIMIT,
                         "the newest events are kept in memory, and --last "
                         "asks for more than half of what is free");
    }
    if (host->reach < REACH_TRACEPOINTS) {
        weft_session_warn(session, "only %s are recorded, and no probes, waits or system calls: %s",
                          host->reach == REACH_CPUS ? "samples and switches"
                                                    : "samples of the command",
                          host->obstacle);
    } else if (host->is_contained) {
        weft_session_warn(session,
                          "in a container, the recorder's own calls stay in, and files have no "
                          "names; record on its host, or start it with --pid=host");
    }
    return WEFT_OK;
}

static enum weft_status open_recording(struct capture *capture, struct weft_error **error)
{
    const struct store *store = capture->store;
    int file = -1;
    TRY(store->wire >= 0 ? weft_scratch_create(&file, error)
                         : weft_store_create(store, RECORDING_FILE_NAME, &file, error));
    weft_relay_begin(&capture->relay, file,
                     store->wire >= 0 ? "the temporary file (TMPDIR chooses its folder)"
                                      : weft_session_text(capture->session,
                                                          "%s/" RECORDING_FILE_NAME, store->path),
                     capture->session->options.last_bytes);
    capture->relay.figures.buffer_bytes = capture->host.buffer_bytes;
    return WEFT_OK;
}

enum weft_status weft_capture_prepare(struct capture *capture, struct session *session,
                                      const struct store *store, struct weft_error **error)
{
    *capture = (struct capture){
        .session = session,
        .store = store,
        .probes = {.session = session,
                   .host = &capture->host,
                   .owner = weft_session_text(session, PROBE_GROUP_PREFIX "%d", (int)getpid())},
        .relay = {.file = -1},
        .perf = CHILD_NONE,
        .command = CHILD_NONE,
        .records = -1,
        .control = -1,
        .answers = -1,
        .complaints = -1,
        .nothing = open("/dev/null", O_RDONLY | O_CLOEXEC)};
    weft_host_examine(session, &capture->host);
    TRY(check_host(capture, error));
    TRY(open_recording(capture, error));
    if (capture->host.reach == REACH_TRACEPOINTS) {
        weft_probes_choose_kernel(&capture->probes, true);
        TRY(weft_probes_choose_user(&capture->probes, error));
        weft_probes_add(&capture->probes);
    }
    TRY(capture->host.reach == REACH_COMMAND ? start_command(capture, true, error) : WEFT_OK);
    TRY(start_perf(capture, error));
    TRY(command_perf(capture, "disable\n", error));
    weft_inventory_look(session, &capture->inventory);
    /* At once, so that a recorder that is killed leaves it. The others have more to add. */
    capture->is_state_saved = store->wire < 0 && session->options.last_bytes == 0;
    return capture->is_state_saved ? weft_inventory_save(&capture->inventory, store, error)
                                   : WEFT_OK;
}

enum weft_status weft_capture_start(struct capture *capture, struct weft_error **error)
{
    TRY(command_perf(capture, "enable\n", error));
    capture->begin_ns = weft_record_now_ns();
    capture->stage = WEFT_RECORD_RECORDING;
    return WEFT_OK;
}

enum weft_status weft_capture_run(struct capture *capture, struct weft_error **error)
{
    if (capture->program && !capture->has_run) {
        const enum weft_status status = capture->command.pid > 0
                                            ? weft_child_let_go(&capture->command, error)
                                            : start_command(capture, false, error);
        capture->has_run = status == WEFT_OK;
        capture->begin_ns = capture->has_run ? capture->begin_ns : 0;
        return status;
    }
    return WEFT_OK;
}

bool weft_capture_has_command_ended(struct capture *capture)
{
    return capture->has_run && weft_child_await(&capture->command, 0);
}

static enum weft_status stop_perf(struct capture *capture, struct weft_error **error)
{
    enum weft_status status = WEFT_OK;
    const bool was_recording = capture->perf.pid > 0 && capture->begin_ns > 0;
    if (capture->stage == WEFT_RECORD_RECORDING) {
        capture->relay.figures.duration_ns = weft_record_now_ns() - capture->begin_ns;
    }
    capture->stage = WEFT_RECORD_SAVING;
    if (capture->perf.pid > 0) {
        (void)kill(capture->perf.pid, capture->begin_ns > 0 ? SIGINT : SIGKILL);
    }
    while (capture->records >= 0 && capture->stop_count < 2) {
        const enum weft_status worked = weft_capture_work(capture, -1, NULL, error);
        status = status == WEFT_OK ? worked : status;
    }
    if (capture->records >= 0 || !weft_child_await(&capture->perf, PERF_PATIENCE_MS)) {
        weft_child_end(&capture->perf);
    }
    /* perf ends by raising the signal that it was given. */
    const int fate = capture->perf.status;
    if (was_recording && fate != 0 && !(WIFSIGNALED(fate) && WTERMSIG(fate) == SIGINT)) {
        weft_session_warn(capture->session, "the last events may be missing, as perf %s",
                          weft_child_fate(capture->session, &capture->perf));
    }
    (void)setpriority(PRIO_PROCESS, 0, capture->session->niceness);
    return status;
}

static void end_command(struct capture *capture, bool ended_itself)
{
    struct child *command = &capture->command;
    if (!capture->has_run) {
        weft_child_end(command);
    } else if (ended_itself && command->status != 0) {
        weft_session_warn(capture->session, "the command %s",
                          weft_child_fate(capture->session, command));
    } else if (!weft_child_await(command, 0) && (kill(command->pid, SIGTERM) != 0 ||
                                                 !weft_child_await(command, COMMAND_PATIENCE_MS))) {
        weft_session_warn(capture->session,
                          "the command ignores SIGTERM, and goes on as process %d",
                          (int)command->pid);
    }
    command->pid = 0;
}

static enum weft_status save(struct capture *capture, struct weft_error **error)
{
    const struct store *store = capture->store;
    const struct relay *relay = &capture->relay;
    enum weft_status status = WEFT_OK;
    if (!capture->is_state_saved) {
        status = weft_inventory_save(&capture->inventory, store, error);
    }
    if (store->wire >= 0) {
        TRY(weft_store_put(
            store,
            (struct stored_file){RECORDING_FILE_NAME, NULL, relay->file, relay->figures.size_bytes},
            error));
    }
    TRY(status);
    return weft_session_has_stacks(capture->session) ? weft_save_symbols(store, relay->file, error)
                                                     : WEFT_OK;
}

enum weft_status weft_capture_finish(struct capture *capture, struct weft_error **error)
{
    const bool ended_itself = capture->stop_count == 0 && weft_capture_has_command_ended(capture);
    enum weft_status status = stop_perf(capture, error);
    weft_probes_release(&capture->probes);
    if (capture->begin_ns > 0 && capture->session->options.last_bytes > 0) {
        weft_inventory_look(capture->session, &capture->inventory);
    }
    end_command(capture, ended_itself);
    const enum weft_status written =
        capture->begin_ns > 0 ? weft_relay_finish(&capture->relay, error) : WEFT_OK;
    status = status == WEFT_OK ? written : status;
    if (capture->begin_ns > 0 && capture->relay.figures.events > 0) {
        const enum weft_status saved = save(capture, error);
        return status == WEFT_OK ? saved : status;
    }
    capture->relay.figures.events = 0;
    if (capture->relay.file >= 0) {
        weft_store_remove(capture->store, RECORDING_FILE_NAME);
        weft_store_remove(capture->store, STATE_FILE_NAME);
    }
    return status != WEFT_OK
               ? status
               : weft_fail(error, WEFT_ERROR_UNSUPPORTED, "no event came, so nothing is kept");
}

void weft_capture_release(struct capture *capture)
{
    weft_child_end(&capture->perf);
    weft_child_end(&capture->command);
    weft_probes_release(&capture->probes);
    weft_relay_release(&capture->relay);
    weft_inventory_release(&capture->inventory);
    int *const descriptors[] = {&capture->records, &capture->control, &capture->answers,
                                &capture->complaints, &capture->nothing};
    for (size_t i = 0; i < COUNT_OF(descriptors); i++) {
        weft_close_descriptor(descriptors[i]);
    }
}
