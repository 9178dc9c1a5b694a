#include "format/ftrace/cursor.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/limits.h"
#include "format/ftrace/blocks.h"

struct dat_cursor weft_dat_cursor(struct dat *dat, uint64_t offset_bytes, const char *subject,
                                  struct weft_error **error)
{
    const uint64_t end = dat->file->size_bytes;
    return (struct dat_cursor){.dat = dat,
                               .subject = subject,
                               .position = MINIMUM(offset_bytes, end),
                               .end = end,
                               .error = error};
}

uint64_t weft_dat_place(const struct dat_cursor *cursor)
{
    return cursor->unpacked ? cursor->packed_place : cursor->position;
}

void weft_dat_fail(struct dat_cursor *cursor, enum weft_status status, const char *format, ...)
{
    if (cursor->status == WEFT_OK) {
        char cause[2 * DAT_NAME_BYTES];
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(cause, sizeof cause, format, arguments);
        va_end(arguments);
        cursor->status = weft_fail_at(cursor->error, status, cursor->dat->file->path,
                                      weft_dat_place(cursor), "%s", cause);
    }
}

void weft_dat_check_memory(struct dat_cursor *cursor, bool fits)
{
    if (!fits && cursor->status == WEFT_OK) {
        cursor->status = weft_fail_memory(cursor->error);
    }
}

static bool has_bytes(struct dat_cursor *cursor, uint64_t size_bytes)
{
    if (size_bytes <= cursor->end - cursor->position) {
        return cursor->status == WEFT_OK;
    }
    if (!cursor->unpacked && cursor->end == cursor->dat->file->size_bytes) {
        weft_dat_fail(cursor, WEFT_ERROR_TRUNCATED, "the file ends before the end of %s",
                      cursor->subject);
    }
    weft_dat_fail(cursor, WEFT_ERROR_DAMAGED,
                  "%" PRIu64 " bytes are needed in %s, but only %" PRIu64 " remain", size_bytes,
                  cursor->subject, cursor->end - cursor->position);
    return false;
}

static bool take_bytes(struct dat_cursor *cursor, void *bytes, size_t length)
{
    if (!has_bytes(cursor, length)) {
        return false;
    }
    if (cursor->unpacked) {
        memcpy(bytes, cursor->unpacked + cursor->position, length);
    } else {
        cursor->status = weft_dat_read(cursor->dat, cursor->position, bytes, length, cursor->error);
    }
    cursor->position += length;
    return cursor->status == WEFT_OK;
}

struct dat_cursor weft_dat_take_part(struct dat_cursor *cursor, uint64_t size_bytes)
{
    size_bytes = has_bytes(cursor, size_bytes) ? size_bytes : 0;
    struct dat_cursor part = *cursor;
    part.end = cursor->position += size_bytes;
    return part;
}

uint64_t weft_dat_take_number(struct dat_cursor *cursor, size_t size_bytes)
{
    uint8_t bytes[sizeof(uint64_t)] = {0};
    return take_bytes(cursor, bytes, size_bytes)
               ? weft_dat_load(bytes, size_bytes, cursor->dat->abi.big_endian)
               : 0;
}

void weft_dat_take_name(struct dat_cursor *cursor, char name[DAT_NAME_BYTES])
{
    const uint64_t start = cursor->position;
    const size_t length = (size_t)MINIMUM(cursor->end - start, DAT_NAME_BYTES);
    const size_t used = take_bytes(cursor, name, length) ? strnlen(name, length) : 0;
    cursor->position = start;
    if (used == DAT_NAME_BYTES) {
        weft_dat_fail(cursor, WEFT_ERROR_DAMAGED, "a name in %s has no end", cursor->subject);
    }
    if (has_bytes(cursor, used + 1)) {
        cursor->position += used + 1;
    } else {
        name[0] = '\0';
    }
}

static char *make_room(struct dat_cursor *cursor, uint64_t size_bytes, struct buffer *text)
{
    if (size_bytes > LIMIT_METADATA_BYTES) {
        weft_dat_fail(cursor, WEFT_ERROR_LIMIT, "%s: larger than the limit of %d MiB",
                      cursor->subject, LIMIT_METADATA_BYTES >> 20);
    }
    text->length = 0;
    char *room = cursor->status == WEFT_OK ? weft_buffer_reserve(text, (size_t)size_bytes) : NULL;
    weft_dat_check_memory(cursor, room);
    if (room) {
        text->length = (size_t)size_bytes;
        room[size_bytes] = '\0';
    }
    return room;
}

bool weft_dat_take_text(struct dat_cursor *cursor, uint64_t size_bytes, struct buffer *text)
{
    char *room = has_bytes(cursor, size_bytes) ? make_room(cursor, size_bytes, text) : NULL;
    return room && take_bytes(cursor, room, (size_t)size_bytes);
}

struct section weft_dat_take_section_header(struct dat_cursor *cursor)
{
    struct section section = {.id = (uint16_t)weft_dat_take_number(cursor, 2)};
    section.is_compressed = weft_dat_take_number(cursor, 2) & 1;
    (void)weft_dat_take_number(cursor, 4); /* its description */
    section.size_bytes = weft_dat_take_number(cursor, 8);
    return section;
}

static void unpack_section(struct dat_cursor *content, struct buffer *room)
{
    const uint64_t place = content->position;
    const uint64_t packed_bytes = weft_dat_take_number(content, 4);
    const uint64_t plain_bytes = weft_dat_take_number(content, 4);
    struct buffer packed = {0};
    if (weft_dat_take_text(content, packed_bytes, &packed) &&
        make_room(content, plain_bytes, room)) {
        content->status = weft_dat_unpack(content->dat, &packed, place, room, content->error);
        content->unpacked = room->bytes;
        content->packed_place = place;
        content->position = 0;
        content->end = plain_bytes;
    }
    weft_buffer_release(&packed);
}

struct dat_cursor weft_dat_take_section(struct dat_cursor *cursor, enum section_id id,
                                        struct buffer *room)
{
    struct dat_cursor start = *cursor;
    const struct section section = weft_dat_take_section_header(cursor);
    if (cursor->status == WEFT_OK && section.id != id) {
        weft_dat_fail(&start, WEFT_ERROR_DAMAGED, "expected %s, but the section here has id %u",
                      cursor->subject, section.id);
        cursor->status = start.status;
    }
    struct dat_cursor content = weft_dat_take_part(cursor, section.size_bytes);
    if (section.is_compressed) {
        unpack_section(&content, room);
    }
    return content;
}
