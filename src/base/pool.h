/* Threads that run tasks. A thread that waits for a task runs others meanwhile, so a pool of one
 * starts no thread, and the same code serves every thread count. */
#ifndef WEFT_BASE_POOL_H
#define WEFT_BASE_POOL_H

#include <stdatomic.h>

#include <weft/api.h>

struct pool;

/* The first member of the caller's own struct. */
struct task {
    void (*run)(struct task *task);
    struct task *next;
    atomic_bool pending;
};

/* `threads` counts the caller. Fewer are used if the system has no more. NULL: out of memory. */
struct pool *weft_pool_create(uint32_t threads);
uint32_t weft_pool_threads(const struct pool *pool);

void weft_pool_submit(struct pool *pool, struct task *task);

/* Returns at once for a task that is not pending. */
void weft_pool_wait(struct pool *pool, struct task *task);

/* Every task must have been waited for. */
void weft_pool_destroy(struct pool *pool);

/* `worker` is below the thread count, and no two calls at once share it. */
typedef enum weft_status parallel_work(void *context, size_t index, uint32_t worker,
                                       struct weft_error **error);

/* Calls `work` for each index below `count`. Of several failures the lowest index wins, so the
 * outcome does not depend on `threads`. */
enum weft_status weft_parallel_for(uint32_t threads, size_t count, parallel_work *work,
                                   void *context, struct weft_error **error);

/* Work that is done side by side, and whose outcomes are taken in order. Each piece has a slot,
 * from `begin` until `take` is over. Those two run on the caller's thread, and `begin` may be NULL.
 */
struct relay {
    size_t count;
    size_t slot_count;
    parallel_work *begin;
    parallel_work *work;
    parallel_work *take;
    void *context;
};

/* The slot is given as `worker`. Stops at the first failure, of which it keeps only the status. */
enum weft_status weft_pool_relay(struct pool *pool, const struct relay *relay);

/* How many CPUs the process may use. */
uint32_t weft_available_cpus(void);

#endif
