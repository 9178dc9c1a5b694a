/* Finds where packets go on after damage. */
#ifndef WEFT_FORMAT_CTF_RESUME_H
#define WEFT_FORMAT_CTF_RESUME_H

#include "format/ctf/index.h"
#include "format/ctf/probe.h"

/* The first field of every packet if that is the magic number; else NULL. */
const struct weft_type *weft_magic_type(const struct schema *schema);

/* Whether a packet is of the same stream as those listed so far. */
bool weft_index_admits(const struct file_index *index, const struct probed_packet *probed);

/* Moves `*offset_bytes` on to the next packet of the index's stream, which may be cut short, and
 * fills in `probed`. If none starts before `end_bytes`, it moves there instead. */
enum weft_status weft_find_packet(const struct file_index *index, struct prober *prober,
                                  uint64_t *offset_bytes, uint64_t end_bytes,
                                  struct probed_packet *probed, struct weft_error **error);

#endif
