/* The folder of graphs: an SVG for each link, and a gnuplot script with its data, under LTTV's
 * names. Hosts are numbered there in the order of their names. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/file.h"
#include "io/hidden.h"
#include "sync/report/plot.h"

#define SCRIPT "graphs.gnu"

/* A data file is PREFIX-NNN JOINT NNN.data, in which the backward series swap the two hosts. */
static const struct data_file {
    const char *prefix;
    const char *joint;
    bool is_backward;
    const char *look; /* NULL for the band's bottom, which is a column of its top's file */
} data_files[SERIES_COUNT] = {
    [SERIES_FORWARD] = {"matching_tcp", "_to_", false,
                        "points pt 7 ps 0.4 lc '#0072b2' title 'from '.a"},
    [SERIES_BACKWARD] = {"matching_tcp", "_to_", true,
                         "points pt 7 ps 0.4 lc '#d55e00' title 'from '.b"},
    [SERIES_FORWARD_HULL] = {"analysis_chull", "_to_", false, "lines lc '#0072b2' title 'hull'"},
    [SERIES_BACKWARD_HULL] = {"analysis_chull", "_to_", true, "lines lc '#d55e00' title 'hull'"},
    [SERIES_FLATTEST] = {"analysis_chull_min", "_and_", false,
                         "lines dt 2 lc '#007a59' title 'flattest line'"},
    [SERIES_STEEPEST] = {"analysis_chull_max", "_and_", false,
                         "lines dt 4 lc '#007a59' title 'steepest line'"},
    [SERIES_BAND_TOP] = {"analysis_chull_accuracy", "_and_", false,
                         "filledcurves fc '#d6efe8' title 'band of steady clocks'"},
    [SERIES_OUTLIERS] = {"outliers", "_and_", false, "points pt 5 lc '#c0007a' title 'outliers'"},
};

struct grapher {
    const struct weft_sync *sync;
    const char *folder;
    const char *hidden; /* where the files are until all are written */
    struct arena arena;
    const struct link *link;
    struct plot plot;
    struct buffer text;   /* of the file in hand */
    struct buffer script; /* the part for this process's links */
    char name[NAME_MAX];
};

static const char *name_data(struct grapher *grapher, const char *prefix, const char *joint,
                             bool is_backward)
{
    const uint32_t *hosts = grapher->link->hosts;
    (void)snprintf(grapher->name, sizeof grapher->name, "%s-%03u%s%03u.data", prefix,
                   hosts[is_backward], joint, hosts[!is_backward]);
    return grapher->name;
}

static enum weft_status save(struct grapher *grapher, const char *name, struct weft_error **error)
{
    const char *path = weft_arena_printf(&grapher->arena, "%s/%s", grapher->hidden, name);
    if (!path || grapher->text.failed) {
        return weft_fail_memory(error);
    }
    const mode_t mode = strcmp(name, SCRIPT) == 0 ? 0777 : 0666;
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    int failure =
        file < 0 ? errno : weft_write_all(file, grapher->text.bytes, grapher->text.length);
    if (file >= 0 && close(file) != 0 && failure == 0) {
        failure = errno;
    }
    grapher->text.length = 0;
    return failure == 0 ? WEFT_OK : weft_fail_errno(error, failure, grapher->folder, "write");
}

/* gnuplot runs commands that it finds in some strings, so a name keeps only harmless bytes. */
static void define_name(struct buffer *script, char variable, const char *name)
{
    weft_buffer_printf(script, "%c = '", variable);
    for (; *name; name++) {
        const bool is_plain =
            strchr("-_.: 0123456789", *name) || ((*name | 0x20) >= 'a' && (*name | 0x20) <= 'z');
        weft_buffer_append(script, is_plain ? name : "?", 1);
    }
    weft_buffer_append_text(script, "'\n");
}

static void begin_graph(struct grapher *grapher, const char *kind, const char *settings)
{
    weft_buffer_printf(&grapher->script, "set output '%03u-%03u-%s.eps'\n%s\n",
                       grapher->link->hosts[0], grapher->link->hosts[1], kind, settings);
}

