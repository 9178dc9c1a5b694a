#include <string.h>
#include <time.h>

#include "table/rows.h"

static void destroy_table(void *table)
{
    weft_table_destroy(table);
}

static struct weft_table *table_of(struct fixture *fixture, const struct weft_column *columns,
                                   size_t column_count, const struct weft_cell *cells,
                                   size_t cell_count)
{
    struct weft_table *table = NULL;
    assert_ok(fixture, weft_table_create(columns, column_count, &table, &fixture->error));
    fixture_defer(fixture, destroy_table, table);
    for (size_t i = 0; i < cell_count; i += column_count) {
        assert_ok(fixture, weft_table_add_row(table, &cells[i], &fixture->error));
    }
    return table;
}

static struct weft_table *threads(struct fixture *fixture)
{
    static const struct weft_column columns[] = {{"host", WEFT_UNIT_LABEL, 0},
                                                 {"cpu_ns", WEFT_UNIT_DURATION, 0}};
    const struct weft_cell cells[] = {
        TEXT("node10"), NUMBER(1500), TEXT("node9"), NOTHING,
        TEXT("node2"),  NUMBER(7),    TEXT("node1"), NUMBER(1500),
    };
    return table_of(fixture, columns, COUNT_OF(columns), cells, COUNT_OF(cells));
}

static const char *one_cell(struct fixture *fixture, struct weft_cell cell,
                            enum weft_table_format format)
{
    static const struct weft_column column = {"v", WEFT_UNIT_LABEL, 0};
    const struct weft_table *table = table_of(fixture, &column, 1, &cell, 1);
    return strchr(rows_of_table(fixture, table, format, 0), '\n') + 1;
}

static void people_see_aligned_units_and_what_was_left_out(void **state)
{
    struct fixture *fixture = *state;
    struct weft_table *table = threads(fixture);
    assert_ok(fixture, weft_table_add_footnote(table, "A note.", &fixture->error));

    assert_string_equal(rows_of_table(fixture, table, WEFT_TABLE_ALIGNED, 3), "host         cpu\n"
                                                                              "node10  1.500 us\n"
                                                                              "node9          -\n"
                                                                              "node2       7 ns\n"
                                                                              "... and 1 more row\n"
                                                                              "A note.\n");
}

static void scripts_get_integers_nulls_and_each_warning_once(void **state)
{
    struct fixture *fixture = *state;
    struct weft_table *table = threads(fixture);
    assert_ok(fixture, weft_table_warn(table, &fixture->error, "lost %d", 3));
    assert_ok(fixture, weft_table_warn(table, &fixture->error, "lost 3"));

    assert_string_equal(rows_of_table(fixture, table, WEFT_TABLE_JSON, 2),
                        "{\"rows\": [\n"
                        "{\"host\":\"node10\",\"cpu_ns\":1500},\n"
                        "{\"host\":\"node9\",\"cpu_ns\":null}\n"
                        "], \"warnings\": [\"lost 3\"]}\n");
    assert_string_equal(rows_of_table(fixture, table, WEFT_TABLE_CSV, 2),
                        "host,cpu_ns\nnode10,1500\nnode9,\n");
}

static void columns_can_be_for_people_or_for_scripts(void **state)
{
    struct fixture *fixture = *state;
    static const struct weft_column columns[] = {
        {"id", WEFT_UNIT_LABEL, WEFT_COLUMN_FOR_SCRIPTS},
        {"n", WEFT_UNIT_COUNT, WEFT_COLUMN_FOR_PEOPLE | WEFT_COLUMN_BAR}};
    const struct weft_table *table =
        table_of(fixture, columns, 2,
                 CELLS(NUMBER(1), NUMBER(3000), NUMBER(2), NUMBER(1), NUMBER(3), NUMBER(0)), 6);

    assert_string_equal(rows_of_table(fixture, table, WEFT_TABLE_CSV, 0), "id\n1\n2\n3\n");
    assert_string_equal(rows_of_table(fixture, table, WEFT_TABLE_ALIGNED, 0),
                        "    n\n3,000  ##############################\n    1  #\n    0\n");
}

static void extreme_integers_are_exact(void **state)
{
    struct fixture *fixture = *state;
    assert_string_equal(one_cell(fixture, NUMBER(INT64_MIN), WEFT_TABLE_CSV),
                        "-9223372036854775808\n");
    assert_non_null(strstr(one_cell(fixture, weft_cell_unsigned(UINT64_MAX), WEFT_TABLE_JSON),
                           ":18446744073709551615}"));
}

