#include "io/spill.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "io/scratch.h"

enum {
    WRITE_BYTES = 256 << 10 /* at a time, once there is a file */
};

struct spill {
    pthread_mutex_t lock;
    int descriptor; /* or -1 */
    uint64_t written_bytes;
    struct buffer latest; /* which follow those */
    size_t most_latest_bytes;
    struct weft_error *write_failure; /* or NULL */
    bool has_failed;
};

struct spill *weft_spill_create(size_t memory_bytes)
{
    struct spill *spill = malloc(sizeof *spill);
    if (spill) {
        *spill = (struct spill){PTHREAD_MUTEX_INITIALIZER, -1, .most_latest_bytes = memory_bytes};
    }
    return spill;
}

void weft_spill_destroy(struct spill *spill)
{
    if (!spill) {
        return;
    }
    if (spill->descriptor >= 0) {
        close(spill->descriptor);
    }
    pthread_mutex_destroy(&spill->lock);
    weft_error_destroy(spill->write_failure);
    weft_buffer_release(&spill->latest);
    free(spill);
}

static bool write_out(struct spill *spill, const void *bytes, size_t length)
{
    struct weft_error **error = &spill->write_failure;
    if ((spill->descriptor < 0 && weft_scratch_create(&spill->descriptor, error) != WEFT_OK) ||
        weft_scratch_append(spill->descriptor, bytes, length, error) != WEFT_OK) {
        spill->most_latest_bytes = SIZE_MAX;
        return false;
    }
    spill->written_bytes += length;
    return true;
}

static bool write_latest(struct spill *spill)
{
    if (!write_out(spill, spill->latest.bytes, spill->latest.length)) {
        return false;
    }
    spill->latest.length = 0;
    if (spill->most_latest_bytes > WRITE_BYTES) {
        spill->most_latest_bytes = WRITE_BYTES;
        weft_buffer_release(&spill->latest);
    }
    return true;
}

bool weft_spill_append(struct spill *spill, const void *bytes, size_t length, uint64_t *offset)
{
    pthread_mutex_lock(&spill->lock);
    *offset = spill->written_bytes + spill->latest.length;
    const bool has_file = spill->latest.length + length > spill->most_latest_bytes &&
                          !spill->latest.failed && write_latest(spill);
    if (!has_file || length < spill->most_latest_bytes || !write_out(spill, bytes, length)) {
        weft_buffer_append(&spill->latest, bytes, length);
    }
    const bool is_kept = !spill->latest.failed;
    pthread_mutex_unlock(&spill->lock);
    return is_kept;
}

bool weft_spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length)
{
    pthread_mutex_lock(&spill->lock);
    const bool is_in_memory = offset >= spill->written_bytes;
    if (is_in_memory) {
        memcpy(bytes, spill->latest.bytes + (offset - spill->written_bytes), length);
    }
    pthread_mutex_unlock(&spill->lock);
    if (is_in_memory || pread(spill->descriptor, bytes, length, (off_t)offset) == (ssize_t)length) {
        return true;
    }
    pthread_mutex_lock(&spill->lock);
    spill->has_failed = true;
    pthread_mutex_unlock(&spill->lock);
    return false;
}

void weft_spill_rewrite(struct spill *spill, uint64_t offset, const void *bytes, size_t length)
{
    pthread_mutex_lock(&spill->lock);
    if (offset >= spill->written_bytes) {
        memcpy(spill->latest.bytes + (offset - spill->written_bytes), bytes, length);
    } else if (pwrite(spill->descriptor, bytes, length, (off_t)offset) != (ssize_t)length) {
        spill->has_failed = true;
    }
    pthread_mutex_unlock(&spill->lock);
}

enum weft_status weft_spill_check(struct spill *spill, struct weft_error **error)
{
    pthread_mutex_lock(&spill->lock);
    const bool has_failed = spill->has_failed;
    pthread_mutex_unlock(&spill->lock);
    return has_failed ? weft_fail(error, WEFT_ERROR_SYSTEM, "cannot read back a temporary file")
                      : WEFT_OK;
}

enum weft_status weft_spill_check_file(struct spill *spill, struct weft_error **error)
{
    pthread_mutex_lock(&spill->lock);
    const struct weft_error *failure = spill->write_failure;
    pthread_mutex_unlock(&spill->lock);
    return failure ? weft_fail_like(error, failure) : WEFT_OK;
}
