/* Amounts of time as users write them. weft/filter.h has the public readers. */
#ifndef WEFT_FILTER_TIME_H
#define WEFT_FILTER_TIME_H

#include <weft/filter.h>

#define NS_PER_DAY (86400 * INT64_C(1000000000))

/* Reads all of `text` as [+|-]DIGITS[.DIGITS][UNIT], exactly, dropping what is below 1 ns. A number
 * without a unit counts in `default_unit_ns`, or is refused if that is 0. */
bool weft_read_time_amount(const char *text, int64_t default_unit_ns, int64_t *amount_ns);

#endif
