#include "format/ctf/index.h"

#include <inttypes.h>

#include "base/error.h"
#include "format/ctf/file_kind.h"
#include "format/ctf/resume.h"

enum {
    SNIFFED_BYTES = 256
};

/* A walk from packet to packet. */
struct lister {
    struct file_index *index;
    struct prober prober;
    uint64_t offset_bytes;
    bool follows_packet; /* the offset is where the last packet says that it ends */
    struct weft_error **error;
};

enum weft_status weft_note_skipped(struct arena *arena, struct skipped **skipped, uint64_t bytes,
                                   const struct weft_error *cause, struct weft_error **error)
{
    if (!*skipped) {
        struct skipped *made = ARENA_NEW(arena, struct skipped);
        if (!made || !(made->cause = weft_arena_text(arena, weft_error_message(cause)))) {
            return weft_fail_memory(error);
        }
        *skipped = made;
    }
    (*skipped)->bytes += bytes;
    return WEFT_OK;
}

static struct packet *last_packet(const struct file_index *index)
{
    return index->packets.count > 0 ? &index->packets.items[index->packets.count - 1] : NULL;
}

static enum weft_status add_packet(struct file_index *index, const struct probed_packet *probed,
                                   struct weft_error **error)
{
    if (!index->stream_class) {
        index->stream_class = probed->stream_class;
        index->has_stream_id = probed->packet.roles & ROLE_STREAM_ID;
        index->stream_id = probed->stream_id;
        index->cpu = probed->cpu;
        index->first_size_bytes = probed->size_bytes;
    } else if (index->cpu < 0) {
        index->cpu = probed->cpu;
    }
    index->has_foreign_uuid |= probed->has_foreign_uuid;
    return VECTOR_PUSH(&index->packets, probed->packet) ? WEFT_OK : weft_fail_memory(error);
}

/* Makes `packet` end where the next good one starts. Its events are judged later. */
static enum weft_status cut_packet(struct lister *lister, struct packet *packet)
{
    struct file_index *index = lister->index;
    const uint64_t room_bits = (lister->offset_bytes - packet->offset_bytes) * 8;
    TRY(weft_note_skipped(&index->arena, &packet->skipped, 0, index->damage, lister->error));
    packet->skipped->cuts_packet = packet->content_bits > room_bits;
    packet->content_bits = MINIMUM(packet->content_bits, room_bits);
    return WEFT_OK;
}

/* A packet with a wrong size hides those after it, and so does one that has lost bytes. If the last
 * packet holds another, at or after `from_bits`, this stores the damage and moves back there. */
static enum weft_status find_hidden_packet(struct lister *lister, uint64_t from_bits,
                                           bool must_be_next, bool *found)
{
    struct file_index *index = lister->index;
    const struct packet *last = last_packet(index);
    uint64_t offset_bytes = last->offset_bytes + (from_bits + 7) / 8;
    struct probed_packet probed = {0};
    TRY(weft_find_packet(index, &lister->prober, &offset_bytes, lister->offset_bytes, &probed,
                         lister->error));
    *found = offset_bytes < lister->offset_bytes &&
             (!must_be_next || probed.packet.number == last->number + 1);
    if (*found) {
        weft_error_destroy(index->damage);
        index->damage = NULL;
        (void)weft_fail_at(
            &index->damage, WEFT_ERROR_DAMAGED, index->file->path, last->offset_bytes,
            "packet declares %" PRIu64 " bytes, but the next starts after %" PRIu64,
            lister->offset_bytes - last->offset_bytes, offset_bytes - last->offset_bytes);
        lister->offset_bytes = offset_bytes;
    }
    return WEFT_OK;
}

/* A gap in the numbers is the tracer's loss only if the packets are not in the last one's padding.
 * `next` is NULL at the end of the file. */
static enum weft_status check_padding(struct lister *lister, const struct packet *next,
                                      bool *hides_packet)
{
    const struct packet *last = last_packet(lister->index);
    *hides_packet = false;
    if (!lister->follows_packet || !(last->roles & ROLE_PACKET_NUMBER) ||
        (next && next->number == last->number + 1)) {
        return WEFT_OK;
    }
    return find_hidden_packet(lister, last->content_bits, true, hides_packet);
}

