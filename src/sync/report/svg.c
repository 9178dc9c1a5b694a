/* A link's picture. Its looks are all attributes, so it can be set inside any page. */
#include "sync/report/plot.h"

enum {
    WIDTH = 860,
    HEIGHT = 500,
    LEFT = 84,
    RIGHT = WIDTH - 24,
    TOP = 40,
    BOTTOM = HEIGHT - 112,
    LEGEND_COLUMN = 256,
};

#define FORWARD_COLOUR "#0072b2"
#define BACKWARD_COLOUR "#d55e00"
#define BAND_LOOK "fill='#009e73' fill-opacity='.16'"
#define EXTREME_LOOK "fill='none' stroke='#007a59' stroke-dasharray='6 4'"
#define CHOSEN_LOOK "stroke='#111' stroke-width='1.5'"
#define DOT_LOOK "stroke-linecap='round' stroke-width='3' stroke-opacity='.5'"
#define OUTLIER_LOOK "stroke='#c0007a' stroke-linecap='square' stroke-width='6'"

static void append_text(struct buffer *out, const char *text)
{
    struct buffer clean = {0};
    weft_text_append_clean(&clean, text, WEFT_TEXT_FOR_TERMINAL);
    for (size_t i = 0; i < clean.length; i++) {
        const char byte = clean.bytes[i];
        if (byte == '<' || byte == '>' || byte == '&' || byte == '"' || byte == '\'') {
            weft_buffer_printf(out, "&#%d;", byte);
        } else {
            weft_buffer_append(out, &byte, 1);
        }
    }
    out->failed |= clean.failed;
    weft_buffer_release(&clean);
}

static double across(const struct plot *plot, double x)
{
    return x / plot->width * (RIGHT - LEFT);
}

static double down(const struct plot *plot, double y)
{
    return fmax(-1e5, fmin(1e5, (1 - y / plot->reach) / 2 * (BOTTOM - TOP)));
}

static void append_step(struct buffer *out, const struct plot *plot, char command,
                        struct plot_point point)
{
    weft_buffer_append(out, &command, 1);
    weft_append_fixed(out, across(plot, point.x), 1);
    weft_buffer_append_text(out, " ");
    weft_append_fixed(out, down(plot, point.y), 1);
}

static void draw_curve(struct buffer *out, const struct plot *plot, enum series series,
                       const char *look)
{
    const point_vector *points = &plot->series[series];
    weft_buffer_printf(out, "<path %s d='", look);
    for (size_t i = 0; i < points->count; i++) {
        append_step(out, plot, i == 0 ? 'M' : 'L', points->items[i]);
    }
    const point_vector *bottom = &plot->series[SERIES_BAND_BOTTOM];
    for (size_t i = series == SERIES_BAND_TOP ? bottom->count : 0; i-- > 0;) {
        append_step(out, plot, 'L', bottom->items[i]);
    }
    weft_buffer_append_text(out, "'/>\n");
}

/* An outlier beyond the frame is shown at its edge. */
static void draw_dots(struct buffer *out, const struct plot *plot, enum series series,
                      const char *look)
{
    weft_buffer_printf(out, "<path %s d='", look);
    for (size_t i = 0; i < plot->series[series].count; i++) {
        struct plot_point point = plot->series[series].items[i];
        if (fabs(point.y) <= plot->reach || series == SERIES_OUTLIERS) {
            point.y = fmax(-plot->reach, fmin(point.y, plot->reach));
            append_step(out, plot, 'M', point);
            weft_buffer_append_text(out, "h.1");
        }
    }
    weft_buffer_append_text(out, "'/>\n");
}

/* 1, 2 or 5 times a power of ten, which goes at most `most` times into `range`. */
static double tick_step(double range, int most)
{
    const double power = pow(10, floor(log10(range / most)));
    const double least = range / most / power;
    return power * (least <= 1 ? 1 : least <= 2 ? 2 : least <= 5 ? 5 : 10);
}

static void draw_axes(struct buffer *out, const struct plot *plot)
{
    const double x_step = tick_step(plot->width, 8);
    for (int i = 0; i * x_step <= plot->width; i++) {
        const long x = LEFT + lround(across(plot, i * x_step));
        weft_buffer_printf(out,
                           "<path stroke='#e4e4e4' d='M%ld %dV%d'/>"
                           "<text x='%ld' y='%d' text-anchor='middle'>%s</text>\n",
                           x, TOP, BOTTOM, x, BOTTOM + 18,
                           QUANTITY(weft_round_ns(i * x_step * 1e9), DURATION));
    }
    const double y_step = tick_step(plot->reach, 5);
    const int ticks = (int)(plot->reach / y_step);
    for (int i = -ticks; i <= ticks; i++) {
        const long y = TOP + lround(down(plot, i * y_step));
        weft_buffer_printf(out,
                           "<path stroke='#e4e4e4' d='M%d %ldH%d'/>"
                           "<text x='%d' y='%ld' text-anchor='end'>%s</text>\n",
                           LEFT, y, RIGHT, LEFT - 8, y + 4,
                           QUANTITY(weft_round_ns(i * y_step * 1e3), DURATION));
    }
}