/* Adds it to the plot command in hand, unless it is empty. */
static void plot_series(struct grapher *grapher, enum series series)
{
    const struct data_file *file = &data_files[series];
    if (file->look && grapher->plot.series[series].count > 0) {
        weft_buffer_printf(&grapher->script, "  '%s' using %s with %s, \\\n",
                           name_data(grapher, file->prefix, file->joint, file->is_backward),
                           series == SERIES_BAND_TOP ? "1:2:3" : "1:2", file->look);
    }
}

static void plot_clocks(struct grapher *grapher, const char *kind, enum series first,
                        enum series end)
{
    struct buffer *script = &grapher->script;
    begin_graph(grapher, kind,
                "set xlabel 'time since the first message, on '.a.' (s)'\n"
                "set ylabel 'clock of '.b.', less the chosen line (us)'");
    weft_buffer_append_text(script, "reach = ");
    weft_append_fixed(script, grapher->plot.reach, 3);
    weft_buffer_append_text(script, "\nplot [0:");
    weft_append_fixed(script, grapher->plot.width, 9);
    weft_buffer_append_text(script, "] [-reach:reach] \\\n");
    for (enum series series = first; series < end; series++) {
        plot_series(grapher, series);
    }
    weft_buffer_append_text(script, "  0 with lines lw 2 lc 'black' title 'chosen line'\n");
}

static enum weft_status save_series(struct grapher *grapher, enum series series,
                                    struct weft_error **error)
{
    const struct data_file *file = &data_files[series];
    const point_vector *points = &grapher->plot.series[series];
    if (!file->look || points->count == 0) {
        return WEFT_OK;
    }
    struct buffer *text = &grapher->text;
    weft_buffer_append_text(text, "# seconds; microseconds from the chosen line\n");
    for (size_t i = 0; i < points->count; i++) {
        weft_append_fixed(text, points->items[i].x, 9);
        for (size_t column = 0; column <= (series == SERIES_BAND_TOP); column++) {
            weft_buffer_append_text(text, " ");
            weft_append_fixed(text, points[column].items[i].y, 3);
        }
        weft_buffer_append_text(text, "\n");
    }
    return save(grapher, name_data(grapher, file->prefix, file->joint, file->is_backward), error);
}

static enum weft_status graph_latencies(struct grapher *grapher,
                                        const struct link_evaluation *evaluation,
                                        struct weft_error **error)
{
    begin_graph(grapher, "Latency",
                "set xlabel 'latency, without the inversions (ns)'\nset ylabel 'messages'\n"
                "set logscale x\nplot [1:*] [0:*<1e18] \\");
    for (size_t way = 0; way < DIRECTIONS; way++) {
        for (size_t i = 0; i < LATENCY_BUCKETS; i++) {
            weft_buffer_printf(&grapher->text, "%lld %llu\n", (long long)weft_bucket_start_ns(i),
                               (unsigned long long)evaluation->directions[way].buckets[i]);
        }
        TRY(save(grapher, name_data(grapher, "analysis_eval_tt", "_to_", way), error));
        weft_buffer_printf(&grapher->script,
                           "  '%s' with steps lw 2 lc '%s' title 'from '.%c, \\\n", grapher->name,
                           way ? "#d55e00" : "#0072b2", "ab"[way]);
    }
    weft_buffer_append_text(&grapher->script, "  1 with dots notitle\nunset logscale x\n");
    return WEFT_OK;
}

