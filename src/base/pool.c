#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/error.h"

/* A task lasts about as long as waking a thread does, so look for more before sleeping. */
enum {
    YIELDS_BEFORE_SLEEP = 400
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct task *first;
    struct task *last;
    atomic_uint changes; /* tasks submitted or finished */
    uint32_t sleepers;
    uint32_t free_count; /* of workers that have no task */
    bool closing;
    uint32_t worker_count;
    pthread_t workers[];
};

static void announce(struct pool *pool)
{
    atomic_fetch_add_explicit(&pool->changes, 1, memory_order_relaxed);
    if (pool->sleepers > 0) {
        pthread_cond_broadcast(&pool->changed);
    }
}

static void await_change(struct pool *pool)
{
    const unsigned seen = pool->changes;
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && pool->changes == seen; i++) {
        sched_yield();
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleepers++;
    while (pool->changes == seen) {
        pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pool->sleepers--;
}

/* `wanted` if it is still queued, or a long task of another kind would hold its waiter up. */
static struct task *take_task(struct pool *pool, const struct task *wanted)
{
    struct task *before = NULL;
    struct task *task = pool->first;
    for (; wanted && task && task != wanted; task = task->next) {
        before = task;
    }
    if (!task) {
        before = NULL;
        task = pool->first;
    }
    *(before ? &before->next : &pool->first) = task->next;
    pool->last = pool->last == task ? before : pool->last;
    return task;
}

/* Called with the lock held, and returns with it. */
static void run_or_await(struct pool *pool, const struct task *wanted)
{
    /* A thread that waits is the one that all else waits for, so it leaves tasks to a free one. */
    if (!pool->first || (wanted && pool->free_count > 0)) {
        await_change(pool);
        return;
    }
    struct task *task = take_task(pool, wanted);
    pool->free_count -= !wanted;
    if (!wanted && pool->free_count == 0 && pool->first) {
        announce(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    task->run(task);
    pthread_mutex_lock(&pool->lock);
    pool->free_count += !wanted;
    task->pending = false;
    announce(pool);
}

static void *serve(void *context)
{
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        run_or_await(pool, NULL);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *weft_pool_create(uint32_t threads)
{
    struct pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool) {
        return NULL;
    }
    /* The adaptive kind spins briefly, which suits a lock held for a few instructions. */
    pool->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    pthread_cond_init(&pool->changed, NULL);
    while (pool->worker_count + 1 < threads &&
           pthread_create(&pool->workers[pool->worker_count], NULL, serve, pool) == 0) {
        pool->worker_count++;
    }
    /* One that has yet to start is free too, or the caller would take on the first long task. */
    pthread_mutex_lock(&pool->lock);
    pool->free_count = pool->worker_count;
    pthread_mutex_unlock(&pool->lock);
    return pool;
}

uint32_t weft_pool_threads(const struct pool *pool)
{
    return pool->worker_count + 1;
}

void weft_pool_submit(struct pool *pool, struct task *task)
{
    task->next = NULL;
    task->pending = true;
    pthread_mutex_lock(&pool->lock);
    *(pool->first ? &pool->last->next : &pool->first) = task;
    pool->last = task;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
}

void weft_pool_wait(struct pool *pool, struct task *task)
{
    if (!task->pending) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    while (task->pending) {
        run_or_await(pool, task);
    }
    pthread_mutex_unlock(&pool->lock);
}

void weft_pool_destroy(struct pool *pool)
{
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    announce(pool);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 0; i < pool->worker_count; i++) {
        pthread_join(pool->workers[i], NULL);
    }
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

struct loop {
    parallel_work *work;
    void *context;
    size_t count;
    atomic_size_t next_index;
    atomic_bool failed;
};

struct loop_share {
    struct task task;
    struct loop *loop;
    uint32_t worker;
    size_t last_index;
    enum weft_status status;
    struct weft_error *error;
};

/* Indexes are taken in order, so all those below a failure still run. */
static void run_share(struct task *task)
{
    struct loop_share *share = (struct loop_share *)task;
    struct loop *loop = share->loop;
    while (!loop->failed && (share->last_index = loop->next_index++) < loop->count) {
        share->status = loop->work(loop->context, share->last_index, share->worker, &share->error);
        if (share->status != WEFT_OK) {
            loop->failed = true;
        }
    }
}

enum weft_status weft_parallel_for(uint32_t threads, size_t count, parallel_work *work,
                                   void *context, struct weft_error **error)
{
    threads = (uint32_t)MAXIMUM(MINIMUM(threads, count), 1);
    struct loop loop = {.work = work, .context = context, .count = count};
    struct loop_share *shares = calloc(threads, sizeof *shares);
    struct pool *pool = shares ? weft_pool_create(threads) : NULL;
    if (!pool) {
        free(shares);
        return weft_fail_memory(error);
    }
    for (uint32_t i = 0; i < threads; i++) {
        shares[i] = (struct loop_share){.task.run = run_share, .loop = &loop, .worker = i};
        weft_pool_submit(pool, &shares[i].task);
    }
    const struct loop_share *failed = NULL;
    for (uint32_t i = 0; i < threads; i++) {
        weft_pool_wait(pool, &shares[i].task);
        if (shares[i].status != WEFT_OK && (!failed || shares[i].last_index < failed->last_index)) {
            failed = &shares[i];
        }
    }
    const enum weft_status status = failed ? failed->status : WEFT_OK;
    if (failed && failed->error) {
        (void)weft_fail_like(error, failed->error);
    }
    for (uint32_t i = 0; i < threads; i++) {
        weft_error_destroy(shares[i].error);
    }
    weft_pool_destroy(pool);
    free(shares);
    return status;
}

struct relay_slot {
    struct task task;
    const struct relay *relay;
    size_t index;
    enum weft_status status;
};

static void run_slot(struct task *task)
{
    struct relay_slot *slot = (struct relay_slot *)task;
    const struct relay *relay = slot->relay;
    slot->status =
        relay->work(relay->context, slot->index, (uint32_t)(slot->index % relay->slot_count), NULL);
}

enum weft_status weft_pool_relay(struct pool *pool, const struct relay *relay)
{
    struct relay_slot *slots = calloc(relay->slot_count, sizeof *slots);
    enum weft_status status = slots ? WEFT_OK : WEFT_ERROR_MEMORY;
    for (size_t begun = 0, taken = 0; status == WEFT_OK && taken < relay->count;) {
        const bool begins = begun < MINIMUM(relay->count, taken + relay->slot_count);
        const size_t index = begins ? begun++ : taken++;
        const uint32_t place = (uint32_t)(index % relay->slot_count);
        struct relay_slot *slot = &slots[place];
        if (!begins) {
            weft_pool_wait(pool, &slot->task);
            status = slot->status == WEFT_OK ? relay->take(relay->context, index, place, NULL)
                                             : slot->status;
        } else if (!relay->begin ||
                   (status = relay->begin(relay->context, index, place, NULL)) == WEFT_OK) {
            *slot = (struct relay_slot){.task.run = run_slot, .relay = relay, .index = index};
            weft_pool_submit(pool, &slot->task);
        }
    }
    for (size_t i = 0; slots && i < relay->slot_count; i++) {
        weft_pool_wait(pool, &slots[i].task);
    }
    free(slots);
    return status;
}

uint32_t weft_available_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? (uint32_t)CPU_COUNT(&cpus) : 1;
}
