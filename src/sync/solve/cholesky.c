#include "sync/solve/cholesky.h"

#include <math.h>
#include <string.h>

#include "base/bisect.h"

#define NO_COLUMN UINT32_MAX

enum {
    ROW_PRODUCTS = ROW_TERMS * (ROW_TERMS + 1) / 2
};

static uint32_t find_place(const struct cholesky *cholesky, uint32_t a, uint32_t b)
{
    const uint32_t column = MINIMUM(cholesky->ranks[a], cholesky->ranks[b]);
    const uint32_t index = MAXIMUM(cholesky->ranks[a], cholesky->ranks[b]);
    const uint32_t first = cholesky->starts[column];
    return first + (uint32_t)BISECT(i, cholesky->starts[column + 1] - 1 - first,
                                    cholesky->indexes.items[first + i] < index);
}

enum weft_status weft_cholesky_prepare(struct cholesky *cholesky, const struct program *program,
                                       struct weft_error **error)
{
    const size_t count = program->unknown_count;
    struct arena *arena = &cholesky->arena;
    *cholesky = (struct cholesky){.program = program};
    cholesky->ranks = weft_arena_array(arena, count, sizeof(uint32_t));
    cholesky->starts = weft_arena_array(arena, count + 1, sizeof(uint32_t));
    cholesky->places = weft_arena_array(arena, program->rows.count, sizeof(uint32_t[ROW_PRODUCTS]));
    cholesky->work = weft_arena_array(arena, count, sizeof(double));
    cholesky->cursors = weft_arena_array(arena, count, sizeof(uint32_t));
    cholesky->waiting = weft_arena_array(arena, count, sizeof(uint32_t));
    cholesky->next_waiting = weft_arena_array(arena, count, sizeof(uint32_t));
    if (!cholesky->ranks || !cholesky->starts || !cholesky->places || !cholesky->work ||
        !cholesky->cursors || !cholesky->waiting || !cholesky->next_waiting) {
        return weft_fail_memory(error);
    }
    TRY(weft_cholesky_order(cholesky, error));
    uint32_t *place = cholesky->places;
    for (size_t r = 0; r < program->rows.count; r++) {
        const struct row *row = &program->rows.items[r];
        for (uint32_t i = 0; i < row->count; i++) {
            for (uint32_t j = 0; j <= i; j++) {
                *place++ = find_place(cholesky, row->columns[i], row->columns[j]);
            }
        }
    }
    cholesky->values = weft_arena_array(arena, cholesky->indexes.count, sizeof(double));
    return cholesky->values ? WEFT_OK : weft_fail_memory(error);
}

void weft_cholesky_release(struct cholesky *cholesky)
{
    VECTOR_RELEASE(&cholesky->indexes);
    weft_arena_release(&cholesky->arena);
}

static void assemble(struct cholesky *cholesky, const double *scales)
{
    memset(cholesky->values, 0, cholesky->indexes.count * sizeof(double));
    const uint32_t *place = cholesky->places;
    for (size_t r = 0; r < cholesky->program->rows.count; r++) {
        const struct row *row = &cholesky->program->rows.items[r];
        for (uint32_t i = 0; i < row->count; i++) {
            for (uint32_t j = 0; j <= i; j++) {
                cholesky->values[*place++] += scales[r] * row->factors[i] * row->factors[j];
            }
        }
    }
}

static void subtract_dense(double *restrict from, const double *restrict values, size_t count,
                           double scale)
{
    for (size_t i = 0; i < count; i++) {
        from[i] -= scale * values[i];
    }
}

/* Whether the entries from `first` to before `end` are in consecutive rows. Nearly all the work is
 * in the last columns, where they are. */
static bool is_dense(const struct cholesky *cholesky, uint32_t first, uint32_t end)
{
    const uint32_t *indexes = cholesky->indexes.items;
    return first < end && indexes[end - 1] - indexes[first] == end - 1 - first;
}

/* Several columns in one pass spare most of the loads and stores of the work vector. Each is scaled
 * by its own first entry. */
static void subtract_four(double *restrict from, const double *const columns[4], size_t count)
{
    const double *restrict a = columns[0];
    const double *restrict b = columns[1];
    const double *restrict c = columns[2];
    const double *restrict d = columns[3];
    for (size_t i = 0; i < count; i++) {
        from[i] -= (a[0] * a[i] + b[0] * b[i]) + (c[0] * c[i] + d[0] * d[i]);
    }
}

