/* Metadata may come in packets, whose contents join into its text. */
#ifndef WEFT_FORMAT_CTF_METADATA_PACKETS_H
#define WEFT_FORMAT_CTF_METADATA_PACKETS_H

#include "base/buffer.h"
#include "format/ctf/metadata/metadata.h"

bool weft_metadata_has_packets(const struct metadata_input *input);

/* On WEFT_ERROR_TRUNCATED, `text` holds all that came before the cut. */
enum weft_status weft_metadata_join_packets(const struct metadata_input *input, struct buffer *text,
                                            struct weft_error **error);

#endif
