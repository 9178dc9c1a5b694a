/* net://RELAY[:PORT]/host/HOSTNAME/SESSION */
#ifndef WEFT_FORMAT_LIVE_URL_H
#define WEFT_FORMAT_LIVE_URL_H

#include <weft/api.h>

#include "base/arena.h"

struct live_url {
    const char *text;
    const char *origin; /* all before the path */
    const char *relay;
    uint16_t port;
    const char *hostname; /* both are empty if the URL names only the relay */
    const char *session;
};

enum weft_status weft_live_url_parse(const char *text, struct arena *arena, struct live_url *url,
                                     struct weft_error **error);

#endif
