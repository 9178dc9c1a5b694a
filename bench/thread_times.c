/* Preloaded, this appends a line to the file $THREAD_TIMES as each thread ends: its CPU time in
 * nanoseconds. /proc forgets a thread before anyone outside could ask. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct start {
    void *(*run)(void *);
    void *argument;
};

__attribute__((destructor)) static void report(void)
{
    struct timespec used = {0};
    (void)clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    const char *path = getenv("THREAD_TIMES");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        (void)fprintf(file, "%lld\n", used.tv_sec * 1000000000LL + used.tv_nsec);
        (void)fclose(file);
    }
}

static void *run_and_report(void *given)
{
    const struct start start = *(struct start *)given;
    free(given);
    void *result = start.run(start.argument);
    report();
    return result;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *create = NULL;
    const void *found = dlsym(RTLD_NEXT, "pthread_create");
    memcpy(&create, &found, sizeof create);
    struct start *start = malloc(sizeof *start);
    if (!start) {
        return EAGAIN;
    }
    *start = (struct start){run, argument};
    const int failure = create(thread, attributes, run_and_report, start);
    if (failure != 0) {
        free(start);
    }
    return failure;
}
