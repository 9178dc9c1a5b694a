/* weft record */
#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>
#include <weft/filter.h>
#include <weft/record.h>

#include "frame.h"

enum {
    LEAST_LAST_BYTES = 1 << 20,
    LEAST_BUFFER_BYTES = 4 << 10,
    MOST_BUFFER_BYTES = 1 << 30,
    LINE_BYTES = 160,
    INSISTING_MS = 1000, /* from the first signal, before Ctrl-C counts again */
};

/* What the summary needs. */
struct outcome {
    const struct weft_record_options *options;
    bool has_begun;
    size_t recording_count;
};

static atomic_uint stop_count;
static atomic_uint first_stop_ms;

static const char *topic_at(const struct job *job, size_t index, const char **summary)
{
    (void)job;
    return weft_record_topic(index, summary);
}

static const struct command_option options[] = {
    {.name = "output", .letter = 'o', .argument = "DIR", .help = "a new folder for the recording"},
    {.name = "duration", .argument = "TIME", .help = "stop after this long, such as 30s"},
    {.name = "host", .argument = "[USER@]NAME", .help = "record this host over ssh; repeatable"},
    {.name = "sudo", .help = "on each host, record through `sudo -n`"},
    {.name = "stacks", .help = "add samples and call chains, and save the symbols"},
    {.name = "probe", .argument = "BINARY:FUNCTION", .help = "make each call a span; repeatable"},
    {.name = "last", .argument = "SIZE", .help = "keep only the newest events, such as 200M"},
    {.name = "buffer", .argument = "SIZE", .help = "the kernel's for each CPU (default up to 32M)"},
    {.name = "without",
     .argument = "KIND",
     .help = "leave these events out; repeatable",
     .choice = topic_at},
    {.name = "dry-run", .help = "print the commands, and record nothing"},
    {.name = "with", .argument = "perf|trace-cmd|lttng", .help = "the recorder of --dry-run"},
    {.name = "serve", .help = "be the far end of a --host", .flags = OPTION_HIDDEN},
    {0},
};

/* Not the frame's, which would end the process at a second Ctrl-C, and leave the probes behind. */
static void on_signal(int number)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    const unsigned now_ms = 1000 * (unsigned)now.tv_sec + (unsigned)(now.tv_nsec / 1000000);
    /* A supervisor may signal both the process and its group, so only a later Ctrl-C insists. */
    if (stop_count == 0) {
        first_stop_ms = now_ms;
        stop_count++;
    } else if (number == SIGINT && now_ms - first_stop_ms >= INSISTING_MS) {
        stop_count++;
    }
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        if (sigaction(numbers[i], NULL, &inherited) == 0 &&
            (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)) {
            (void)sigaction(numbers[i],
                            &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                            NULL);
        }
    }
    (void)signal(SIGCHLD, SIG_DFL);
    stop_count += weft_cli_interrupted();
    weft_cli_resume();
}

static const char *shown(uint64_t value, enum weft_unit unit, char text[WEFT_QUANTITY_BYTES])
{
    return weft_quantity_format((int64_t)value, unit, text);
}

