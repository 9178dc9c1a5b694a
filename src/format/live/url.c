#include "format/live/url.h"

#include <stdlib.h>
#include <string.h>
#include <weft/live.h>

#include "base/error.h"

enum {
    DEFAULT_LIVE_PORT = 5344
};

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

bool weft_live_is_url(const char *input)
{
    return after(input, "net://") || after(input, "net4://") || after(input, "net6://");
}

/* Each of these cuts its part out of a copy of the URL, and is false if that is malformed. */
static bool split_relay(char *authority, struct live_url *url)
{
    const bool is_bracketed = *authority == '[';
    char *end = is_bracketed ? strchr(authority, ']') : authority + strcspn(authority, ":");
    if (!end) {
        return false;
    }
    const char *port = end + is_bracketed;
    char *rest = NULL;
    const unsigned long number = *port == ':' ? strtoul(port + 1, &rest, 10) : DEFAULT_LIVE_PORT;
    const bool is_valid = (rest ? *rest : *port) == '\0' && number > 0 && number <= UINT16_MAX;
    *end = '\0';
    url->relay = authority + is_bracketed;
    url->port = (uint16_t)number;
    return is_valid && *url->relay;
}

static bool split_path(char *path, struct live_url *url)
{
    if (*path == '\0') {
        return true;
    }
    const char *kind = strsep(&path, "/");
    url->hostname = strsep(&path, "/");
    url->session = strsep(&path, "/");
    return strcmp(kind, "host") == 0 && url->session && *url->session && (!path || !*path);
}

enum weft_status weft_live_url_parse(const char *text, struct arena *arena, struct live_url *url,
                                     struct weft_error **error)
{
    *url = (struct live_url){.text = weft_arena_text(arena, text), .hostname = "", .session = ""};
    char *copy = weft_arena_text(arena, text);
    if (!url->text || !copy) {
        return weft_fail_memory(error);
    }
    if (weft_live_is_url(text)) {
        char *path = strstr(copy, "//") + 2;
        char *authority = strsep(&path, "/");
        url->origin = weft_arena_text(arena, copy);
        if (split_relay(authority, url) && (!path || split_path(path, url))) {
            return url->origin ? WEFT_OK : weft_fail_memory(error);
        }
    }
    return weft_fail_in(error, WEFT_ERROR_USAGE, text,
                        "expected net://RELAY[:PORT]/host/HOSTNAME/SESSION");
}
