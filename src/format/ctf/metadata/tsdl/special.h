/* The names that mean something to a reader of CTF 1.8. Those of members count directly in a
 * packet's header or context, and at any depth in an event's header. */
#ifndef WEFT_FORMAT_CTF_METADATA_TSDL_SPECIAL_H
#define WEFT_FORMAT_CTF_METADATA_TSDL_SPECIAL_H

#include "model/type.h"

/* 0 for an ordinary name, or NULL. */
enum field_role weft_tsdl_role_of_name(enum weft_scope scope, const char *name);

bool weft_tsdl_is_keyword(const char *word);

#endif
