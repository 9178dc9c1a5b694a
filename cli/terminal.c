/* Signals and the progress bar, which belong to the process and not to a job. */
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "frame.h"

enum {
    QUIET_START_MS = 300,
    REDRAW_MS = 100,
    BAR_WIDTH = 30,
};

static atomic_int caught_signal;
static atomic_bool dies_at_once;
static atomic_bool bar_drawn;
static bool bar_allowed;
static int64_t next_draw_ms;

void weft_cli_clear_progress(void)
{
    static const char erase_line[] = "\r\033[K";
    if (atomic_exchange(&bar_drawn, false)) {
        (void)!write(STDERR_FILENO, erase_line, strlen(erase_line));
    }
}

/* By the signal itself, so that a shell knows to stop its script too. */
static void die(int number)
{
    weft_cli_clear_progress();
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void on_signal(int number)
{
    /* A supervisor may send SIGTERM to the process and to its group, so only Ctrl-C insists. */
    const bool repeated = atomic_exchange(&caught_signal, number) != 0 && number == SIGINT;
    if (repeated || dies_at_once) {
        die(number);
    }
}

void weft_cli_catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        if (sigaction(numbers[i], NULL, &inherited) == 0 &&
            (numbers[i] != SIGHUP || inherited.sa_handler != SIG_IGN)) {
            (void)sigaction(numbers[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
        }
    }
    /* Both become errors of write. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

void weft_cli_die_at_first_signal(void)
{
    dies_at_once = true;
    weft_cli_die_if_interrupted();
}

void weft_cli_die_if_interrupted(void)
{
    if (caught_signal != 0) {
        die(caught_signal);
    }
}

bool weft_cli_interrupted(void)
{
    return caught_signal != 0;
}

void weft_cli_resume(void)
{
    caught_signal = 0;
}

static int64_t now_ms(void)
{
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void weft_cli_allow_progress(bool allowed)
{
    /* A job in the background must not draw over the prompt. */
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    bar_allowed = allowed && isatty(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp());
    next_draw_ms = now_ms() + QUIET_START_MS;
}

static void draw_line(const char *line)
{
    struct winsize size = {0};
    (void)ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    bar_drawn = true;
    (void)fprintf(stderr, "\r%.*s\033[K", size.ws_col > 0 ? size.ws_col - 1 : (int)strlen(line),
                  line);
}

static bool is_time_to_draw(void)
{
    const bool is_time = bar_allowed && now_ms() >= next_draw_ms;
    next_draw_ms = is_time ? now_ms() + REDRAW_MS : next_draw_ms;
    return is_time;
}

/* The cursor goes back, so that what a recorded command prints takes the line's place. */
void weft_cli_show_status(const char *line)
{
    if (is_time_to_draw()) {
        draw_line(line);
        (void)fputc('\r', stderr);
    }
}

static void draw_bar(uint64_t done_bytes, uint64_t total_bytes)
{
    static const char full_bar[BAR_WIDTH + 1] = "##############################";
    const double share = done_bytes < total_bytes ? (double)done_bytes / (double)total_bytes : 1;
    char total[WEFT_QUANTITY_BYTES];
    char line[128];
    (void)snprintf(line, sizeof line, "[%-*.*s] %3d%% of %s", BAR_WIDTH, (int)(share * BAR_WIDTH),
                   full_bar, (int)(share * 100),
                   weft_quantity_format((int64_t)total_bytes, WEFT_UNIT_BYTES, total));
    draw_line(line);
}

bool weft_cli_progress(void *context, uint64_t done_bytes, uint64_t total_bytes)
{
    (void)context;
    if (is_time_to_draw()) {
        draw_bar(done_bytes, total_bytes);
    }
    return !weft_cli_interrupted();
}
