/* Makes one CPU's packets again, from its items alone. Any thread may have a replay of its own. */
#ifndef WEFT_FORMAT_RTEMS_REPLAY_H
#define WEFT_FORMAT_RTEMS_REPLAY_H

#include "format/rtems/index.h"

struct replay;

/* For packets from `first` to before `end`. `files` may be NULL. Destroy it even on failure. */
enum weft_status weft_rtems_replay_create(struct capture_index *index, struct file_cache *files,
                                          uint32_t cpu, size_t first, size_t end,
                                          struct replay **replay, struct weft_error **error);

/* Lends a packet until the next call. `number` must not decrease. */
enum weft_status weft_rtems_replay_packet(struct replay *replay, size_t number,
                                          const uint8_t **bytes, struct weft_error **error);

void weft_rtems_replay_destroy(void *replay);

#endif
