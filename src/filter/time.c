#include "filter/time.h"

#include <string.h>
#include <time.h>

#include "base/error.h"
#include "model/clock.h"

enum {
    FAR_FACTOR = 100
};

static const char digits[] = "0123456789";

static const struct {
    const char *name;
    int64_t ns;
} units[] = {
    {"ns", 1},
    {"us", 1000},
    {"\xc2\xb5s", 1000}, /* the micro sign */
    {"\xce\xbcs", 1000}, /* the letter mu */
    {"ms", 1000000},
    {"s", NS_PER_SECOND},
    {"sec", NS_PER_SECOND},
    {"min", 60 * NS_PER_SECOND},
    {"h", 3600 * NS_PER_SECOND},
};

/* 0 if there is none of that name. */
static int64_t unit_ns(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(units); index++) {
        if (strcasecmp(name, units[index].name) == 0) {
            return units[index].ns;
        }
    }
    return 0;
}

/* The digits after a point. Going from the last, every rounding down agrees with the exact one. */
static int64_t fraction_ns(const char *fraction, size_t length, int64_t of_ns)
{
    int64_t part_ns = 0;
    while (length > 0) {
        part_ns = (part_ns + (fraction[--length] - '0') * of_ns) / 10;
    }
    return part_ns;
}

bool weft_read_time_amount(const char *text, int64_t default_unit_ns, int64_t *amount_ns)
{
    const char *whole = text + (*text == '+' || *text == '-');
    const size_t whole_length = strspn(whole, digits);
    const char *fraction = whole + whole_length + (whole[whole_length] == '.');
    const size_t fraction_length = strspn(fraction, digits);
    const char *unit = fraction + fraction_length + strspn(fraction + fraction_length, " ");
    const int64_t scale_ns = *unit ? unit_ns(unit) : default_unit_ns;
    if (scale_ns == 0 || whole_length + fraction_length == 0) {
        return false;
    }
    int64_t total_ns = 0;
    for (size_t index = 0; index < whole_length; index++) {
        if (__builtin_mul_overflow(total_ns, 10, &total_ns) ||
            __builtin_add_overflow(total_ns, (whole[index] - '0') * scale_ns, &total_ns)) {
            return false;
        }
    }
    if (__builtin_add_overflow(total_ns, fraction_ns(fraction, fraction_length, scale_ns),
                               &total_ns)) {
        return false;
    }
    *amount_ns = *text == '-' ? -total_ns : total_ns;
    return true;
}

enum weft_status weft_duration_parse(const char *text, int64_t *duration_ns,
                                     struct weft_error **error)
{
    if (*text == '-' || !weft_read_time_amount(text, 0, duration_ns)) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' is not a duration such as 100ms (units: ns, us, ms, s, min, h)",
                         text);
    }
    return WEFT_OK;
}

struct calendar_time {
    struct tm parts;
    int64_t fraction_ns;
    bool has_date;
    bool utc;
};

/* [YYYY-MM-DD] [HH:MM[:SS[.DIGITS]]][Z], with a space or a T between the two. */
static bool read_calendar_time(const char *text, struct calendar_time *time)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    time->has_date = rest != NULL;
    if (time->has_date) {
        time->parts = date;
        if (*rest == '\0') {
            return true;
        }
        text = rest + (*rest == 'T');
    }
    rest = strptime(text, "%H:%M", &time->parts);
    if (rest && *rest == ':') {
        rest = strptime(rest, ":%S", &time->parts);
        if (rest && *rest == '.') {
            const size_t length = strspn(++rest, digits);
            time->fraction_ns = fraction_ns(rest, length, NS_PER_SECOND);
            rest += length;
        }
    }
    if (rest && *rest == 'Z') {
        time->utc = true;
        rest++;
    }
    return rest && *rest == '\0';
}

static bool take_date_from(int64_t time_ns, struct calendar_time *time)
{
    const time_t seconds = (time_t)(time_ns / NS_PER_SECOND - (time_ns % NS_PER_SECOND < 0));
    struct tm day;
    tzset();
    if (!(time->utc ? gmtime_r(&seconds, &day) : localtime_r(&seconds, &day))) {
        return false;
    }
    time->parts.tm_year = day.tm_year;
    time->parts.tm_mon = day.tm_mon;
    time->parts.tm_mday = day.tm_mday;
    return true;
}