static enum weft_status graph_link(struct grapher *grapher, size_t index, struct weft_error **error)
{
    const struct weft_sync *sync = grapher->sync;
    const struct link *link = grapher->link;
    TRY(weft_plot_link(sync, link, &grapher->plot, error));
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        TRY(save_series(grapher, series, error));
    }
    weft_plot_widen_band(sync, link, &grapher->plot);
    weft_plot_write_svg(&grapher->text, sync, link, &grapher->plot);
    (void)snprintf(grapher->name, sizeof grapher->name, "%03u-%03u.svg", link->hosts[0],
                   link->hosts[1]);
    TRY(save(grapher, grapher->name, error));
    define_name(&grapher->script, 'a', sync->hosts.items[link->hosts[0]].name);
    define_name(&grapher->script, 'b', sync->hosts.items[link->hosts[1]].name);
    plot_clocks(grapher, "TraceTrace", SERIES_FORWARD, SERIES_BAND_TOP);
    plot_clocks(grapher, "TraceTime", SERIES_BAND_TOP, SERIES_COUNT);
    return index < sync->evaluations.count
               ? graph_latencies(grapher, &sync->evaluations.items[index], error)
               : WEFT_OK;
}

static enum weft_status save_script(struct grapher *grapher, struct weft_error **error)
{
    const struct weft_sync_team *team = grapher->sync->team;
    struct buffer *script = &grapher->script;
    enum weft_status status = script->failed ? weft_fail_memory(error) : WEFT_OK;
    TRY(status);
    script->bytes = weft_team_gather(team, script->bytes, 1, &script->length, &script->capacity,
                                     &status, error);
    if (status != WEFT_OK || !weft_team_owns(team, 0)) {
        return status;
    }
    weft_buffer_append_text(&grapher->text,
                            "#!/usr/bin/env gnuplot\n"
                            "cd ARG0[:strlen(ARG0) - strlen('" SCRIPT "')].'.'\n"
                            "set terminal postscript eps color noenhanced size 8in,5in\n"
                            "set key below\nset grid\n");
    if (script->length > 0) {
        weft_buffer_append(&grapher->text, script->bytes, script->length);
    }
    return save(grapher, SCRIPT, error);
}

/* Inside a folder that exists, as what is beside it may be closed or on another file system. */
static enum weft_status make_hidden_folder(struct grapher *grapher, struct weft_error **error)
{
    size_t length = strlen(grapher->folder);
    while (length > 1 && grapher->folder[length - 1] == '/') {
        length--;
    }
    const char *place = weft_arena_printf(&grapher->arena, "%.*s%s", (int)length, grapher->folder,
                                          access(grapher->folder, F_OK) == 0 ? "/" : "");
    return place ? weft_hidden_create(&grapher->arena, place, grapher->folder, NULL,
                                      &grapher->hidden, error)
                 : weft_fail_memory(error);
}

static enum weft_status write_graphs(struct grapher *grapher, struct weft_error **error)
{
    const struct weft_sync *sync = grapher->sync;
    TRY(make_hidden_folder(grapher, error));
    for (size_t i = 0; i < sync->links.count; i++) {
        grapher->link = &sync->links.items[i];
        if (weft_link_is_held(sync, grapher->link)) {
            const enum weft_status status = graph_link(grapher, i, error);
            weft_plot_release(&grapher->plot);
            TRY(status);
        }
    }
    TRY(save_script(grapher, error));
    /* No rank shows its files until every rank has written its own. */
    uint64_t ready = 1;
    TRY(weft_team_sum(sync->team, &ready, 1, error));
    if (access(grapher->folder, F_OK) != 0 && !sync->team) {
        return rename(grapher->hidden, grapher->folder) == 0
                   ? WEFT_OK
                   : weft_fail_errno(error, errno, grapher->folder, "create");
    }
    (void)mkdir(grapher->folder, 0777);
    return weft_hidden_move_files(grapher->hidden, grapher->folder, error);
}

enum weft_status weft_sync_write_graphs(const struct weft_sync *sync, const char *folder,
                                        struct weft_error **error)
{
    if (sync->clock_file) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED, "a clock file has no messages to draw");
    }
    struct grapher grapher = {.sync = sync, .folder = folder};
    const enum weft_status status = write_graphs(&grapher, error);
    weft_hidden_remove(grapher.hidden);
    weft_arena_release(&grapher.arena);
    weft_buffer_release(&grapher.text);
    weft_buffer_release(&grapher.script);
    return status;
}
