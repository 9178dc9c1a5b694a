#include "export/text/stamp.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include <weft/print.h>

#include "model/clock.h"

enum {
    TIME_BYTES = 32
};

static char *put_seconds(char *out, uint64_t duration_ns)
{
    out = weft_put_unsigned(out, duration_ns / NS_PER_SECOND);
    *out = '.';
    return weft_put_nine_digits(out + 1, (uint32_t)(duration_ns % NS_PER_SECOND));
}

static bool break_down(int64_t seconds, size_t flags, struct tm *parts)
{
    const time_t time = (time_t)seconds;
    return time == seconds && !(flags & WEFT_PRINT_CLOCK_SECONDS) &&
           (flags & WEFT_PRINT_CLOCK_GMT ? gmtime_r(&time, parts) : localtime_r(&time, parts));
}

static void begin_second(struct stamper *stamper, int64_t seconds)
{
    const size_t flags = stamper->style->flags;
    char *out = weft_put_literal(stamper->prefix, stamper->style->before_time);
    struct tm parts;
    if (!break_down(seconds, flags, &parts)) {
        out = weft_put_signed(out, seconds);
    } else if (flags & WEFT_PRINT_CLOCK_DATE) {
        out += strftime(out, TIME_BYTES, "%Y-%m-%d %H:%M:%S", &parts);
    } else {
        out += strftime(out, TIME_BYTES, "%H:%M:%S", &parts);
    }
    *out++ = '.';
    stamper->prefix_length = (size_t)(out - stamper->prefix);
    stamper->second_begin_ns = seconds * NS_PER_SECOND;
}

static char *put_time(struct stamper *stamper, char *out, int64_t time_ns)
{
    if (UNLIKELY(time_ns < 0)) {
        out = weft_put_literal(out, stamper->style->before_time);
        *out = '-';
        return put_seconds(out + 1, -(uint64_t)time_ns);
    }
    if (UNLIKELY((uint64_t)(time_ns - stamper->second_begin_ns) >= NS_PER_SECOND ||
                 stamper->prefix_length == 0)) {
        begin_second(stamper, time_ns / NS_PER_SECOND);
    }
    out = weft_put_literal(out, (struct literal){stamper->prefix, stamper->prefix_length});
    return weft_put_nine_digits(out, (uint32_t)(time_ns - stamper->second_begin_ns));
}

static char *put_delta(char *out, int64_t from_ns, int64_t to_ns)
{
    const uint64_t delta_ns = (uint64_t)to_ns - (uint64_t)from_ns;
    if (UNLIKELY(from_ns == WEFT_TIME_UNKNOWN)) {
        return stpcpy(out, "+?.?????????");
    }
    *out = to_ns >= from_ns ? '+' : '-';
    return put_seconds(out + 1, to_ns >= from_ns ? delta_ns : -delta_ns);
}

static char *put_cycles(const struct stamp_style *style, char *out, struct moment previous,
                        uint64_t cycles)
{
    out = weft_put_literal(out, style->before_time);
    out += snprintf(out, TIME_BYTES, "%020" PRIu64, cycles);
    if (style->flags & WEFT_PRINT_NO_DELTA) {
        return out;
    }
    out = weft_put_literal(out, style->before_delta);
    if (previous.time_ns == WEFT_TIME_UNKNOWN) {
        return stpcpy(out, "+????????????");
    }
    const bool is_forward = cycles >= previous.cycles;
    return out + snprintf(out, TIME_BYTES, "%c%012" PRIu64, is_forward ? '+' : '-',
                          is_forward ? cycles - previous.cycles : previous.cycles - cycles);
}

/* Takes as the pattern a stamp whose time ends at `time_end`, and whose delta, if any, at `end`. */
static void keep_pattern(struct stamper *stamper, int64_t time_ns, const char *start,
                         const char *time_end, const char *end)
{
    stamper->pattern_begin_ns = time_ns - time_ns % TEN_TO_THE_EIGHTH;
    stamper->pattern_span_ns = TEN_TO_THE_EIGHTH;
    stamper->pattern_length = (size_t)(end - start);
    stamper->time_place = (size_t)(time_end - start) - 8;
    stamper->delta_place = stamper->pattern_length - (end > time_end ? 8 : 0);
    memcpy(stamper->pattern, start, stamper->pattern_length);
}

char *weft_put_new_stamp(struct stamper *stamper, char *out, const struct weft_event *event)
{
    const struct stamp_style *style = stamper->style;
    const struct moment previous = stamper->previous;
    const int64_t time_ns = event->time_ns;
    if (time_ns == WEFT_TIME_UNKNOWN) {
        return style->is_integer ? stpcpy(weft_put_literal(out, style->before_time), "null") : out;
    }
    stamper->previous = (struct moment){time_ns, event->cycles};
    if (style->flags & WEFT_PRINT_CLOCK_CYCLES) {
        return put_cycles(style, out, previous, event->cycles);
    }
    char *time_end = style->is_integer
                         ? weft_put_signed(weft_put_literal(out, style->before_time), time_ns)
                         : put_time(stamper, out, time_ns);
    char *end = time_end;
    if (!(style->flags & WEFT_PRINT_NO_DELTA)) {
        end = put_delta(weft_put_literal(end, style->before_delta), previous.time_ns, time_ns);
    }
    if (time_ns >= TEN_TO_THE_EIGHTH &&
        (uint64_t)time_ns - (uint64_t)previous.time_ns < TEN_TO_THE_EIGHTH) {
        keep_pattern(stamper, time_ns, out, time_end, end);
    }
    return end;
}
