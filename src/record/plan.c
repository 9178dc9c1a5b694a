#include "record/plan.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

/* Not a round millisecond, with which periodic work would stay in step. */
#define SAMPLE_PERIOD "period=1003009"

static void add_matches(struct session *session, const char *tracefs, const char *pattern,
                        word_list *names)
{
    const int system_length = (int)strcspn(pattern, ":");
    const char *folder =
        weft_session_text(session, "%s/events/%.*s/", tracefs, system_length, pattern);
    glob_t found = {0};
    session->out_of_memory |=
        glob(weft_session_text(session, "%s%s/id", folder, pattern + system_length + 1), 0, NULL,
             &found) == GLOB_NOSPACE;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen(folder);
        weft_session_add_word(session, names,
                              weft_session_text(session, "%.*s:%.*s", system_length, pattern,
                                                (int)strcspn(name, "/"), name));
    }
    globfree(&found);
}

void weft_plan_tracepoints(const struct probes *probes, const struct wanted_events *row,
                           word_list *names)
{
    struct session *session = probes->session;
    if (!row->tracepoints || session->leaves_out[row->topic]) {
        return;
    }
    /* The row may name the same events one by one, and then each can have its own options. */
    const char *list = row->chained && row->tracefs ? row->tracefs : row->tracepoints;
    for (const char *next = list; *next; next += *next != '\0') {
        const char *pattern = weft_session_text(session, "%.*s", (int)strcspn(next, ", "), next);
        next += strcspn(next, ", ");
        if (probes->host->tracefs && !session->out_of_memory) {
            add_matches(session, probes->host->tracefs, pattern, names);
        } else {
            weft_session_add_word(session, names, pattern);
        }
    }
}

static void add_option(struct session *session, word_list *words, const char *name,
                       const char *value)
{
    weft_session_add_word(session, words, name);
    weft_session_add_word(session, words, value);
}

static void add_row(const struct probes *probes, const struct wanted_events *row, word_list *words)
{
    struct session *session = probes->session;
    word_list names = {0};
    weft_plan_tracepoints(probes, row, &names);
    const char *list = "";
    for (size_t i = 0; i < names.count; i++) {
        const bool has_chain = weft_session_has_stacks(session) && row->chained &&
                               strcmp(names.items[i], row->chained) == 0;
        list = weft_session_text(session, "%s%s%s%s", list, i ? "," : "", names.items[i],
                                 has_chain ? "/call-graph=fp/" : "");
    }
    if (names.count > 0) {
        add_option(session, words, "-e", list);
    }
    if (names.count > 0 && row->excludes_recorder) {
        /* In this order, since a filter replaces what came before it. */
        if (probes->owner) {
            add_option(session, words, "--filter",
                       weft_session_text(session, "common_pid != %d", (int)getpid()));
        }
        weft_session_add_word(session, words, "--exclude-perf");
    }
    VECTOR_RELEASE(&names);
}

static bool has_word(const word_list *words, const char *word)
{
    for (size_t i = 0; i < words->count; i++) {
        if (strcmp(words->items[i], word) == 0) {
            return true;
        }
    }
    return false;
}

static void add_probes(const struct probes *probes, word_list *words)
{
    struct session *session = probes->session;
    for (size_t i = 0; i < probes->all.count; i++) {
        const struct probe *probe = &probes->all.items[i];
        /* perf would take a function such as `keep` for modifiers, so a program's go by group. */
        const char *event =
            weft_session_text(session, "%s:%s", probe->group, probe->binary ? "*" : probe->name);
        if (!probe->was_refused && !has_word(words, event)) {
            add_option(session, words, "-e", event);
            if (probe->filter) {
                add_option(session, words, "--filter", probe->filter);
            }
        }
    }
}

void weft_plan_perf(const struct probes *probes, word_list *words)
{
    struct session *session = probes->session;
    const struct recorded_host *host = probes->host;
    if (host->reach > REACH_COMMAND) {
        weft_session_add_word(session, words, "-a");
    }
    add_option(session, words, "-k", "monotonic_raw");
    add_option(session, words, "-m",
               weft_session_text(session, "%" PRIu64 "K", host->buffer_bytes >> 10));
    weft_session_add_word(session, words, "--no-buildid");
    weft_session_add_word(session, words, "--no-bpf-event");
    if (host->reach > REACH_COMMAND && host->has_cgroups) {
        weft_session_add_word(session, words, "--all-cgroups");
    }
    if (host->reach == REACH_CPUS) {
        weft_session_add_word(session, words, "--switch-events");
    }
    if (host->reach == REACH_TRACEPOINTS) {
        for (size_t i = 0; weft_wanted_events(i); i++) {
            add_row(probes, weft_wanted_events(i), words);
        }
        add_probes(probes, words);
    }
    if (weft_session_has_stacks(session) || host->reach < REACH_TRACEPOINTS) {
        add_option(
            session, words, "-e",
            weft_session_text(session, "cpu-clock/name=cpu-clock," SAMPLE_PERIOD "%s/%s",
                              weft_session_has_stacks(session) ? ",call-graph=fp" : "",
                              host->reach == REACH_COMMAND && host->paranoia > 1 ? "u" : "I"));
    }
}