#define SHOWN(value, unit)                                                                         \
    shown((uint64_t)(value), WEFT_UNIT_##unit, (char[WEFT_QUANTITY_BYTES]){0})

static unsigned progress(void *context, enum weft_record_stage stage,
                         const struct weft_record_figures *figures)
{
    struct outcome *outcome = context;
    if (!outcome) {
        return stop_count;
    }
    const struct weft_record_options *chosen = outcome->options;
    if (stage == WEFT_RECORD_RECORDING && !outcome->has_begun) {
        outcome->has_begun = true;
        if (!chosen->command[0] && chosen->duration_ns == 0) {
            weft_cli_say("recording; Ctrl-C ends it, as does `kill %d`", (int)getpid());
        }
    }
    char line[LINE_BYTES] = "preparing";
    if (stage == WEFT_RECORD_RECORDING) {
        (void)snprintf(line, sizeof line, "recording for %d s: %s events, %s%s%s",
                       (int)(figures->duration_ns / 1000000000), SHOWN(figures->events, COUNT),
                       SHOWN(figures->size_bytes, BYTES), figures->lost_events ? ", lost " : "",
                       figures->lost_events ? SHOWN(figures->lost_events, COUNT) : "");
    } else if (stage == WEFT_RECORD_SAVING) {
        (void)snprintf(line, sizeof line, "saving: %s", SHOWN(figures->size_bytes, BYTES));
    }
    weft_cli_show_status(line);
    return stop_count;
}

static void warn(void *context, const char *host, const char *warning)
{
    (void)context;
    weft_cli_say("warning: %s%s%s", host ? host : "", host ? ": " : "", warning);
}

static void hear(void *context, const char *host, const char *line)
{
    (void)context;
    weft_cli_say("%s: %.*s", host, (int)(strlen(line) - (*line && line[strlen(line) - 1] == '\r')),
                 line);
}

static void report(void *context, const char *host, const struct weft_record_figures *figures)
{
    ((struct outcome *)context)->recording_count++;
    weft_cli_say("%s%srecorded %s events in %s, %s%s", host ? host : "", host ? ": " : "",
                 SHOWN(figures->events, COUNT), SHOWN(figures->duration_ns, DURATION),
                 SHOWN(figures->size_bytes, BYTES), figures->lost_events ? "" : "; none lost");
    if (figures->lost_events > 0) {
        const uint64_t mebibytes = figures->buffer_bytes >> 18;
        weft_cli_say("%s%s%s more were lost, as the buffers filled; try --buffer %uM, a faster "
                     "disk, or --without syscalls",
                     host ? host : "", host ? ": " : "", SHOWN(figures->lost_events, COUNT),
                     mebibytes < 4      ? 4
                     : mebibytes > 1024 ? 1024
                                        : (unsigned)mebibytes);
    }
}

static void say_next_command(const char *folder, bool has_spans)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/@";
    char *word = malloc(4 * strlen(folder) + sizeof "'./'");
    if (!word) {
        return;
    }
    const char *quote = folder[strspn(folder, plain)] ? "'" : "";
    char *next = stpcpy(stpcpy(word, quote), *folder == '-' ? "./" : "");
    for (; *folder; folder++) {
        next = stpcpy(next, *folder == '\'' ? "'\\''" : (char[]){*folder, '\0'});
    }
    (void)stpcpy(next, quote);
    weft_cli_say("next: weft report %s%s%s", word, has_spans ? ", or weft spans " : "",
                 has_spans ? word : "");
    free(word);
}

/* Leaves `*bytes` alone if the option was not given. */
static enum weft_status read_size(const struct job *job, const char *name, uint64_t least,
                                  uint64_t most, uint64_t *bytes, struct weft_error **error)
{
    static const char units[] = "kmg";
    const char *text = weft_cli_value(job, name);
    if (!text) {
        return WEFT_OK;
    }
    char *end = NULL;
    double size = isdigit((unsigned char)*text) ? strtod(text, &end) : 0;
    const char *unit = end && *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i');
    }
    if (!end || (*end && strcasecmp(end, "b") != 0) ||
        !(size >= (double)least && size <= (double)most)) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--%s takes a size from %s to %s, such as 64M, not '%s'", name,
                    SHOWN(least, BYTES), SHOWN(most, BYTES), text);
    }
    *bytes = (uint64_t)size;
    return WEFT_OK;
}

/* Takes room for the list from `*room`. */
static const char *const *list_of(const struct job *job, const char *name, const char ***room)
{
    const char **list = *room;
    for (size_t i = 0; (*(*room)++ = weft_cli_value_at(job, name, i)); i++) {
    }
    return list;
}

static enum weft_status read_options(const struct job *job, const char **room,
                                     struct weft_record_options *chosen, struct weft_error **error)
{
    const char *duration = weft_cli_value(job, "duration");
    TRY(duration ? weft_duration_parse(duration, &chosen->duration_ns, error) : WEFT_OK);
    if (duration && chosen->duration_ns == 0) {
        return FAIL(error, WEFT_ERROR_USAGE, "--duration must be more than 0");
    }
    TRY(read_size(job, "last", LEAST_LAST_BYTES, UINT64_C(1) << 40, &chosen->last_bytes, error));
    TRY(read_size(job, "buffer", LEAST_BUFFER_BYTES, MOST_BUFFER_BYTES, &chosen->buffer_bytes,
                  error));
    if (weft_cli_has(job, "with") && !weft_cli_has(job, "dry-run")) {
        return FAIL(error, WEFT_ERROR_USAGE,
                    "--with needs --dry-run: Weft itself records with perf");
    }
    if (weft_cli_has(job, "sudo") && !weft_cli_has(job, "host")) {
        return FAIL(error, WEFT_ERROR_USAGE, "--sudo is for --host; here, run `sudo weft record`");
    }
    chosen->flags = (weft_cli_has(job, "stacks") ? WEFT_RECORD_STACKS : 0) |
                    (weft_cli_has(job, "sudo") ? WEFT_RECORD_SUDO : 0);
    chosen->command = job->inputs;
    chosen->hosts = list_of(job, "host", &room);
    chosen->probes = list_of(job, "probe", &room);
    chosen->without = list_of(job, "without", &room);
    return WEFT_OK;
}

