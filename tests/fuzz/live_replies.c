/* A URL on the first line, then all that a relay replies. They pass through a socket pair, so no
 * connection is made. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "format/live/mirror.h"
#include "support/fuzz.h"

enum {
    MOST_REPLY_BYTES = 64 << 10 /* which a socket takes at once */
};

static void *drop_requests(void *descriptor)
{
    char bytes[4096];
    while (read(*(int *)descriptor, bytes, sizeof bytes) > 0) {
    }
    return NULL;
}

static void follow(struct mirror *mirror)
{
    enum weft_status status = weft_mirror_attach(mirror, NULL);
    while (status == WEFT_OK && !weft_mirror_has_ended(mirror)) {
        status = weft_mirror_update(mirror, NULL);
        const int64_t settled_ns = weft_mirror_settled_ns(mirror);
        if (weft_mirror_trim(mirror, settled_ns, settled_ns, NULL) != WEFT_OK) {
            abort();
        }
    }
    (void)weft_mirror_check_described(mirror, NULL);
}

static void serve(struct mirror *mirror, const uint8_t *replies, size_t length)
{
    int ends[2];
    pthread_t relay;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 ||
        write(ends[1], replies, length) != (ssize_t)length || shutdown(ends[1], SHUT_WR) != 0 ||
        pthread_create(&relay, NULL, drop_requests, &ends[1]) != 0) {
        abort();
    }
    mirror->relay = (struct relay){.descriptor = ends[0], .name = mirror->url.text};
    follow(mirror);
    close(ends[0]);
    (void)pthread_join(relay, NULL);
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *line_end = size > 0 ? memchr(data, '\n', size) : NULL;
    if (!line_end || size > MOST_REPLY_BYTES) {
        return 0;
    }
    const size_t url_length = (size_t)(line_end - data);
    struct arena arena = {0};
    const char *url = weft_arena_copy(&arena, data, url_length);
    struct mirror *mirror = calloc(1, sizeof *mirror);
    if (!url || !mirror) {
        abort();
    }
    if (weft_live_url_parse(url, &arena, &mirror->url, NULL) == WEFT_OK) {
        serve(mirror, line_end + 1, size - url_length - 1);
    }
    weft_mirror_release(mirror);
    free(mirror);
    weft_arena_release(&arena);
    return 0;
}
