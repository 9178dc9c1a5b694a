/* Bytes that are only added to. A few stay in memory, and more go to a temporary file; or where
 * none can be written, stay in memory too. Any number of threads may use one at once. */
#ifndef WEFT_IO_SPILL_H
#define WEFT_IO_SPILL_H

#include <weft/api.h>

struct spill;

/* NULL when memory runs out. */
struct spill *weft_spill_create(size_t memory_bytes);
void weft_spill_destroy(struct spill *spill);

/* False when memory runs out. */
bool weft_spill_append(struct spill *spill, const void *bytes, size_t length, uint64_t *offset);

/* These two take bytes of one append. A failure is kept for weft_spill_check. */
bool weft_spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length);
void weft_spill_rewrite(struct spill *spill, uint64_t offset, const void *bytes, size_t length);

enum weft_status weft_spill_check(struct spill *spill, struct weft_error **error);

/* Fails if a file was needed and could not be written, for a user whom memory will not do. */
enum weft_status weft_spill_check_file(struct spill *spill, struct weft_error **error);

#endif
