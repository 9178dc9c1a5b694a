/* Copies of traces, in either version of CTF. */
#ifndef WEFT_EXPORT_CTF_CTF_H
#define WEFT_EXPORT_CTF_CTF_H

#include "export/format.h"

enum weft_status weft_ctf1_write(const struct conversion_request *request, const char *folder,
                                 struct weft_error **error);
enum weft_status weft_ctf2_write(const struct conversion_request *request, const char *folder,
                                 struct weft_error **error);

/* Only the files of an earlier copy count, so that a recording is never replaced. */
bool weft_ctf_owns_file(int folder, const char *name);

#endif
