#include "table/cell.h"

#include <string.h>

struct weft_cell weft_cell_signed(int64_t value)
{
    return (struct weft_cell){WEFT_CELL_SIGNED, value, NULL};
}

struct weft_cell weft_cell_unsigned(uint64_t value)
{
    return (struct weft_cell){value > INT64_MAX ? WEFT_CELL_UNSIGNED : WEFT_CELL_SIGNED,
                              (int64_t)value, NULL};
}

struct weft_cell weft_cell_time(int64_t time_ns)
{
    return time_ns == WEFT_TIME_UNKNOWN ? (struct weft_cell){0} : weft_cell_signed(time_ns);
}

struct weft_cell weft_cell_text(const char *text)
{
    return (struct weft_cell){text ? WEFT_CELL_TEXT : WEFT_CELL_NULL, 0, text};
}

struct wide weft_cell_widen(struct weft_cell cell)
{
    return cell.kind == WEFT_CELL_UNSIGNED ? (struct wide){(uint64_t)cell.integer, 0}
                                           : weft_wide_from_signed(cell.integer);
}

struct weft_cell weft_cell_narrow(struct wide value)
{
    int64_t narrow = 0;
    if (weft_wide_to_signed(value, &narrow)) {
        return weft_cell_signed(narrow);
    }
    return value.high == 0 ? weft_cell_unsigned(value.low) : (struct weft_cell){0};
}

static int rank_of(struct weft_cell cell)
{
    if (weft_cell_is_number(cell)) {
        return 0;
    }
    return cell.kind == WEFT_CELL_TEXT ? 1 : 2;
}

int weft_cell_compare(struct weft_cell a, struct weft_cell b)
{
    if (rank_of(a) != rank_of(b) || a.kind == WEFT_CELL_NULL) {
        return rank_of(a) - rank_of(b);
    }
    if (a.kind == WEFT_CELL_TEXT) {
        /* By version, so that node10 follows node9. */
        return a.text == b.text ? 0 : strverscmp(a.text, b.text);
    }
    return weft_wide_compare(weft_cell_widen(a), weft_cell_widen(b));
}
