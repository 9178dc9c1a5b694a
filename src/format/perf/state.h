/* What `weft record` and the reader of perf.data agree on. docs/record.md describes the state. */
#ifndef WEFT_FORMAT_PERF_STATE_H
#define WEFT_FORMAT_PERF_STATE_H

#include <string.h>

#include "base/text.h"

#define RECORDING_FILE_NAME "perf.data"
#define STATE_FILE_NAME "state.json"
#define STATE_FORMAT_NAME "weft-state"
#define PROBE_GROUP_PREFIX "weft"

enum {
    STATE_VERSION = 1
};

/* Probes belong to the whole machine, so a recorder puts its pid in their groups: `weftPID` stands
 * for `weft`, and `weftPID_GROUP` for GROUP. Returns that, or any other group as it is. */
static inline const char *weft_probe_group_shown(const char *group)
{
    if (!weft_starts_with(group, PROBE_GROUP_PREFIX)) {
        return group;
    }
    const char *digits = group + strlen(PROBE_GROUP_PREFIX);
    const char *rest = digits + strspn(digits, "0123456789");
    return rest == digits ? group : !*rest ? PROBE_GROUP_PREFIX : *rest == '_' ? rest + 1 : group;
}

#endif