/* The words are `before`, then the host's name if there is one. */
static void add_key(struct buffer *out, int place, const char *look, const char *before,
                    const char *host)
{
    const int x = LEFT + place % 3 * LEGEND_COLUMN;
    const int y = BOTTOM + 68 + place / 3 * 22;
    weft_buffer_printf(out, "<path %s d='M%d %dh24'/><text x='%d' y='%d'>%s", look, x, y - 4,
                       x + 32, y, before);
    append_text(out, host);
    weft_buffer_append_text(out, "</text>\n");
}

static void draw_legend(struct buffer *out, const struct plot *plot, const char *a, const char *b)
{
    add_key(out, 0, "stroke='" FORWARD_COLOUR "' stroke-width='2'", "messages and hull from ", a);
    add_key(out, 3, "stroke='" BACKWARD_COLOUR "' stroke-width='2'", "messages and hull from ", b);
    add_key(out, 1, CHOSEN_LOOK, "chosen line", "");
    if (plot->series[SERIES_FLATTEST].count + plot->series[SERIES_STEEPEST].count > 0) {
        add_key(out, 4, EXTREME_LOOK, "steepest and flattest lines", "");
    }
    if (plot->series[SERIES_BAND_TOP].count > 0) {
        add_key(out, 2, "stroke='#009e73' stroke-opacity='.16' stroke-width='12'",
                "accuracy band, by this link alone", "");
    }
    if (plot->series[SERIES_OUTLIERS].count > 0) {
        add_key(out, 5, OUTLIER_LOOK " stroke-dasharray='.1 40'", "outliers", "");
    }
}

void weft_plot_write_svg(struct buffer *out, const struct weft_sync *sync, const struct link *link,
                         const struct plot *plot)
{
    const char *a = sync->hosts.items[link->hosts[0]].name;
    const char *b = sync->hosts.items[link->hosts[1]].name;
    weft_buffer_printf(
        out,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' width='%d' "
        "height='%d' role='img' font-family='sans-serif' font-size='12' fill='#222'>\n"
        "<rect width='%d' height='%d' fill='#fff'/>\n"
        "<text x='%d' y='24' font-size='15'>The clock of ",
        WIDTH, HEIGHT, WIDTH, HEIGHT, WIDTH, HEIGHT, LEFT);
    append_text(out, b);
    weft_buffer_printf(out, ", less the chosen line (%s messages)</text>\n",
                       QUANTITY(weft_link_count(link), COUNT));
    draw_axes(out, plot);
    /* An inner <svg> clips, and needs no id. */
    weft_buffer_printf(out, "<svg x='%d' y='%d' width='%d' height='%d'>\n", LEFT, TOP, RIGHT - LEFT,
                       BOTTOM - TOP);
    draw_curve(out, plot, SERIES_BAND_TOP, BAND_LOOK);
    draw_dots(out, plot, SERIES_FORWARD, "stroke='" FORWARD_COLOUR "' " DOT_LOOK);
    draw_dots(out, plot, SERIES_BACKWARD, "stroke='" BACKWARD_COLOUR "' " DOT_LOOK);
    draw_curve(out, plot, SERIES_FORWARD_HULL, "fill='none' stroke='" FORWARD_COLOUR "'");
    draw_curve(out, plot, SERIES_BACKWARD_HULL, "fill='none' stroke='" BACKWARD_COLOUR "'");
    draw_curve(out, plot, SERIES_FLATTEST, EXTREME_LOOK);
    draw_curve(out, plot, SERIES_STEEPEST, EXTREME_LOOK);
    draw_dots(out, plot, SERIES_OUTLIERS, OUTLIER_LOOK);
    weft_buffer_printf(out,
                       "<path " CHOSEN_LOOK " d='M0 %dH%d'/>\n</svg>\n"
                       "<text x='%d' y='%d' text-anchor='middle'>time since the first message, on ",
                       (BOTTOM - TOP) / 2, RIGHT - LEFT, (LEFT + RIGHT) / 2, BOTTOM + 38);
    append_text(out, a);
    weft_buffer_append_text(out, "</text>\n");
    draw_legend(out, plot, a, b);
    weft_buffer_append_text(out, "</svg>\n");
}

enum weft_status weft_sync_draw_link(const struct weft_sync *sync, size_t link, char **svg,
                                     struct weft_error **error)
{
    *svg = NULL;
    if (link >= sync->links.count || !weft_link_is_held(sync, &sync->links.items[link])) {
        return weft_fail(error, WEFT_ERROR_UNSUPPORTED,
                         "the messages of that link are not at hand");
    }
    struct plot plot;
    struct buffer out = {0};
    enum weft_status status = weft_plot_link(sync, &sync->links.items[link], &plot, error);
    if (status == WEFT_OK) {
        weft_plot_widen_band(sync, &sync->links.items[link], &plot);
        weft_plot_write_svg(&out, sync, &sync->links.items[link], &plot);
        status = out.failed ? weft_fail_memory(error) : WEFT_OK;
    }
    weft_plot_release(&plot);
    if (status == WEFT_OK) {
        *svg = out.bytes;
    } else {
        weft_buffer_release(&out);
    }
    return status;
}
