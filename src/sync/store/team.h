/* Sharing a spool among the processes of a team, which may be NULL. */
#ifndef WEFT_SYNC_STORE_TEAM_H
#define WEFT_SYNC_STORE_TEAM_H

#include "base/team.h"
#include "sync/store/spool.h"

/* Moves each record to the rank that owns its key, and sorts the spool. */
enum weft_status weft_team_deal(const struct weft_sync_team *team, struct spool *spool,
                                uint64_t (*key)(const void *record), struct weft_error **error);

#endif
