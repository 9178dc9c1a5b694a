/* Records several hosts together, each through an ssh of its own. */
#ifndef WEFT_RECORD_CLUSTER_H
#define WEFT_RECORD_CLUSTER_H

#include "record/store.h"

enum weft_status weft_cluster_record(struct session *session, const struct store *store,
                                     struct weft_error **error);

void weft_cluster_ssh_words(struct session *session, const char *host, word_list *words);

#endif
