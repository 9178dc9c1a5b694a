/* The order of warnings, and how like ones are said together. */
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "frame.h"

enum {
    FEW_WARNINGS = 4,
    MOST_GROUPS_ON_TERMINAL = 12,
    MOST_GROUPS = 100,
    MOST_NAMED = 3, /* hosts or files in one line */
};

enum gravity {
    GRAVITY_DAMAGE,
    GRAVITY_LOSS,
    GRAVITY_DOUBT,  /* an answer may be wrong, or leaves something out */
    GRAVITY_ADVICE, /* on what else to record */
    GRAVITY_COUNT,
};

/* A stored result holds only the text of a warning, so that is what it is judged by. */
static enum gravity gravity_of(const char *warning)
{
    static const struct {
        const char *words;
        enum gravity gravity;
    } signs[] = {
        {"; skipped ", GRAVITY_DAMAGE},
        {" discarded ", GRAVITY_LOSS},
        {": lost ", GRAVITY_LOSS},
        {" missing", GRAVITY_LOSS},
        {" overflow", GRAVITY_LOSS},

        {"; record ", GRAVITY_ADVICE},
        {" are unknown", GRAVITY_ADVICE},
        {": only some system calls", GRAVITY_ADVICE},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strstr(warning, signs[i].words)) {
            return signs[i].gravity;
        }
    }
    return GRAVITY_DOUBT;
}

const char *weft_cli_next_warning(const struct weft_result *findings, size_t *place)
{
    const size_t count = weft_result_warning_count(findings);
    while (*place < count * GRAVITY_COUNT) {
        const char *warning = weft_result_warning(findings, *place % count);
        if (gravity_of(warning) == (*place)++ / count) {
            return warning;
        }
    }
    return NULL;
}

/* What follows the host or file that a warning begins with, from the colon on; or all of it. */
static const char *predicate_of(const char *warning)
{
    const char *colon = strstr(warning, ": ");
    return colon ? colon : warning;
}

static bool differ_only_in_numbers(const char *a, const char *b)
{
    static const char digits[] = "0123456789";
    while (*a && *b) {
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            a += strspn(a, digits);
            b += strspn(b, digits);
        } else if (*a++ != *b++) {
            return false;
        }
    }
    return *a == *b;
}

struct group {
    const char *warnings[MOST_NAMED]; /* its first */
    size_t count;
    bool says_the_same; /* of each host or file */
};

/* Each place of damage is told. */
static bool join(struct group *group, const char *warning, bool ignores_numbers)
{
    const char *ours = predicate_of(group->warnings[0]);
    const bool is_same = strcmp(ours, predicate_of(warning)) == 0;
    if (!is_same && (!ignores_numbers || !differ_only_in_numbers(ours, predicate_of(warning)) ||
                     gravity_of(warning) == GRAVITY_DAMAGE)) {
        return false;
    }
    if (group->count < MOST_NAMED) {
        group->warnings[group->count] = warning;
    }
    group->count++;
    group->says_the_same &= is_same;
    return true;
}

static int subject_length(const char *warning)
{
    return (int)(predicate_of(warning) - warning);
}

static void say_group(const struct group *group)
{
    const char *const *each = group->warnings;
    if (group->count == 1) {
        weft_cli_say("warning: %s", each[0]);
    } else if (!group->says_the_same) {
        weft_cli_say("warning: %s (and %zu more like it)", each[0], group->count - 1);
    } else if (group->count == 2) {
        weft_cli_say("warning: %.*s and %s", subject_length(each[0]), each[0], each[1]);
    } else if (group->count == MOST_NAMED) {
        weft_cli_say("warning: %.*s, %.*s and %s", subject_length(each[0]), each[0],
                     subject_length(each[1]), each[1], each[2]);
    } else {
        weft_cli_say("warning: %.*s and %zu more%s", subject_length(each[0]), each[0],
                     group->count - 1, predicate_of(each[0]));
    }
}

/* A flood would push the answer out of sight. */
static void say_in_groups(const struct job *job, size_t most_groups)
{
    struct group groups[MOST_GROUPS];
    size_t count = 0;
    size_t left_out = 0;
    size_t place = 0;
    for (const char *warning; (warning = weft_cli_next_warning(job->findings, &place));) {
        bool is_new = true;
        for (size_t i = 0; is_new && i < count; i++) {
            is_new = !join(&groups[i], warning, job->groups_warnings);
        }
        if (is_new && count < most_groups) {
            groups[count++] = (struct group){{warning}, 1, true};
        } else {
            left_out += is_new;
        }
    }
    for (size_t i = 0; i < count; i++) {
        say_group(&groups[i]);
    }
    if (left_out > 0) {
        weft_cli_say("and %zu more; add %s to keep every warning", left_out,
                     job->groups_warnings ? "--format json" : "2>FILE");
    }
}

void weft_cli_say_warnings(const struct job *job)
{
    const size_t count = job->findings ? weft_result_warning_count(job->findings) : 0;
    const bool is_flood = count > FEW_WARNINGS && isatty(STDERR_FILENO);
    if (count > 0 && (is_flood || job->groups_warnings)) {
        say_in_groups(job, is_flood ? MOST_GROUPS_ON_TERMINAL : MOST_GROUPS);
        return;
    }
    size_t place = 0;
    for (size_t i = 0; i < count; i++) {
        weft_cli_say("warning: %s", weft_cli_next_warning(job->findings, &place));
    }
}