/* If the first packet and the second name different streams, the third says which is wrong. */
static bool outvotes_first_packet(struct lister *lister, const struct probed_packet *second)
{
    const struct file_index *index = lister->index;
    if (index->packets.count != 1 || weft_index_admits(index, second)) {
        return false;
    }
    const uint64_t offset_bytes = lister->offset_bytes + second->size_bytes;
    struct probed_packet third;
    if (weft_probe_packet(&lister->prober, offset_bytes, &third, NULL) != WEFT_OK) {
        return second->stream_id < index->stream_id; /* random bytes make a large number */
    }
    return third.stream_class == second->stream_class && third.stream_id == second->stream_id;
}

static enum weft_status drop_first_packet(struct lister *lister)
{
    struct file_index *index = lister->index;
    const uint64_t offset_bytes = index->packets.items[0].offset_bytes;
    index->packets.count = 0;
    index->stream_class = NULL;
    index->has_foreign_uuid = false;
    return weft_note_skipped(&index->arena, &index->skipped_at_start,
                             lister->offset_bytes - offset_bytes, index->damage, lister->error);
}

/* Keeps what there is of a cut packet, and goes on at the next good one. */
static enum weft_status skip_damage(struct lister *lister, const struct probed_packet *failed)
{
    struct file_index *index = lister->index;
    struct packet *last = last_packet(index);
    bool is_hidden = false;
    if (lister->follows_packet && !failed->is_cut) {
        TRY(find_hidden_packet(lister, last->head_bits, false, &is_hidden));
    }
    if (is_hidden) {
        return cut_packet(lister, last);
    }
    const uint64_t start_bytes = lister->offset_bytes++;
    struct probed_packet next;
    TRY(weft_find_packet(index, &lister->prober, &lister->offset_bytes, index->file->size_bytes,
                         &next, lister->error));
    const uint64_t skipped_bytes = lister->offset_bytes - start_bytes;
    if (failed->is_cut && weft_index_admits(index, failed) &&
        failed->packet.head_bits <= skipped_bytes * 8) {
        TRY(add_packet(index, failed, lister->error));
        return cut_packet(lister, last_packet(index));
    }
    return weft_note_skipped(&index->arena, last ? &last->skipped : &index->skipped_at_start,
                             skipped_bytes, index->damage, lister->error);
}

/* For a file that does not start with a packet. */
static enum weft_status check_unrelated(struct lister *lister)
{
    struct file_index *index = lister->index;
    const char *path = index->file->path;
    const struct role_values *roles = &lister->prober.walk.roles;
    if (!weft_magic_type(index->trace->schema) ||
        ((roles->seen & ROLE_MAGIC) && roles->magic == PACKET_MAGIC) ||
        weft_has_stream_name(path)) {
        return WEFT_OK;
    }
    const uint8_t *bytes = NULL;
    size_t length = 0;
    TRY(weft_probe_bytes(&lister->prober, 0, SNIFFED_BYTES, &bytes, &length, lister->error));
    index->is_unrelated = weft_has_unrelated_name(path);
    if (!index->is_unrelated && weft_looks_unrelated(path, bytes, length)) {
        uint64_t offset_bytes = 0;
        struct probed_packet probed;
        TRY(weft_find_packet(index, &lister->prober, &offset_bytes, index->file->size_bytes,
                             &probed, lister->error));
        index->is_unrelated = offset_bytes == index->file->size_bytes;
    }
    return WEFT_OK;
}

/* A packet that its tracer is still writing is not damaged. The file is read up to there. */
static enum weft_status leave_out_if_growing(struct lister *lister)
{
    struct file_index *index = lister->index;
    char byte = 0;
    size_t length = 1;
    TRY(weft_file_read(index->trace->set->files, index->file, index->file->size_bytes, &byte,
                       &length, lister->error));
    if (length > 0) {
        index->file->size_bytes = lister->offset_bytes;
        weft_error_destroy(index->damage);
        index->damage = NULL;
    }
    return WEFT_OK;
}

