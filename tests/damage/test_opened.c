/* Files that change at moments which only a caller of the library can choose. */
#include <string.h>
#include <weft/analysis.h>

#include "format/formats.h"
#include "format/search.h"
#include "support/kernel_trace.h"
#include "trace/set.h"

#define STREAM "trace/channel0_0"

enum {
    PACKETS = 10,
    SWITCH_GAP_NS = 100,
};

/* Two threads take turns on CPU 0, with a packet for each turn. CPU 1 only spans the time. */
static const char *write_turns(struct fixture *fixture)
{
    struct kernel_trace *trace =
        kernel_create(fixture, "trace", &(struct kernel_options){.events_per_packet = 1});
    for (int turn = 0; turn < PACKETS; turn++) {
        kernel_emit(trace, 0, (int64_t)(turn + 1) * SWITCH_GAP_NS, "sched_switch",
                    "prev_tid=%d next_tid=%d", 7 + turn % 2, 8 - turn % 2);
    }
    kernel_emit(trace, 1, (int64_t)PACKETS * SWITCH_GAP_NS, "sched_waking", "tid=9");
    return kernel_finish(trace);
}

static void keep_warning(void *context, const char *warning)
{
    weft_buffer_printf(context, "%s\n", warning);
}

static void assert_warned(struct fixture *fixture, const struct weft_traces *traces,
                          const char *words)
{
    struct buffer warnings = {0};
    assert_ok(fixture,
              weft_traces_visit_warnings(traces, keep_warning, &warnings, &fixture->error));
    assert_true(warnings.bytes && strstr(warnings.bytes, words));
    weft_buffer_release(&warnings);
}

static void a_packet_that_is_being_written_is_not_damage(void **state)
{
    struct fixture *fixture = *state;
    const char *folder = write_turns(fixture);
    size_t length = 0;
    const char *whole = fixture_read(fixture, STREAM, &length);
    fixture_truncate(fixture, STREAM, length - 20);
    found_list found = {0};
    assert_ok(fixture,
              weft_search(&folder, 1, &(struct weft_traces_options){0}, &found, &fixture->error));
    fixture_write(fixture, STREAM, whole, length - 10);

    struct weft_traces *traces = NULL;
    assert_ok(fixture,
              weft_traces_assemble(found.items, found.count, NULL, &traces, &fixture->error));
    VECTOR_RELEASE(&found);
    uint64_t counts[2] = {0};
    assert_ok(fixture, weft_count(traces, NULL, counts, &fixture->error));
    assert_int_equal(counts[0], PACKETS - 1);
    assert_warned(fixture, traces, "the file grew");
    weft_traces_close(traces);
}

static int64_t first_cell(const struct weft_table *table, const char *name)
{
    size_t column = 0;
    while (strcmp(weft_table_column(table, column)->name, name) != 0) {
        column++;
    }
    return weft_table_cell(table, 0, column).integer;
}

static void the_time_that_a_shrunken_file_held_is_unknown(void **state)
{
    struct fixture *fixture = *state;
    write_turns(fixture);
    const struct weft_traces_options options = {sizeof options, .flags = WEFT_TRACES_SALVAGE};
    const struct weft_traces *traces = fixture_open(fixture, "trace", &options);
    size_t length = 0;
    fixture_read(fixture, STREAM, &length);
    fixture_truncate(fixture, STREAM, length / PACKETS * 4);

    struct weft_registry *registry = NULL;
    struct weft_result *result = NULL;
    struct weft_table *table = NULL;
    assert_ok(fixture, weft_registry_create(&registry, &fixture->error));
    assert_ok(fixture, weft_result_create(&result, &fixture->error));
    const struct weft_question question = {.analysis = weft_registry_find(registry, "cpus")};
    assert_ok(fixture,
              weft_analysis_collect(traces, &question, 1, NULL, NULL, result, &fixture->error));
    assert_ok(fixture, weft_analysis_present(&question, result, &table, &fixture->error));
    assert_int_equal(first_cell(table, "busy_ns"), 3 * SWITCH_GAP_NS);
    assert_int_equal(first_cell(table, "unknown_ns"), 6 * SWITCH_GAP_NS);
    weft_table_destroy(table);
    weft_result_destroy(result);
    weft_registry_destroy(registry);

    const struct weft_trace *trace = weft_traces_trace(traces, 0);
    assert_int_equal(weft_trace_loss_count(trace), 1);
    assert_int_equal(weft_trace_loss(trace, 0).count, length / PACKETS * 6);
    assert_warned(fixture, traces, "the file shrank");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_packet_that_is_being_written_is_not_damage),
        FIXTURE_TEST(the_time_that_a_shrunken_file_held_is_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