/* Takes `scale` times the entries from `first` to before `end` off the work vector. */
static void subtract(struct cholesky *cholesky, uint32_t first, uint32_t end, double scale)
{
    const uint32_t *indexes = cholesky->indexes.items;
    if (is_dense(cholesky, first, end)) {
        subtract_dense(cholesky->work + indexes[first], cholesky->values + first, end - first,
                       scale);
        return;
    }
    for (uint32_t i = first; i < end; i++) {
        cholesky->work[indexes[i]] -= scale * cholesky->values[i];
    }
}

/* Lists `column` under the column that its entry at `place` updates. */
static void wait_at(struct cholesky *cholesky, uint32_t column, uint32_t place)
{
    if (place < cholesky->starts[column + 1]) {
        const uint32_t target = cholesky->indexes.items[place];
        cholesky->cursors[column] = place;
        cholesky->next_waiting[column] = cholesky->waiting[target];
        cholesky->waiting[target] = column;
    }
}

static void subtract_earlier(struct cholesky *cholesky, uint32_t column)
{
    const size_t full_count = cholesky->program->unknown_count - column;
    const double *full[4];
    size_t held = 0;
    for (uint32_t earlier = cholesky->waiting[column]; earlier != NO_COLUMN;) {
        const uint32_t next = cholesky->next_waiting[earlier];
        const uint32_t place = cholesky->cursors[earlier];
        const uint32_t end = cholesky->starts[earlier + 1];
        if (end - place == full_count) {
            full[held++] = cholesky->values + place;
        } else {
            subtract(cholesky, place, end, cholesky->values[place]);
        }
        if (held == COUNT_OF(full)) {
            subtract_four(cholesky->work + column, full, full_count);
            held = 0;
        }
        wait_at(cholesky, earlier, place + 1);
        earlier = next;
    }
    for (size_t i = 0; i < held; i++) {
        subtract_dense(cholesky->work + column, full[i], full_count, full[i][0]);
    }
}

static void factor_column(struct cholesky *cholesky, uint32_t column)
{
    const uint32_t *indexes = cholesky->indexes.items;
    const uint32_t first = cholesky->starts[column];
    const uint32_t end = cholesky->starts[column + 1];
    double *values = cholesky->values;
    for (uint32_t i = first; i < end; i++) {
        cholesky->work[indexes[i]] = values[i];
    }
    subtract_earlier(cholesky, column);
    /* A pivot lost to rounding becomes huge, which holds its unknown still for this step. */
    const double pivot = cholesky->work[column] + 1e-14 * values[first];
    const double root = pivot > 1e-15 * values[first] ? sqrt(pivot) : 1e100;
    for (uint32_t i = first + 1; i < end; i++) {
        values[i] = cholesky->work[indexes[i]] / root;
    }
    values[first] = root;
    wait_at(cholesky, column, first + 1);
}

void weft_cholesky_factor(struct cholesky *cholesky, const double *scales)
{
    const size_t count = cholesky->program->unknown_count;
    assemble(cholesky, scales);
    for (uint32_t column = 0; column < count; column++) {
        cholesky->waiting[column] = NO_COLUMN;
    }
    for (uint32_t column = 0; column < count; column++) {
        factor_column(cholesky, column);
    }
}

void weft_cholesky_solve(struct cholesky *cholesky, double *vector)
{
    const size_t count = cholesky->program->unknown_count;
    const uint32_t *starts = cholesky->starts;
    double *work = cholesky->work;
    for (size_t i = 0; i < count; i++) {
        work[cholesky->ranks[i]] = vector[i];
    }
    for (size_t column = 0; column < count; column++) {
        work[column] /= cholesky->values[starts[column]];
        subtract(cholesky, starts[column] + 1, starts[column + 1], work[column]);
    }
    for (size_t column = count; column-- > 0;) {
        double sum = work[column];
        for (uint32_t i = starts[column] + 1; i < starts[column + 1]; i++) {
            sum -= cholesky->values[i] * work[cholesky->indexes.items[i]];
        }
        work[column] = sum / cholesky->values[starts[column]];
    }
    for (size_t i = 0; i < count; i++) {
        vector[i] = work[cholesky->ranks[i]];
    }
}
