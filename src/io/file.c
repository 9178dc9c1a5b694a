#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/vector.h"

enum {
    LOAD_STEP_BYTES = 64 << 10,
    LEAST_STREAMING_BYTES =
        16 << 10, /* a shorter read looks at a head, or is one among thousands */
    READS_AHEAD = 32,
    MOST_AHEAD_BYTES = 4 << 20,
    ADVICE_BYTES = 128 << 10, /* the kernel cuts longer advice down to the disk's setting */
};

const char *weft_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static enum weft_status refuse_size(const char *path, size_t limit_bytes, struct weft_error **error)
{
    return weft_fail_in(error, WEFT_ERROR_LIMIT, path, "larger than the limit of %zu MiB",
                        limit_bytes >> 20);
}

static enum weft_status load_from(int descriptor, const char *path, size_t limit_bytes,
                                  struct buffer *content, struct weft_error **error)
{
    struct stat facts;
    if (fstat(descriptor, &facts) != 0) {
        return weft_fail_errno(error, errno, path, "read");
    }
    uint64_t loaded = 0;
    while (MAXIMUM(loaded, (uint64_t)facts.st_size) <= limit_bytes) {
        const size_t step = loaded == 0 ? (size_t)facts.st_size + LOAD_STEP_BYTES : LOAD_STEP_BYTES;
        char *room = weft_buffer_reserve(content, step);
        if (!room) {
            return weft_fail_memory(error);
        }
        const ssize_t count = read(descriptor, room, step - 1);
        if (count < 0) {
            return weft_fail_errno(error, errno, path, "read");
        }
        if (count == 0) {
            *room = '\0';
            return WEFT_OK;
        }
        content->length += (size_t)count;
        loaded += (size_t)count;
    }
    return refuse_size(path, limit_bytes, error);
}

enum weft_status weft_file_load(const char *path, size_t limit_bytes, struct buffer *content,
                                struct weft_error **error)
{
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return weft_fail_errno(error, errno, path, "open");
    }
    const enum weft_status status = load_from(descriptor, path, limit_bytes, content, error);
    close(descriptor);
    return status;
}

size_t weft_file_peek(const char *path, void *bytes, size_t length)
{
    struct stat facts;
    const bool is_regular = stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
    const int descriptor = is_regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor < 0) {
        return 0;
    }
    const ssize_t count = read(descriptor, bytes, length);
    close(descriptor);
    return count > 0 ? (size_t)count : 0;
}

/* A merge visits its files in turn, which defeats eviction by age. So the first files keep their
 * descriptors, and the others are opened for each read. */
struct file_cache {
    pthread_mutex_t lock;
    VECTOR(int) kept;
    size_t most_kept;
};

struct file_cache *weft_file_cache_create(void)
{
    struct file_cache *cache = calloc(1, sizeof *cache);
    struct rlimit limit;
    if (cache) {
        pthread_mutex_init(&cache->lock, NULL);
        if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
            cache->most_kept = (size_t)MINIMUM(limit.rlim_cur / 4, 1 << 14);
        }
    }
    return cache;
}

void weft_file_cache_destroy(struct file_cache *cache)
{
    if (!cache) {
        return;
    }
    for (size_t i = 0; i < cache->kept.count; i++) {
        close(cache->kept.items[i]);
    }
    VECTOR_RELEASE(&cache->kept);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* -1 if there is no room. */
static int keep_open(struct file_cache *cache, struct input_file *file)
{
    pthread_mutex_lock(&cache->lock);
    if (file->descriptor < 0 && cache->kept.count < cache->most_kept &&
        VECTOR_RESERVE(&cache->kept, cache->kept.count + 1)) {
        file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
        if (file->descriptor >= 0) {
            cache->kept.items[cache->kept.count++] = file->descriptor;
        }
    }
    const int descriptor = file->descriptor;
    pthread_mutex_unlock(&cache->lock);
    return descriptor;
}

static int descriptor_of(struct file_cache *cache, struct input_file *file, bool *kept)
{
    const int descriptor = cache ? keep_open(cache, file) : file->descriptor;
    *kept = descriptor >= 0;
    return *kept ? descriptor : open(file->path, O_RDONLY | O_CLOEXEC);
}

/* Returns how much the page cache had. If that is not all, it asks the disk for what follows too:
 * the kernel reads little ahead in a file whose packets' heads were read first. */
static size_t read_cached(int descriptor, void *bytes, size_t length, uint64_t offset_bytes)
{
    const ssize_t count =
        preadv2(descriptor, &(struct iovec){bytes, length}, 1, (off_t)offset_bytes, RWF_NOWAIT);
    if (count < 0 ? errno == EAGAIN : (size_t)count < length) {
        const size_t ahead_bytes = MINIMUM(length, MOST_AHEAD_BYTES / READS_AHEAD) * READS_AHEAD;
        for (size_t done = 0; done < ahead_bytes; done += ADVICE_BYTES) {
            (void)posix_fadvise(descriptor, (off_t)(offset_bytes + done), ADVICE_BYTES,
                                POSIX_FADV_WILLNEED);
        }
    }
    return (size_t)MAXIMUM(count, 0);
}

enum weft_status weft_file_read(struct file_cache *cache, struct input_file *file,
                                uint64_t offset_bytes, void *bytes, size_t *length,
                                struct weft_error **error)
{
    bool kept = false;
    const int descriptor = descriptor_of(cache, file, &kept);
    if (descriptor < 0) {
        return weft_fail_errno(error, errno, file->path, "open");
    }
    if (file->is_member) {
        const uint64_t rest_bytes = file->size_bytes - MINIMUM(offset_bytes, file->size_bytes);
        *length = (size_t)MINIMUM(*length, rest_bytes);
        offset_bytes += file->start_bytes;
    }
    enum weft_status status = WEFT_OK;
    size_t done = *length >= LEAST_STREAMING_BYTES
                      ? read_cached(descriptor, bytes, *length, offset_bytes)
                      : 0;
    while (done < *length && status == WEFT_OK) {
        const ssize_t count =
            pread(descriptor, (char *)bytes + done, *length - done, (off_t)(offset_bytes + done));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0) {
            break;
        } else if (errno != EINTR) {
            status = weft_fail_errno(error, errno, file->path, "read");
        }
    }
    *length = done;
    if (!kept) {
        close(descriptor);
    }
    return status;
}

enum weft_status weft_file_read_whole(struct input_file *file, size_t limit_bytes,
                                      struct buffer *content, struct weft_error **error)
{
    if (file->size_bytes > limit_bytes) {
        return refuse_size(file->path, limit_bytes, error);
    }
    size_t length = (size_t)file->size_bytes;
    char *room = weft_buffer_reserve(content, length);
    TRY(room ? weft_file_read(NULL, file, 0, room, &length, error) : weft_fail_memory(error));
    room[length] = '\0';
    content->length += length;
    return WEFT_OK;
}

int weft_write_all(int descriptor, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        const ssize_t count = write(descriptor, (const char *)bytes + done, length - done);
        if (count >= 0) {
            done += (size_t)count;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}