static bool calendar_to_ns(const struct calendar_time *time, int64_t *time_ns)
{
    struct tm parts = time->parts;
    parts.tm_isdst = -1;
    parts.tm_wday = -1; /* stays so on failure, whereas -1 is also a valid result */
    const int64_t seconds = time->utc ? timegm(&parts) : mktime(&parts);
    const bool day_exists = parts.tm_wday >= 0 && parts.tm_mday == time->parts.tm_mday;
    return day_exists && !__builtin_mul_overflow(seconds, NS_PER_SECOND, time_ns) &&
           !__builtin_add_overflow(*time_ns, time->fraction_ns, time_ns);
}

static enum weft_status find_span(const struct weft_traces *traces, const char *text,
                                  struct weft_window *span, struct weft_error **error)
{
    TRY(weft_traces_event_span(traces, span, error));
    if (span->begin_ns == WEFT_TIME_UNKNOWN) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' depends on the time of the first event, but no event has a time",
                         text);
    }
    return WEFT_OK;
}

/* On the day of the first event, unless the traces run past midnight and the next day is nearer. */
static bool place_time_of_day(struct weft_window span, struct calendar_time time, int64_t *time_ns)
{
    if (!take_date_from(span.begin_ns, &time) || !calendar_to_ns(&time, time_ns)) {
        return false;
    }
    const int first_day = time.parts.tm_mday;
    int64_t next_ns = 0;
    const int64_t later_ns = span.begin_ns + MINIMUM(span.end_ns - 1 - span.begin_ns, NS_PER_DAY);
    if (*time_ns < span.begin_ns && take_date_from(later_ns, &time) &&
        time.parts.tm_mday != first_day && calendar_to_ns(&time, &next_ns) &&
        next_ns - span.end_ns < span.begin_ns - *time_ns) {
        *time_ns = next_ns;
    }
    return true;
}

/* An amount that lies before the traces would select all of them or nothing. It was meant from
 * their start if it would then lie inside them, or if it is nowhere near their times. Programs
 * write nanoseconds, and mean them. */
static enum weft_status check_origin(const struct weft_traces *traces, const char *text,
                                     int64_t time_ns, struct weft_error **error)
{
    bool is_early = time_ns != 0;
    for (size_t i = 0; is_early && i < weft_traces_trace_count(traces); i++) {
        const int64_t begin_ns = weft_trace_packet_span(weft_traces_trace(traces, i)).begin_ns;
        is_early = begin_ns == WEFT_TIME_UNKNOWN || time_ns < begin_ns;
    }
    struct weft_window span = {WEFT_TIME_UNKNOWN, WEFT_TIME_UNKNOWN};
    TRY(is_early ? weft_traces_event_span(traces, &span, error) : WEFT_OK);
    if (span.begin_ns <= 0 || time_ns >= span.begin_ns) {
        return WEFT_OK;
    }
    const bool is_typed = !strcasestr(text, "ns");
    if (is_typed && time_ns < 0) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' is before the clock's origin; times do not count back from the "
                         "end, but from the first event, as in +1.5s",
                         text);
    }
    const bool is_far = span.begin_ns > NS_PER_DAY && time_ns < span.begin_ns / FAR_FACTOR;
    if (time_ns > 0 && (is_far || (is_typed && time_ns <= span.end_ns - span.begin_ns))) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' counts from the clock's origin, and is before the trace; to count "
                         "from its first event, write +%s",
                         text, text);
    }
    return WEFT_OK;
}

enum weft_status weft_time_parse(const struct weft_traces *traces, const char *text, bool utc,
                                 int64_t *time_ns, struct weft_error **error)
{
    struct calendar_time time = {.utc = utc};
    struct weft_window span = {0};
    bool is_valid = false;
    if (weft_read_time_amount(text, NS_PER_SECOND, time_ns)) {
        TRY(*text == '+' ? find_span(traces, text, &span, error)
                         : check_origin(traces, text, *time_ns, error));
        is_valid = !__builtin_add_overflow(*time_ns, span.begin_ns, time_ns);
    } else if (read_calendar_time(text, &time)) {
        TRY(time.has_date ? WEFT_OK : find_span(traces, text, &span, error));
        is_valid =
            time.has_date ? calendar_to_ns(&time, time_ns) : place_time_of_day(span, time, time_ns);
    } else if (weft_read_time_amount(text, 1, time_ns)) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' is too many seconds; for nanoseconds, write %sns", text, text);
    }
    if (!is_valid) {
        return weft_fail(error, WEFT_ERROR_USAGE,
                         "'%s' is not a time such as +1.5s, 14:03:09.25, '2024-05-17 14:03:09', "
                         "1700000000.5 or 1700000000123456789ns",
                         text);
    }
    return WEFT_OK;
}
