/* A track gives back what it was given, wherever its pages are. */
#include <stdlib.h>

#include "history/track.h"
#include "support/kernel_trace.h"

enum {
    COUNT = 5 * PAGE_INTERVALS + 2 * CHECKPOINT_STRIDE,
    DRAFTED = 7, /* the state of a draft, and what it is settled to */
    SETTLED = 2,
};

static int64_t begin_of(size_t index)
{
    return (int64_t)(index * index) - 1000;
}

static bool is_draft(size_t index)
{
    return index == 3 || index == 2 * PAGE_INTERVALS || index == COUNT - 1;
}

static struct label label_of(size_t index)
{
    return (struct label){is_draft(index) ? SETTLED : 1 + index % 5, (uint32_t)index,
                          (uint32_t)index << 20};
}

static void settle(void *context, struct label *label)
{
    (void)context;
    label->state = SETTLED;
    label->name -= FIRST_DRAFT_NAME;
}

static void check_track(size_t memory_bytes)
{
    struct track track = {.spill = weft_spill_create(memory_bytes)};
    for (size_t i = 0; i < COUNT; i++) {
        struct label label = label_of(i);
        if (is_draft(i)) {
            label = (struct label){DRAFTED, label.name + FIRST_DRAFT_NAME, label.other};
        }
        weft_track_add(&track, begin_of(i), begin_of(i + 1), label);
    }
    weft_track_settle(&track, settle, NULL);

    uint64_t totals_ns[TRACK_STATES] = {0};
    struct track_reader stepper;
    weft_track_open(&track, &stepper);
    for (size_t i = 0; i < COUNT; i++) {
        struct track_reader seeker;
        weft_track_open(&track, &seeker);
        weft_track_seek(&seeker, begin_of(i + 1));
        assert_int_equal(seeker.place.index, i);
        assert_int_equal(seeker.place.time_ns, begin_of(i));
        assert_memory_equal(seeker.place.totals_ns, totals_ns, sizeof totals_ns);
        const struct label expected = label_of(i);
        const struct label label = weft_track_step(&stepper);
        assert_memory_equal(&label, &expected, sizeof label);
        totals_ns[label.state] += (uint64_t)(begin_of(i + 1) - begin_of(i));
    }
    assert_true(weft_track_is_at_end(&stepper));
    assert_memory_equal(track.end.totals_ns, totals_ns, sizeof totals_ns);
    assert_int_equal(weft_spill_check(track.spill, NULL), WEFT_OK);
    weft_track_release(&track);
    weft_spill_destroy(track.spill);
}

static void pages_may_be_in_memory_or_in_a_file(void **state)
{
    (void)state;
    check_track(SIZE_MAX);
    check_track(12000);
    check_track(0);
}

static void an_interval_may_span_all_time(void **state)
{
    (void)state;
    struct track track = {0};
    weft_track_add(&track, INT64_MIN + 1, INT64_MAX - 9, (struct label){1, 2, 3});
    weft_track_add(&track, INT64_MAX - 5, INT64_MAX, (struct label){4, 5, 6});
    struct weft_window span;
    struct label label;
    assert_true(weft_track_find(&track, 0, &span, &label));
    assert_int_equal(span.end_ns, INT64_MAX - 9);
    assert_true(weft_track_find(&track, INT64_MAX - 9, &span, &label));
    assert_int_equal(span.begin_ns, INT64_MAX - 5);
    assert_int_equal(label.other, 6);
    assert_false(weft_track_find(&track, INT64_MAX, &span, &label));
    weft_track_release(&track);
}

static void pages_stay_in_memory_without_a_temporary_folder(void **state)
{
    (void)state;
    assert_int_equal(setenv("TMPDIR", "/dev/null/none", 1), 0);
    check_track(0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_may_be_in_memory_or_in_a_file),
        cmocka_unit_test(an_interval_may_span_all_time),
        cmocka_unit_test(pages_stay_in_memory_without_a_temporary_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
