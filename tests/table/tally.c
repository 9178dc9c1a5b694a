#include <string.h>

#include "table/rows.h"

static const struct weft_tally_column columns[] = {
    {"host", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"tid", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"sum", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    {"least", WEFT_UNIT_COUNT, WEFT_AGGREGATE_LEAST},
    {"greatest", WEFT_UNIT_COUNT, WEFT_AGGREGATE_GREATEST},
    {"name", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"spread", WEFT_UNIT_COUNT, WEFT_AGGREGATE_HISTOGRAM},
};

static void destroy_tally(void *tally)
{
    weft_tally_destroy(tally);
}

static struct weft_tally *empty_tally(struct fixture *fixture, size_t keep)
{
    struct weft_tally *tally = NULL;
    assert_ok(fixture,
              weft_tally_create(columns, COUNT_OF(columns), keep, &tally, &fixture->error));
    fixture_defer(fixture, destroy_tally, tally);
    return tally;
}

/* The value is also the time of the name. */
static void add(struct fixture *fixture, struct weft_tally *tally, const char *host, int64_t tid,
                int64_t value, const char *name)
{
    const struct weft_cell cells[] = {TEXT(host),    NUMBER(tid),   NUMBER(value),
                                      NUMBER(value), NUMBER(value), {WEFT_CELL_TEXT, value, name},
                                      NUMBER(1)};
    assert_ok(fixture, weft_tally_add(tally, cells, NULL, &fixture->error));
}

static struct weft_tally *filled_tally(struct fixture *fixture)
{
    struct weft_tally *tally = empty_tally(fixture, 0);
    add(fixture, tally, "b", 1, 5, "late");
    add(fixture, tally, NULL, 1, 9, "lost");
    add(fixture, tally, "b", 1, -2, "early");
    add(fixture, tally, "a", 2, 3, "two");
    add(fixture, tally, "a", 1, 4, "one");
    return tally;
}

static void figures_gather_under_their_keys_in_order(void **state)
{
    struct fixture *fixture = *state;
    struct weft_tally *tally = filled_tally(fixture);
    const struct weft_cell nulls[COUNT_OF(columns)] = {TEXT("c")};
    assert_ok(fixture, weft_tally_add(tally, nulls, NULL, &fixture->error));

    assert_string_equal(rows_of_tally(fixture, tally), "a,1,4,4,4,one,1\n"
                                                       "a,2,3,3,3,two,1\n"
                                                       "b,1,3,-2,5,late,2\n"
                                                       "c,,,,,,0\n"
                                                       ",1,9,9,9,lost,1\n");
}

static bool has_host(void *context, const struct weft_cell *keys)
{
    (void)context;
    return keys[0].kind == WEFT_CELL_TEXT;
}

static void selection_sums_over_the_keys_left_out(void **state)
{
    struct fixture *fixture = *state;
    struct weft_tally *selected = NULL;
    const char *const names[] = {"tid", "spread", "sum", "cpu"};
    assert_ok(fixture, weft_tally_select(filled_tally(fixture), names, 3, has_host, NULL, &selected,
                                         &fixture->error));
    fixture_defer(fixture, destroy_tally, selected);

    assert_string_equal(rows_of_tally(fixture, selected), "1,3,7\n2,1,3\n");
    assert_fails(fixture,
                 weft_tally_select(selected, names, 4, NULL, NULL, &selected, &fixture->error),
                 WEFT_ERROR_USAGE, "no column 'cpu'");
}

static void any_grouping_of_the_same_additions_gives_the_same_rows(void **state)
{
    struct fixture *fixture = *state;
    for (size_t keep = 0; keep <= 3; keep += 3) {
        struct weft_tally *whole = empty_tally(fixture, keep);
        struct weft_tally *halves[] = {empty_tally(fixture, keep), empty_tally(fixture, keep)};
        unsigned seed = 1;
        for (int i = 0; i < 4000; i++) {
            const int tid = rand_r(&seed) % 700;
            add(fixture, whole, "a", tid, i % 5, i % 3 == 0 ? "x" : "y");
            add(fixture, halves[i % 2], "a", tid, i % 5, i % 3 == 0 ? "x" : "y");
        }
        assert_ok(fixture, weft_tally_merge(halves[1], halves[0], &fixture->error));
        assert_string_equal(rows_of_tally(fixture, halves[1]), rows_of_tally(fixture, whole));
    }
}

static void only_the_greatest_keys_are_kept(void **state)
{
    struct fixture *fixture = *state;
    struct weft_tally *tally = empty_tally(fixture, 2);
    for (int i = 0; i < 2000; i++) {
        add(fixture, tally, "a", i * 7 % 1000, 1, "x");
    }
    assert_string_equal(rows_of_tally(fixture, tally), "a,999,2,1,1,x,2\na,998,2,1,1,x,2\n");
}

static void sum_past_64_bits_is_refused_and_can_come_back(void **state)
{
    struct fixture *fixture = *state;
    struct weft_tally *tally = empty_tally(fixture, 0);
    struct weft_table *table = NULL;
    for (int i = 0; i < 3; i++) {
        add(fixture, tally, "a", 1, INT64_MAX, "x");
    }
    assert_fails(fixture, weft_tally_to_table(tally, &table, &fixture->error), WEFT_ERROR_LIMIT,
                 "more than 64 bits");

    add(fixture, tally, "a", 1, -INT64_MAX, "x");
    assert_non_null(strstr(rows_of_tally(fixture, tally), "a,1,18446744073709551614,"));
}

static void misuse_is_named(void **state)
{
    struct fixture *fixture = *state;
    struct weft_tally *tally = empty_tally(fixture, 0);
    const struct weft_tally_column key_last[] = {columns[2], columns[0]};
    const struct weft_cell text_to_sum[COUNT_OF(columns)] = {[2] = TEXT("x")};
    const struct weft_cell negative[COUNT_OF(columns)] = {[6] = NUMBER(-1)};

    assert_fails(fixture, weft_tally_create(key_last, 2, 0, &tally, &fixture->error),
                 WEFT_ERROR_USAGE, "key 'host' must come before 'sum'");
    assert_fails(fixture, weft_tally_add(tally, text_to_sum, NULL, &fixture->error),
                 WEFT_ERROR_USAGE, "'sum' takes numbers");
    assert_fails(fixture, weft_tally_add(tally, negative, NULL, &fixture->error), WEFT_ERROR_USAGE,
                 "no negative");
    assert_fails(fixture, weft_tally_merge(tally, empty_tally(fixture, 1), &fixture->error),
                 WEFT_ERROR_USAGE, "same columns");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(figures_gather_under_their_keys_in_order),
        FIXTURE_TEST(selection_sums_over_the_keys_left_out),
        FIXTURE_TEST(any_grouping_of_the_same_additions_gives_the_same_rows),
        FIXTURE_TEST(only_the_greatest_keys_are_kept),
        FIXTURE_TEST(sum_past_64_bits_is_refused_and_can_come_back),
        FIXTURE_TEST(misuse_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
