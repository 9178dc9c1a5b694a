#include "table/rows.h"

enum {
    VALUES = 5000
};

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void percentiles_are_within_their_bound_of_the_sorted_values(void **state)
{
    (void)state;
    static uint64_t values[VALUES];
    struct weft_histogram *histogram = weft_histogram_create();
    unsigned seed = 1;
    uint64_t total = 0;
    for (size_t i = 0; i < VALUES; i++) {
        values[i] = (uint64_t)rand_r(&seed) << 16 >> (i % 47);
        total += values[i];
        assert_true(weft_histogram_add(histogram, values[i]));
    }
    qsort(values, VALUES, sizeof *values, compare_values);

    for (uint32_t per_mille = 1; per_mille <= 1000; per_mille += 9) {
        const uint64_t exact = values[VALUES * per_mille / 1000 - 1];
        assert_in_range(weft_histogram_percentile(histogram, per_mille).integer,
                        exact - exact / 256, exact + exact / 256);
    }
    assert_int_equal(weft_histogram_total(histogram).integer, total);
    assert_int_equal(weft_histogram_mean(histogram).integer, total / VALUES);
    assert_int_equal(weft_histogram_least(histogram).integer, values[0]);
    assert_int_equal(weft_histogram_greatest(histogram).integer, values[VALUES - 1]);
    weft_histogram_destroy(histogram);
}

static void powers_of_two_are_counted_exactly(void **state)
{
    (void)state;
    static const uint64_t values[] = {0, 1, 1023, 1024, 2047, UINT64_MAX, UINT64_MAX};
    struct weft_histogram *histogram = weft_histogram_create();
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        assert_true(weft_histogram_add(histogram, values[i]));
    }

    static const uint64_t counts[66] = {[0] = 1, [1] = 1, [10] = 1, [11] = 2, [64] = 2};
    for (uint32_t bits = 0; bits < COUNT_OF(counts); bits++) {
        assert_int_equal(weft_histogram_count_of_width(histogram, bits), counts[bits]);
    }
    assert_int_equal(weft_histogram_total(histogram).kind, WEFT_CELL_NULL);
    weft_histogram_destroy(histogram);
}

static void no_values_give_unknown_figures(void **state)
{
    (void)state;
    assert_int_equal(weft_histogram_count(NULL), 0);
    assert_int_equal(weft_histogram_mean(NULL).kind, WEFT_CELL_NULL);
    assert_int_equal(weft_histogram_percentile(NULL, 500).kind, WEFT_CELL_NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_within_their_bound_of_the_sorted_values),
        cmocka_unit_test(powers_of_two_are_counted_exactly),
        cmocka_unit_test(no_values_give_unknown_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