static bool salvages(const struct file_index *index)
{
    return index->trace->set->options.flags & WEFT_TRACES_SALVAGE;
}

/* `index->damage` says why no packet can be read at the offset. */
static enum weft_status meet_failure(struct lister *lister, enum weft_status status,
                                     const struct probed_packet *failed)
{
    struct file_index *index = lister->index;
    if (!weft_is_damage(status) || weft_error_status(index->damage) != status) {
        return weft_fail_like(lister->error, index->damage);
    }
    if (lister->offset_bytes == 0) {
        TRY(check_unrelated(lister));
    }
    if (status == WEFT_ERROR_TRUNCATED) {
        TRY(leave_out_if_growing(lister));
    }
    return index->damage && !index->is_unrelated && salvages(index) ? skip_damage(lister, failed)
                                                                    : WEFT_OK;
}

static enum weft_status meet_other_stream(struct lister *lister, const struct probed_packet *probed)
{
    struct file_index *index = lister->index;
    if (!outvotes_first_packet(lister, probed)) {
        (void)weft_fail_at(&index->damage, WEFT_ERROR_DAMAGED, index->file->path,
                           lister->offset_bytes,
                           "this packet belongs to another stream than those before it");
        return meet_failure(lister, WEFT_ERROR_DAMAGED, probed);
    }
    (void)weft_fail_at(&index->damage, WEFT_ERROR_DAMAGED, index->file->path,
                       index->packets.items[0].offset_bytes,
                       "this packet belongs to another stream than those after it");
    return salvages(index) ? drop_first_packet(lister) : WEFT_OK;
}

/* Takes the packet at the offset, or stores in the index why not. Returns WEFT_END after the last.
 */
static enum weft_status take_step(struct lister *lister)
{
    struct file_index *index = lister->index;
    const bool is_at_end = lister->offset_bytes >= index->file->size_bytes;
    struct probed_packet probed = {0};
    if (!is_at_end) {
        const enum weft_status status =
            weft_probe_packet(&lister->prober, lister->offset_bytes, &probed, &index->damage);
        if (status != WEFT_OK) {
            return meet_failure(lister, status, &probed);
        }
        if (!weft_index_admits(index, &probed)) {
            return meet_other_stream(lister, &probed);
        }
    }
    bool hides_packet = false;
    TRY(check_padding(lister, is_at_end ? NULL : &probed.packet, &hides_packet));
    if (hides_packet) {
        return salvages(index) ? cut_packet(lister, last_packet(index)) : WEFT_OK;
    }
    lister->offset_bytes += probed.size_bytes;
    return is_at_end ? WEFT_END : add_packet(index, &probed, lister->error);
}

static enum weft_status list_packets(struct lister *lister)
{
    struct file_index *index = lister->index;
    do {
        weft_error_destroy(index->damage);
        index->damage = NULL;
        TRY(take_step(lister));
        lister->follows_packet = !index->damage && index->packets.count > 0;
    } while (!index->is_unrelated && (!index->damage || salvages(index)));
    return WEFT_END;
}

enum weft_status weft_index_file(struct file_index *index, struct weft_error **error)
{
    const char *path = index->file->path;
    const bool is_in_folder = index->file->descriptor < 0 || index->file->is_member;
    index->cpu = -1;
    /* Only a magic number lets the contents overrule the name. */
    index->is_unrelated =
        is_in_folder && (weft_is_backup(path) ||
                         (!weft_magic_type(index->trace->schema) && weft_has_unrelated_name(path)));
    if (index->is_unrelated) {
        return WEFT_OK;
    }
    struct lister lister = {index, {.trace = index->trace, .file = index->file}, .error = error};
    const enum weft_status status = list_packets(&lister);
    weft_buffer_release(&lister.prober.block);
    return status == WEFT_END ? WEFT_OK : status;
}
