/* TSDL, the metadata language of CTF 1.8. */
#ifndef WEFT_FORMAT_CTF_METADATA_TSDL_TSDL_H
#define WEFT_FORMAT_CTF_METADATA_TSDL_TSDL_H

#include "format/ctf/metadata/draft.h"

/* Fills the draft's schema. Text that ends inside a declaration is told in `cut`, and the
 * declarations before that one are used. */
enum weft_status weft_tsdl_read(struct draft *draft, struct weft_error **cut);

#endif
