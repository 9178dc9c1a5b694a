#include "export/text/digits.h"

/* Each lists the numbers that are `start` and then one or two more digits. */
#define TEN(start, end)                                                                            \
    start "0" end, start "1" end, start "2" end, start "3" end, start "4" end, start "5" end,      \
        start "6" end, start "7" end, start "8" end, start "9" end
#define NINETY(start, end)                                                                         \
    TEN(start "1", end), TEN(start "2", end), TEN(start "3", end), TEN(start "4", end),            \
        TEN(start "5", end), TEN(start "6", end), TEN(start "7", end), TEN(start "8", end),        \
        TEN(start "9", end)
#define HUNDRED(start) TEN(start "0", "\3"), NINETY(start, "\3")

const char weft_small_numbers[1000][4] = {
    TEN("", "  \1"), NINETY("", " \2"), HUNDRED("1"), HUNDRED("2"), HUNDRED("3"), HUNDRED("4"),
    HUNDRED("5"),    HUNDRED("6"),      HUNDRED("7"), HUNDRED("8"), HUNDRED("9"),
};
