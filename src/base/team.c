#include "base/team.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/options.h"

enum weft_status weft_team_copy(struct weft_sync_team *copy, const struct weft_sync_team *given,
                                const struct weft_sync_team **team, struct weft_error **error)
{
    TRY(weft_options_copy(copy, sizeof *copy, given, error));
    if (given && (copy->rank >= copy->rank_count || !copy->exchange)) {
        return weft_fail(error, WEFT_ERROR_USAGE, "the team lacks this rank, or an exchange");
    }
    *team = given ? copy : NULL;
    return WEFT_OK;
}

/* The first `count` ranks are each sent one of `outgoing`, which lie `stride` apart. */
static enum weft_status exchange(const struct weft_sync_team *team, const struct buffer *outgoing,
                                 size_t stride, uint32_t count, struct buffer *received,
                                 struct weft_error **error)
{
    struct weft_sync_block *blocks = calloc(2 * (size_t)team->rank_count, sizeof *blocks);
    if (!blocks) {
        return weft_fail_memory(error);
    }
    struct weft_sync_block *incoming = blocks + team->rank_count;
    bool failed = false;
    for (uint32_t rank = 0; rank < count; rank++) {
        const struct buffer *sent = &outgoing[rank * stride];
        blocks[rank] = (struct weft_sync_block){sent->bytes, sent->length};
        failed |= sent->failed;
    }
    const enum weft_status status =
        failed ? weft_fail_memory(error) : team->exchange(team->context, blocks, incoming, error);
    for (uint32_t rank = 0; rank < team->rank_count; rank++) {
        if (incoming[rank].length > 0) {
            weft_buffer_append(received, incoming[rank].bytes, incoming[rank].length);
        }
        free(incoming[rank].bytes);
    }
    free(blocks);
    return status == WEFT_OK && received->failed ? weft_fail_memory(error) : status;
}

enum weft_status weft_team_send(const struct weft_sync_team *team, const struct buffer *outgoing,
                                struct buffer *received, struct weft_error **error)
{
    return exchange(team, outgoing, 1, team->rank_count, received, error);
}

void *weft_team_gather(const struct weft_sync_team *team, void *items, size_t item_bytes,
                       size_t *count, size_t *capacity, enum weft_status *status,
                       struct weft_error **error)
{
    *status = WEFT_OK;
    if (!team) {
        return items;
    }
    const struct buffer own = {.bytes = items, .length = *count * item_bytes};
    struct buffer all = {0};
    *status = exchange(team, &own, 0, team->rank_count, &all, error);
    free(items);
    *count = *capacity = all.length / item_bytes;
    return all.bytes;
}

enum weft_status weft_team_sum(const struct weft_sync_team *team, uint64_t *values, size_t count,
                               struct weft_error **error)
{
    if (!team) {
        return WEFT_OK;
    }
    const struct buffer own = {.bytes = (char *)values, .length = count * sizeof *values};
    struct buffer all = {0};
    const enum weft_status status = exchange(team, &own, 0, team->rank_count, &all, error);
    for (size_t i = 0; i < count; i++) {
        values[i] = 0;
        for (size_t at = i * sizeof *values; at < all.length; at += own.length) {
            uint64_t value = 0;
            memcpy(&value, all.bytes + at, sizeof value);
            values[i] += value;
        }
    }
    weft_buffer_release(&all);
    return status;
}

void weft_wire_bytes(struct wire *wire, void *bytes, size_t length)
{
    if (!wire->is_shared) {
        weft_buffer_append(&wire->buffer, bytes, length);
    } else if (length <= wire->buffer.length - wire->offset) {
        memcpy(bytes, wire->buffer.bytes + wire->offset, length);
        wire->offset += length;
    } else {
        memset(bytes, 0, length);
        wire->offset = wire->buffer.length;
    }
}

void weft_wire_text(struct wire *wire, const char **text)
{
    bool is_present = !wire->is_shared && *text;
    WIRE(wire, is_present);
    if (wire->is_shared) {
        *text = is_present ? wire->buffer.bytes + wire->offset : NULL;
        wire->offset = MINIMUM(wire->offset + (*text ? strlen(*text) + 1 : 0), wire->buffer.length);
    } else if (is_present) {
        weft_buffer_append(&wire->buffer, *text, strlen(*text) + 1);
    }
}

enum weft_status weft_wire_share(struct wire *wire, const struct weft_sync_team *team,
                                 enum audience audience, struct weft_error **error)
{
    wire->is_shared = true;
    if (!team) {
        return wire->buffer.failed ? weft_fail_memory(error) : WEFT_OK;
    }
    struct buffer all = {0};
    const enum weft_status status =
        exchange(team, &wire->buffer, 0, audience == TO_ALL ? team->rank_count : 1, &all, error);
    weft_buffer_release(&wire->buffer);
    wire->buffer = all;
    return status;
}
