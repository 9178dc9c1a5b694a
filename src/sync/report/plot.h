/* What the pictures of a link show. x is seconds on the first host's clock, from the link's first
 * message. y is the second host's clock less the chosen line, in microseconds, so messages from the
 * first host lie above zero by their latency, and those to it below. */
#ifndef WEFT_SYNC_REPORT_PLOT_H
#define WEFT_SYNC_REPORT_PLOT_H

#include "sync/report/report.h"

struct plot_point {
    double x;
    double y;
};

typedef VECTOR(struct plot_point) point_vector;

enum series {
    SERIES_FORWARD, /* an even share of the messages, by enum direction */
    SERIES_BACKWARD,
    SERIES_FORWARD_HULL,
    SERIES_BACKWARD_HULL,
    SERIES_FLATTEST,
    SERIES_STEEPEST,
    SERIES_BAND_TOP, /* of all the lines that invert no message of the link */
    SERIES_BAND_BOTTOM,
    SERIES_OUTLIERS,
    SERIES_COUNT
};

struct plot {
    point_vector series[SERIES_COUNT];
    double width;
    double reach; /* of the y axis, each way from zero */
};

/* This process must hold the link. Release it even on failure. */
enum weft_status weft_plot_link(const struct weft_sync *sync, const struct link *link,
                                struct plot *plot, struct weft_error **error);

/* From the band of steady clocks to that of rates which stray between messages. */
void weft_plot_widen_band(const struct weft_sync *sync, const struct link *link, struct plot *plot);
void weft_plot_release(struct plot *plot);

void weft_plot_write_svg(struct buffer *out, const struct weft_sync *sync, const struct link *link,
                         const struct plot *plot);

/* With a point for the decimal mark, whatever the locale. */
void weft_append_fixed(struct buffer *out, double value, unsigned decimals);

#endif
