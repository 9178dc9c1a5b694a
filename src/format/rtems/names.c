#include "format/rtems/names.h"

#include <stdio.h>
#include <string.h>

#include "base/compiler.h"

enum {
    FIRST_TIMED_IN_FORMAT_10 = 17
};

static const struct {
    const char *name;
    enum item_kind kind;
} kinds[] = {
    {"CALLER", ITEM_CODE},
    {"FUNCTION_ENTRY", ITEM_CODE},
    {"FUNCTION_EXIT", ITEM_CODE},
    {"ISR_DISABLE", ITEM_CODE},
    {"ISR_ENABLE", ITEM_CODE},
    {"LINE", ITEM_CODE},
    {"THREAD_DISPATCH_DISABLE", ITEM_CODE},
    {"THREAD_DISPATCH_ENABLE", ITEM_CODE},
    {"INTERRUPT_ENTRY", ITEM_INTERRUPT_ENTRY},
    {"INTERRUPT_EXIT", ITEM_INTERRUPT_EXIT},
    {"THREAD_SWITCH_OUT", ITEM_SWITCH_OUT},
    {"THREAD_SWITCH_IN", ITEM_SWITCH_IN},
    {"THREAD_CREATE", ITEM_THREAD},
    {"THREAD_ID", ITEM_THREAD},
    {"THREAD_NAME", ITEM_THREAD_NAME},
    {"UPTIME_LOW", ITEM_UPTIME_LOW},
    {"UPTIME_HIGH", ITEM_UPTIME_HIGH},
    {"TIME_ADJUSTMENT", ITEM_TIME_ADJUSTMENT},
    {"UNRELIABLE_TIME", ITEM_UNRELIABLE_TIME},
    {"PER_CPU_OVERFLOW", ITEM_OVERFLOW},
    {"PROCESSOR", ITEM_PROCESSOR},
    {"PER_CPU_TAIL", ITEM_TAIL},
    {"PER_CPU_HEAD", ITEM_HEAD},
    {"VERSION", ITEM_VERSION},
    {"PROCESSOR_MAXIMUM", ITEM_PROCESSOR_MAXIMUM},
    {"PER_CPU_COUNT", ITEM_RING_SIZE},
    {"FREQUENCY", ITEM_FREQUENCY},
    /* As format 1 spells them. */
    {"OVERFLOW", ITEM_OVERFLOW},
    {"TAIL", ITEM_TAIL},
    {"HEAD", ITEM_HEAD},
    {"COUNT", ITEM_RING_SIZE},
};

static enum item_kind kind_of(const char *name)
{
    for (size_t index = 0; index < COUNT_OF(kinds); index++) {
        if (strcmp(kinds[index].name, name) == 0) {
            return kinds[index].kind;
        }
    }
    return ITEM_DATA;
}

void weft_rtems_vocabulary_load(struct vocabulary *vocabulary, unsigned version)
{
    *vocabulary = (struct vocabulary){
        .version = (uint8_t)version,
        .first_timed = version >= 10 ? FIRST_TIMED_IN_FORMAT_10 : RTEMS_VERSION_EVENT + 1,
    };
    uint16_t event = 0;
    for (const struct system_event *row = weft_rtems_system_events; row->name; row++) {
        if (row->first_version <= version && version <= row->last_version) {
            const enum item_kind kind = kind_of(row->name);
            vocabulary->names[event] = row->name;
            vocabulary->kinds[event] = (uint8_t)kind;
            vocabulary->numbers[kind] = event++;
        }
    }
}

void weft_rtems_vocabulary_name(const struct vocabulary *vocabulary, uint32_t event,
                                char name[WEFT_RTEMS_NAME_BYTES])
{
    if (event >= RTEMS_FIRST_USER_EVENT) {
        (void)snprintf(name, WEFT_RTEMS_NAME_BYTES, "USER_%u", event - RTEMS_FIRST_USER_EVENT);
    } else if (vocabulary->names[event]) {
        (void)snprintf(name, WEFT_RTEMS_NAME_BYTES, "%s", vocabulary->names[event]);
    } else {
        /* Format 5 added an event without renaming the spare ones. */
        (void)snprintf(name, WEFT_RTEMS_NAME_BYTES, "SYSTEM_%u",
                       event - (vocabulary->version == 5));
    }
}

void weft_rtems_event_name(uint32_t event, char name[WEFT_RTEMS_NAME_BYTES])
{
    struct vocabulary vocabulary;
    weft_rtems_vocabulary_load(&vocabulary, RTEMS_NEWEST_VERSION);
    weft_rtems_vocabulary_name(&vocabulary, event, name);
}
