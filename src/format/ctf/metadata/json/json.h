/* The metadata of CTF 2: a sequence of JSON objects, called fragments. */
#ifndef WEFT_FORMAT_CTF_METADATA_JSON_JSON_H
#define WEFT_FORMAT_CTF_METADATA_JSON_JSON_H

#include "format/ctf/metadata/draft.h"

bool weft_json_is_metadata(const struct draft *draft);

/* Fills the draft's schema. Text that ends inside a fragment is told in `cut`, and the fragments
 * before that one are used. */
enum weft_status weft_json_read(struct draft *draft, struct weft_error **cut);

#endif
