#include "analysis/path/tracer.h"

#include <string.h>

#include "base/compiler.h"
#include "base/text.h"

bool weft_name_is_tracer(const char *name)
{
    /* Without a state dump, nothing says that the later ones are threads of lttng-sessiond. */
    static const char *const names[] = {
        "perf",
        "trace-cmd",
        "weft",
        "Action Executor",
        "Agent managemen",
        "Application man",
        "Application not",
        "Client manageme",
        "Consumer manage",
        "HT cleanup",
        "Health manageme",
        "Hotplug handler",
        "Kernel manageme",
        "UST application",
        "UST registratio",
    };
    if (!name) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (name[0] == names[i][0] && strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    /* liblttng-ust names its listeners after the program that they are in. */
    const char *dash = strrchr(name, '-');
    return weft_starts_with(name, "lttng") || weft_starts_with(name, "ltt-") ||
           (dash && strcmp(dash, "-ust") == 0);
}

bool weft_thread_is_tracer(const struct weft_thread *thread)
{
    return weft_name_is_tracer(weft_thread_name(thread)) ||
           weft_name_is_tracer(weft_thread_process_name(thread));
}
