/* Linked into the command, this replaces the allocator of the whole process, libraries included.
 *
 * FAIL_ALLOCATION=N fails the Nth allocation, and INTERRUPT_AT_ALLOCATION=N presses Ctrl-C there.
 * At exit, the file ALLOCATION_REPORT gets the number of allocations and of blocks never freed. To
 * see where one fails, break on `refuse` in gdb.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-*): the names are the C library's. */
#include <stdlib.h>

#ifdef SANITIZED
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);
void *REAL(memalign)(size_t alignment, size_t size);
void REAL(free)(void *block);
void __libc_freeres(void);

void *__real_json_tokener_parse_ex(void *tokener, const char *text, int length);
void *__wrap_json_tokener_parse_ex(void *tokener, const char *text, int length);
int __real_tep_parse_format(void *tep, void *event, const char *text, unsigned long size,
                            const char *system);
int __wrap_tep_parse_format(void *tep, void *event, const char *text, unsigned long size,
                            const char *system);
int __real_pthread_getattr_np(unsigned long thread, void *attributes);
int __wrap_pthread_getattr_np(unsigned long thread, void *attributes);

static _Thread_local bool is_spared;
static long failing_number; /* 0 until the program starts */
static long interrupted_number;
static atomic_long allocation_count;
static atomic_long live_blocks;

static long number_in(const char *variable)
{
    const char *number = getenv(variable);
    return number ? strtol(number, NULL, 10) : 0;
}

__attribute__((constructor)) static void start(void)
{
    failing_number = number_in("FAIL_ALLOCATION");
    interrupted_number = number_in("INTERRUPT_AT_ALLOCATION");
    allocation_count = 0;
}

__attribute__((destructor)) static void report(void)
{
    const char *path = getenv("ALLOCATION_REPORT");
    const int file = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600) : -1;
    const long count = allocation_count;
    failing_number = 0;
#ifdef SANITIZED
    live_blocks = 0; /* the sanitizer allocates behind our back, and finds leaks itself */
#else
    __libc_freeres();
#endif
    dprintf(file, "%ld %ld\n", count, (long)live_blocks);
}

__attribute__((noinline)) static void *refuse(void)
{
    errno = ENOMEM;
    return NULL;
}

/* The parser of json-c 0.16 does not check all its allocations, so it is spared. */
void *__wrap_json_tokener_parse_ex(void *tokener, const char *text, int length)
{
    is_spared = true;
    void *value = __real_json_tokener_parse_ex(tokener, text, length);
    is_spared = false;
    return value;
}

/* So is that of libtraceevent 1.7. */
int __wrap_tep_parse_format(void *tep, void *event, const char *text, unsigned long size,
                            const char *system)
{
    is_spared = true;
    const int status = __real_tep_parse_format(tep, event, text, size, system);
    is_spared = false;
    return status;
}

/* So is a sanitizer that looks at a new thread. */
int __wrap_pthread_getattr_np(unsigned long thread, void *attributes)
{
    is_spared = true;
    const int status = __real_pthread_getattr_np(thread, attributes);
    is_spared = false;
    return status;
}

static bool is_due(void)
{
    if (is_spared) {
        return false;
    }
    const long number = ++allocation_count;
    if (number == interrupted_number) {
        (void)raise(SIGINT);
    }
    return number == failing_number;
}

static void *count_live(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *malloc(size_t size)
{
    return is_due() ? refuse() : count_live(REAL(malloc)(size));
}

void *calloc(size_t count, size_t size)
{
    return is_due() ? refuse() : count_live(REAL(calloc)(count, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_due() ? refuse() : count_live(REAL(memalign)(alignment, size));
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}

void *realloc(void *block, size_t size)
{
    if (is_due()) {
        return refuse();
    }
    live_blocks += !block - (block && size == 0);
    return REAL(realloc)(block, size);
}

void free(void *block)
{
    live_blocks -= block != NULL;
    REAL(free)(block);
}
/* NOLINTEND(bugprone-reserved-identifier,readability-*) */