static enum weft_status print_script(struct job *job, const struct weft_record_options *chosen,
                                     const char *folder, struct weft_error **error)
{
    const char *recorder = weft_cli_value(job, "with");
    char *script = NULL;
    TRY(weft_output_open_descriptor(STDOUT_FILENO, "standard output", &job->output, error));
    TRY(weft_record_script(chosen, folder, recorder ? recorder : "perf", &script, error));
    const enum weft_status status =
        weft_output_is_terminal(job->output)
            ? weft_cli_printf(job, error, "%s", script)
            : weft_output_write(job->output, script, strlen(script), error);
    free(script);
    return status;
}

/* An ssh that is ended while it asks for a password leaves the terminal without its echo. */
static enum weft_status record_hosts(const struct weft_record_options *chosen, const char *folder,
                                     struct weft_error **error)
{
    struct termios modes;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    const bool is_ours = tcgetpgrp(terminal) == getpgrp() && tcgetattr(terminal, &modes) == 0;
    const enum weft_status status = weft_record(chosen, folder, error);
    if (status != WEFT_OK && is_ours && modes.c_lflag & ECHO && tcgetpgrp(terminal) == getpgrp()) {
        (void)tcsetattr(terminal, TCSAFLUSH, &modes);
    }
    if (terminal >= 0) {
        close(terminal);
    }
    return status;
}

static enum weft_status record(struct job *job, struct weft_record_options *chosen,
                               struct weft_error **error)
{
    const char *folder = weft_cli_value(job, "output");
    if (weft_cli_has(job, "dry-run")) {
        return print_script(job, chosen, folder ? folder : "run", error);
    }
    if (!folder || !*folder || strcmp(folder, "-") == 0) {
        return FAIL(error, WEFT_ERROR_USAGE, "name a new folder for the recording: -o DIR");
    }
    struct outcome outcome = {.options = chosen};
    chosen->context = &outcome;
    catch_signals();
    const enum weft_status status =
        (chosen->hosts[0] ? record_hosts : weft_record)(chosen, folder, error);
    chosen->context = NULL;
    if (outcome.recording_count > 0) {
        say_next_command(folder, chosen->probes[0]);
    }
    return status;
}

static enum weft_status run(struct job *job, struct weft_error **error)
{
    struct weft_record_options chosen = {.size = sizeof chosen,
                                         .system_root = secure_getenv("WEFT_SYSTEM_ROOT"),
                                         .progress = progress,
                                         .warn = warn,
                                         .hear = hear,
                                         .report = report};
    if (!weft_cli_has(job, "host")) {
        weft_cli_restore_file_limit();
    }
    if (weft_cli_has(job, "serve")) {
        catch_signals();
        return weft_record_serve(&chosen, STDIN_FILENO, STDOUT_FILENO, error);
    }
    const char **room = calloc(job->option_count + 3, sizeof *room);
    enum weft_status status = room ? read_options(job, room, &chosen, error) : FAIL_MEMORY(error);
    status = status == WEFT_OK ? record(job, &chosen, error) : status;
    free(room);
    return status;
}

const struct command weft_record_command = {
    .name = "record",
    .summary = "record this machine or several, with what the analyses need",
    .description =
        "Drives perf to record all CPUs until COMMAND ends, the duration is over or Ctrl-C is "
        "pressed. Saves beside it what a reader on another machine lacks. Under sudo, the folder "
        "is the caller's and COMMAND runs as the caller.\n"
        "With --host, the named hosts are recorded together in place of this machine, and COMMAND "
        "runs on each. They need weft and perf on the PATH that ssh gives.",
    .examples = "sudo weft record -o run -- ./my-server\n"
                "sudo weft record -o run --stacks --probe ./my-server:handle --duration 10s\n"
                "weft record -o run --host root@web1 --host root@db1 --duration 30s\n"
                "sudo weft record -o run --last 200M\n",
    .operands = "[-- COMMAND...]",
    .topic = TOPIC_START,
    .options = options,
    .run = run,
};
