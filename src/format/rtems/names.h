/* What each event number means. Those of system events change with the format version. */
#ifndef WEFT_FORMAT_RTEMS_NAMES_H
#define WEFT_FORMAT_RTEMS_NAMES_H

#include <weft/rtems.h>

enum {
    RTEMS_NEWEST_VERSION = 10,
    RTEMS_VERSION_EVENT = 1,
    RTEMS_FIRST_USER_EVENT = 512,
};

struct system_event {
    const char *name;
    uint8_t first_version;
    uint8_t last_version;
};

/* Ends with a NULL name. */
extern const struct system_event weft_rtems_system_events[];

enum item_kind {
    ITEM_DATA,
    ITEM_CODE,
    ITEM_INTERRUPT_ENTRY,
    ITEM_INTERRUPT_EXIT,
    ITEM_SWITCH_OUT,
    ITEM_SWITCH_IN,
    ITEM_THREAD, /* says which thread the names after it are for */
    ITEM_THREAD_NAME,
    ITEM_UPTIME_LOW,
    ITEM_UPTIME_HIGH,
    ITEM_TIME_ADJUSTMENT,
    ITEM_UNRELIABLE_TIME,

    /* These, from ITEM_OVERFLOW on, give the capture its structure. */
    ITEM_OVERFLOW,
    ITEM_PROCESSOR,
    ITEM_TAIL,
    ITEM_HEAD,
    ITEM_VERSION,
    ITEM_PROCESSOR_MAXIMUM,
    ITEM_RING_SIZE,
    ITEM_FREQUENCY,
    ITEM_KINDS,
};

struct vocabulary {
    const char *names[RTEMS_FIRST_USER_EVENT]; /* NULL where a number is not in use */
    uint8_t kinds[WEFT_RTEMS_EVENT_COUNT];
    uint16_t numbers[ITEM_KINDS]; /* an event of each kind; 0 if the format has none */
    uint16_t first_timed;         /* the stamps of lower events mean nothing */
    uint8_t version;
};

void weft_rtems_vocabulary_load(struct vocabulary *vocabulary, unsigned version);

void weft_rtems_vocabulary_name(const struct vocabulary *vocabulary, uint32_t event,
                                char name[WEFT_RTEMS_NAME_BYTES]);

#endif
