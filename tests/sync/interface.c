/* What weft/sync.h offers beyond the command. */
#include <string.h>
#include <weft/sync.h>

#include "support/fixture.h"

/* b reads 1000 more than a, and a message takes 100. */
static const char list[] = "sender,receiver,send_ns,receive_ns\n"
                           "a,b,0,1100\nb,a,1000,100\n"
                           "a,b,1000000000,1000001100\nb,a,1000001000,1000000100\n"
                           "b,b,2000,2005\n";

static void destroy(void *sync)
{
    weft_sync_destroy(sync);
}

static struct weft_sync *run(struct fixture *fixture, uint32_t flags)
{
    const char *const evidence[] = {fixture_write_text(fixture, "messages", list), NULL};
    const struct weft_sync_options options = {
        .size = sizeof options, .flags = flags, .evidence = evidence};
    struct weft_sync *sync = NULL;
    assert_ok(fixture, weft_sync_run(NULL, &options, &sync, &fixture->error));
    fixture_defer(fixture, destroy, sync);
    return sync;
}

struct delays {
    size_t count;
    int64_t items_ns[8];
};

static enum weft_status note_delay(void *context, const struct weft_message *message,
                                   struct weft_error **error)
{
    (void)error;
    struct delays *delays = context;
    delays->items_ns[delays->count++] = message->receive_ns - message->send_ns;
    return WEFT_OK;
}

static void messages_are_on_the_common_clock(void **state)
{
    struct delays delays = {0};
    assert_int_equal(weft_sync_visit_messages(run(*state, 0), note_delay, &delays, NULL), WEFT_OK);
    assert_int_equal(delays.count, 4);
    for (size_t i = 0; i < delays.count; i++) {
        assert_in_range(delays.items_ns[i], 99, 101);
    }
}

static void matching_alone_keeps_the_clocks_and_may_keep_loopback(void **state)
{
    static const int64_t expected_ns[] = {1100, -900, 1100, -900, 5};
    const struct weft_sync *sync = run(*state, WEFT_SYNC_MATCH_ONLY | WEFT_SYNC_LOOPBACK);
    struct delays delays = {0};
    assert_int_equal(weft_sync_visit_messages(sync, note_delay, &delays, NULL), WEFT_OK);
    assert_int_equal(delays.count, COUNT_OF(expected_ns));
    assert_memory_equal(delays.items_ns, expected_ns, sizeof expected_ns);
}

static void check_result(const struct weft_sync *sync)
{
    size_t hosts[2] = {9, 9};
    assert_int_equal(weft_sync_link_count(sync), 1);
    weft_sync_link_hosts(sync, 0, &hosts[0], &hosts[1]);
    assert_string_equal(weft_sync_host_name(sync, hosts[1]), "b");
    assert_int_equal(weft_sync_island_count(sync), 1);
    int64_t min_ns = 0;
    int64_t max_ns = 0;
    weft_sync_host_bounds(sync, hosts[0], 777, &min_ns, &max_ns);
    assert_true(min_ns == 777 && max_ns == 777);
    weft_sync_host_bounds(sync, hosts[1], 400000000, &min_ns, &max_ns);
    assert_in_range(400000000 - min_ns, 100, 105);
    assert_in_range(max_ns - 400000000, 100, 105);
    weft_sync_host_bounds(sync, hosts[1], 2000000000, &min_ns, &max_ns);
    assert_true(min_ns == WEFT_TIME_UNKNOWN && max_ns == WEFT_TIME_UNKNOWN);
}

static void bounds_widen_by_the_tolerance_between_messages(void **state)
{
    int64_t min_ns = 0;
    int64_t max_ns = 0;
    weft_sync_host_bounds(run(*state, 0), 1, 400000000, &min_ns, &max_ns);
    /* 0.4 s at 50 ppm, and the delay. */
    assert_in_range(400000000 - min_ns, 20100, 20110);
    assert_in_range(max_ns - 400000000, 20100, 20110);
}

static void clock_file_keeps_the_bounds_but_not_the_messages(void **state)
{
    struct fixture *fixture = *state;
    struct weft_sync *sync = run(fixture, WEFT_SYNC_STEADY_CLOCKS);
    check_result(sync);
    char *text = NULL;
    assert_ok(fixture, weft_sync_draw_link(sync, 0, &text, &fixture->error));
    assert_memory_equal(text, "<svg ", 5);
    free(text);
    assert_ok(fixture, weft_sync_render(sync, WEFT_SYNC_FORM_JSON, &text, &fixture->error));
    fixture_defer(fixture, free, text);
    assert_ok(fixture,
              weft_sync_load(fixture_write_text(fixture, "clocks", text), &sync, &fixture->error));
    fixture_defer(fixture, destroy, sync);
    check_result(sync);
    assert_fails(fixture, weft_sync_draw_link(sync, 0, &text, &fixture->error),
                 WEFT_ERROR_UNSUPPORTED, "not at hand");
    assert_fails(fixture, weft_sync_write_graphs(sync, fixture->root, &fixture->error),
                 WEFT_ERROR_UNSUPPORTED, "no messages");
}

static void every_stage_lists_its_modules(void **state)
{
    (void)state;
    static const char *const firsts[] = {"network", "tcp", "chull", "global"};
    for (enum weft_sync_stage stage = 0; stage < COUNT_OF(firsts); stage++) {
        const char *name = NULL;
        const char *summary = NULL;
        assert_true(weft_sync_describe_module(stage, 0, &name, &summary));
        assert_string_equal(name, firsts[stage]);
        assert_false(weft_sync_describe_module(stage, 99, &name, &summary));
    }
}

static void wrong_options_are_refused(void **state)
{
    struct fixture *fixture = *state;
    const size_t size = sizeof(struct weft_sync_options);
    const struct weft_sync_module nameless = {.size = sizeof nameless};
    const struct weft_sync_team team = {.size = sizeof team, .rank = 2, .rank_count = 2};
    const struct {
        struct weft_sync_options options;
        enum weft_status status;
        const char *cause;
    } cases[] = {
        {{size, .max_drift_ppm = 1000000}, WEFT_ERROR_USAGE, "at most 900000 ppm"},
        {{size, .modules = (const struct weft_sync_module *[]){&nameless, NULL}},
         WEFT_ERROR_USAGE,
         "lacks its size, name"},
        {{size, .team = &team}, WEFT_ERROR_USAGE, "lacks this rank"},
        {{size, .evidence = (const char *[]){fixture_write_text(fixture, "x", "x"), NULL}},
         WEFT_ERROR_INVALID,
         "neither a packet capture"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct weft_sync *sync = NULL;
        assert_fails(fixture, weft_sync_run(NULL, &cases[i].options, &sync, &fixture->error),
                     cases[i].status, cases[i].cause);
        assert_null(sync);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(messages_are_on_the_common_clock),
        FIXTURE_TEST(matching_alone_keeps_the_clocks_and_may_keep_loopback),
        FIXTURE_TEST(clock_file_keeps_the_bounds_but_not_the_messages),
        FIXTURE_TEST(bounds_widen_by_the_tolerance_between_messages),
        cmocka_unit_test(every_stage_lists_its_modules),
        FIXTURE_TEST(wrong_options_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