static void text_stays_text_in_every_format(void **state)
{
    struct fixture *fixture = *state;
    static const struct {
        enum weft_table_format format;
        const char *text;
        const char *written;
    } cases[] = {
        {WEFT_TABLE_CSV, "=1+1", "'=1+1\n"},
        {WEFT_TABLE_CSV, " @sum", "\"' @sum\"\n"},
        {WEFT_TABLE_CSV, "a,\"b\"\n", "\"a,\"\"b\"\"\n\"\n"},
        {WEFT_TABLE_CSV, "a;=b", "\"a;=b\"\n"},
        {WEFT_TABLE_CSV, "", "\"\"\n"},
        {WEFT_TABLE_ALIGNED, "\033[2J\n", "\\x1b[2J\\x0a\n"},
        {WEFT_TABLE_ALIGNED, "\xc2\x9b\xc3\xa9\xff", "\\xc2\\x9b\xc3\xa9\\xff\n"},
        {WEFT_TABLE_JSON, "\"\033\xed\xa0", "{\"v\":\"\\\"\\u001b\xef\xbf\xbd\xef\xbf\xbd\"}\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *written = one_cell(fixture, TEXT(cases[i].text), cases[i].format);
        assert_memory_equal(written, cases[i].written, strlen(cases[i].written));
    }
}

static void sorting_is_stable_with_nulls_last(void **state)
{
    struct fixture *fixture = *state;
    static const char *const cases[][2] = {
        {"cpu_ns", "node10,1500\nnode1,1500\nnode2,7\nnode9,\n"},
        {"CPU:asc", "node2,7\nnode10,1500\nnode1,1500\nnode9,\n"},
        {"cpu, host", "node1,1500\nnode10,1500\nnode2,7\nnode9,\n"},
        {"host:desc", "node10,1500\nnode9,\nnode2,7\nnode1,1500\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct weft_table *table = threads(fixture);
        assert_ok(fixture, weft_table_sort(table, cases[i][0], &fixture->error));
        assert_string_equal(strchr(rows_of_table(fixture, table, WEFT_TABLE_CSV, 0), '\n') + 1,
                            cases[i][1]);
    }
    assert_fails(fixture, weft_table_sort(threads(fixture), "tid", &fixture->error),
                 WEFT_ERROR_USAGE, "the columns are host, cpu_ns");
}

static void quantities_have_four_digits_in_a_fitting_unit(void **state)
{
    (void)state;
    static const struct {
        int64_t value;
        enum weft_unit unit;
        const char *text;
    } cases[] = {
        {999, WEFT_UNIT_DURATION, "999 ns"},
        {999999, WEFT_UNIT_DURATION, "1.000 ms"},
        {-236700000, WEFT_UNIT_DURATION, "-236.7 ms"},
        {INT64_C(7200000000000), WEFT_UNIT_DURATION, "7200 s"},
        {INT64_MIN, WEFT_UNIT_COUNT, "-9,223,372,036,854,775,808"},
        {1000005, WEFT_UNIT_COUNT, "1,000,005"},
        {1536, WEFT_UNIT_BYTES, "1.500 KiB"},
        {123456, WEFT_UNIT_SHARE, "12.3%"},
        {-1500000000, WEFT_UNIT_INSTANT, "-1.500000000"},
        {11929090550, WEFT_UNIT_DATE, "11.929090550"},
        {-1, WEFT_UNIT_DATE, "1969-12-31T23:59:59.999999999"},
        {INT64_C(1700000000000000001), WEFT_UNIT_DATE, "2023-11-14T22:13:20.000000001"},
    };
    assert_int_equal(setenv("TZ", "UTC", 1), 0);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[WEFT_QUANTITY_BYTES];
        assert_string_equal(weft_quantity_format(cases[i].value, cases[i].unit, text),
                            cases[i].text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(people_see_aligned_units_and_what_was_left_out),
        FIXTURE_TEST(scripts_get_integers_nulls_and_each_warning_once),
        FIXTURE_TEST(columns_can_be_for_people_or_for_scripts),
        FIXTURE_TEST(extreme_integers_are_exact),
        FIXTURE_TEST(text_stays_text_in_every_format),
        FIXTURE_TEST(sorting_is_stable_with_nulls_last),
        cmocka_unit_test(quantities_have_four_digits_in_a_fitting_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
