#include <string.h>

#include <weft/result.h>

#include "table/rows.h"

static const struct weft_tally_column columns[] = {
    {"name", WEFT_UNIT_LABEL, WEFT_AGGREGATE_KEY},
    {"sum", WEFT_UNIT_COUNT, WEFT_AGGREGATE_SUM},
    {"last", WEFT_UNIT_LABEL, WEFT_AGGREGATE_LATEST},
    {"spread", WEFT_UNIT_DURATION, WEFT_AGGREGATE_HISTOGRAM},
};

/* Written from the description in result/result.h. Every machine must read and write just this. */
static const char stored[] =
    "{\"weft_partial\":1,\"settings\":{\"command\":\"top\"},\"pieces\":[[\"a\",-5,10]],"
    "\"warnings\":[\"lost\"],\"tallies\":1}\n"
    "{\"name\":\"t\",\"keep\":0,\"columns\":[[\"name\",0,0],[\"sum\",1,1],[\"last\",0,4],"
    "[\"spread\",2,5]],\"rows\":1}\n"
    "[\"\xff\\n\",[1,18446744073709551614],[7,\"sh\"],[3,3,6,3,2]]\n";

static void destroy_result(void *result)
{
    weft_result_destroy(result);
}

static struct weft_result *part(struct fixture *fixture, const char *command, const char *host,
                                int64_t begin_ns, int64_t end_ns)
{
    struct weft_result *result = NULL;
    assert_ok(fixture, weft_result_create(&result, &fixture->error));
    fixture_defer(fixture, destroy_result, result);
    assert_ok(fixture, weft_result_set(result, "command", command, &fixture->error));
    assert_ok(fixture, weft_result_cover(result, (struct weft_piece){host, {begin_ns, end_ns}},
                                         &fixture->error));
    return result;
}

static void assert_stored(struct fixture *fixture, const struct weft_result *result)
{
    char *bytes = NULL;
    size_t length = 0;
    assert_ok(fixture, weft_result_encode(result, &bytes, &length, &fixture->error));
    fixture_defer(fixture, free, bytes);
    assert_string_equal(bytes, stored);
    assert_int_equal(length, strlen(stored));
}

static void stored_form_is_the_documented_one(void **state)
{
    struct fixture *fixture = *state;
    struct weft_result *result = part(fixture, "top", "a", -5, 10);
    struct weft_tally *tally = NULL;
    const struct weft_cell cells[] = {
        TEXT("\xff\n"), weft_cell_unsigned(UINT64_MAX), {WEFT_CELL_TEXT, 7, "sh"}, NUMBER(3)};
    assert_ok(fixture, weft_result_open_tally(result, "t", columns, COUNT_OF(columns), 0, &tally,
                                              &fixture->error));
    for (int i = 0; i < 2; i++) {
        assert_ok(fixture, weft_tally_add(tally, cells, NULL, &fixture->error));
        assert_ok(fixture, weft_result_warn(result, "lost", &fixture->error));
    }
    assert_stored(fixture, result);
}

static void loading_loses_nothing(void **state)
{
    struct fixture *fixture = *state;
    struct weft_result *result = NULL;
    assert_ok(fixture, weft_result_load(fixture_write_text(fixture, "part", stored), &result,
                                        &fixture->error));
    fixture_defer(fixture, destroy_result, result);
    assert_stored(fixture, result);
}

static void file_cut_anywhere_is_refused(void **state)
{
    struct fixture *fixture = *state;
    for (size_t length = 0; length < strlen(stored); length++) {
        struct weft_result *result = NULL;
        assert_fails(fixture, weft_result_decode(stored, length, "part", &result, &fixture->error),
                     WEFT_ERROR_INVALID, "part: ");
    }
}

static void changed_file_is_refused_with_its_line(void **state)
{
    struct fixture *fixture = *state;
    static const char *const cases[][3] = {
        {"[\"a\",-5,10]", "[\"a\",-5,10],[\"a\",9,11]", "line 1: the partial result is damaged"},
        {"[\"sum\",1,1]", "[\"sum\",1,9]", "line 2: the partial result is damaged"},
        {"[7,\"sh\"]", "[7,8]", "line 3: the partial result is damaged"},
        {"6,3,2]", "6,4,2]", "line 3: the partial result is damaged"},
        {"\"rows\":1", "\"rows\":0", "line 3: something follows"},
        {"\"rows\":1", "\"rows\":99999999999", "line 4: the partial result is cut short"},
        {"weft_partial", "rows", "not a partial result"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *place = strstr(stored, cases[i][0]);
        const char *text = weft_arena_printf(&fixture->arena, "%.*s%s%s", (int)(place - stored),
                                             stored, cases[i][1], place + strlen(cases[i][0]));
        struct weft_result *result = NULL;
        assert_fails(fixture,
                     weft_result_decode(text, strlen(text), "part", &result, &fixture->error),
                     WEFT_ERROR_INVALID, cases[i][2]);
    }
}

static void pieces_may_touch_but_not_overlap(void **state)
{
    struct fixture *fixture = *state;
    struct weft_result *merged = part(fixture, "top", "b", 10, 20);
    assert_ok(fixture, weft_result_merge(merged, part(fixture, "top", "b", 0, 10), NULL));
    assert_ok(fixture, weft_result_merge(merged, part(fixture, "top", "a", 0, 20), NULL));

    assert_int_equal(weft_result_piece_count(merged), 3);
    assert_string_equal(weft_result_piece(merged, 0).host, "a");
    assert_int_equal(weft_result_piece(merged, 2).window.begin_ns, 10);
    assert_fails(fixture,
                 weft_result_merge(merged, part(fixture, "top", "b", 19, 30), &fixture->error),
                 WEFT_ERROR_INVALID, "overlaps an earlier part on host 'b'");
}

static void setting_that_only_one_side_has_prevents_a_merge(void **state)
{
    struct fixture *fixture = *state;
    struct weft_result *plain = part(fixture, "top", "a", 0, 1);
    struct weft_result *filtered = part(fixture, "top", "b", 0, 1);
    assert_ok(fixture, weft_result_set(filtered, "filter", "tid == 1", &fixture->error));

    assert_fails(fixture, weft_result_merge(plain, filtered, &fixture->error), WEFT_ERROR_INVALID,
                 "filter: 'tid == 1', not ''");
    assert_fails(fixture, weft_result_merge(filtered, plain, &fixture->error), WEFT_ERROR_INVALID,
                 "filter: '', not 'tid == 1'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(stored_form_is_the_documented_one),
        FIXTURE_TEST(loading_loses_nothing),
        FIXTURE_TEST(file_cut_anywhere_is_refused),
        FIXTURE_TEST(changed_file_is_refused_with_its_line),
        FIXTURE_TEST(pieces_may_touch_but_not_overlap),
        FIXTURE_TEST(setting_that_only_one_side_has_prevents_a_merge),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
