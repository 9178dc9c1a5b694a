/* Limits of synchronisation. docs/sync.md lists them for users. */
#ifndef WEFT_SYNC_LIMITS_H
#define WEFT_SYNC_LIMITS_H

#include <weft/sync.h>

enum {
    LIMIT_CLOCK_FILE_BYTES = 256 << 20,
    LIMIT_LINE_BYTES = 1 << 16,        /* of a message list */
    LIMIT_CASE_HOSTS = 100000,         /* of an LTTV test case */
    LIMIT_CASE_SPARE_HOSTS = 100,      /* of those, beyond two for each message */
    LIMIT_FACTOR_ENTRIES = 4 << 20,    /* of the global solver's matrix, for one island */
    LIMIT_BOUNDING_MESSAGES = 1 << 16, /* of one island, that bound straying rates */
    LIMIT_LINK_BREAKS =
        1024, /* steps and false matches in one link, among which steps are sought */
    LIMIT_KEY_FIELDS = 8,
    LIMIT_DRIFT_PPM = WEFT_SYNC_GREATEST_DRIFT_PPM,
    /* Past these a flow is left unmatched, as ambiguous. */
    LIMIT_FLOW_LEGS = 4096, /* connections of the same addresses and ports, over all hosts */
    LIMIT_COPIES = 1 << 18, /* datagrams with the same headers, or events with the same key */
};

#define LIMIT_TIME_NS INT64_C(9000000000000000000)

#endif
