/* Where indexes are kept: in the user's cache folder, or failing that for as long as their set.
 * Nothing here can fail: an index that is not kept is made again. */
#ifndef WEFT_HISTORY_CACHE_H
#define WEFT_HISTORY_CACHE_H

#include "history/key.h"

/* A descriptor that the caller closes, or -1. */
int weft_cache_find(const struct weft_traces *traces, const struct index_key *key);

/* Replaces any index of that key. The descriptor stays the caller's. */
void weft_cache_keep(const struct weft_traces *traces, const struct index_key *key, int descriptor);

/* Those that opening has made. A window then need not read the head of every packet. */
void weft_cache_keep_packet_lists(const struct weft_traces *traces);

/* For one that has proved corrupt. */
void weft_cache_drop(const struct weft_traces *traces, const struct index_key *key);

#endif
