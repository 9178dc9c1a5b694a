/* LTTV's text test cases: the number of hosts, then "SENDER RECEIVER SEND_S RECEIVE_S" a line. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/utf8.h"
#include "sync/evidence/evidence.h"
#include "sync/evidence/lines.h"
#include "sync/limits.h"

struct test_case {
    struct gathering *gathering;
    int64_t host_count; /* 0 until it is read */
    int64_t message_count;
};

static const char *skip_comments(const char *text)
{
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n")) {
        text += strcspn(text, "\r\n");
    }
    return text;
}

/* A lone number, and then nothing or a line that starts with another. */
static bool recognise(const char *path, const char *head, size_t length)
{
    (void)path;
    const char *count = skip_comments(weft_skip_mark(head));
    const char *after = count + strspn(count, "0123456789");
    const char *next = skip_comments(after);
    return strlen(head) == length && after > count &&
           strchr("\r\n#", after[strspn(after, " \t")]) && strchr("0123456789", *next);
}

static enum weft_status find_host(const struct test_case *test, int64_t number, uint32_t *host,
                                  struct weft_error **error)
{
    char name[sizeof "-9223372036854775808"];
    const int length = snprintf(name, sizeof name, "%" PRId64, number);
    return weft_gathering_name(test->gathering, name, (size_t)length, host, error);
}

static enum weft_status take_count(struct test_case *test, const struct text_line *line,
                                   const char *word, struct weft_error **error)
{
    if (!weft_parse_decimal(word, 0, &test->host_count) || test->host_count < 1 ||
        test->host_count > LIMIT_CASE_HOSTS) {
        return weft_fail_line(error, line, "the number of hosts must be from 1 to %d",
                              LIMIT_CASE_HOSTS);
    }
    return WEFT_OK;
}

static enum weft_status take_line(void *context, const struct text_line *line,
                                  struct weft_error **error)
{
    struct test_case *test = context;
    char *words[4] = {line->text};
    const size_t count = weft_split_words(line->text, words, COUNT_OF(words));
    if (test->host_count == 0) {
        return take_count(test, line, words[0], error);
    }
    struct weft_message message = {.send_cpu = -1, .receive_cpu = -1};
    if (count != COUNT_OF(words) || !weft_parse_decimal(words[2], 9, &message.send_ns) ||
        !weft_parse_decimal(words[3], 9, &message.receive_ns)) {
        return weft_fail_line(error, line,
                              "expected a sender, a receiver, and two times in seconds with at "
                              "most nine decimals");
    }
    uint32_t *const hosts[] = {&message.sender, &message.receiver};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        int64_t number = 0;
        if (!weft_parse_decimal(words[i], 0, &number) || number < 0 || number >= test->host_count) {
            return weft_fail_line(error, line, "host \"%.40s\" is not from 0 to %" PRId64, words[i],
                                  test->host_count - 1);
        }
        TRY(find_host(test, number, hosts[i], error));
    }
    test->message_count++;
    return weft_spool_add(&test->gathering->listed, &message, 1, error);
}

static enum weft_status read_case(struct gathering *gathering, const struct input_file *file,
                                  struct weft_error **error)
{
    struct test_case test = {.gathering = gathering};
    TRY(weft_visit_lines(file->path, take_line, &test, error));
    if (test.host_count > 2 * test.message_count + LIMIT_CASE_SPARE_HOSTS) {
        return weft_fail_in(error, WEFT_ERROR_LIMIT, file->path,
                            "it declares %" PRId64 " hosts; the limit is %d more than its messages "
                            "could name",
                            test.host_count, LIMIT_CASE_SPARE_HOSTS);
    }
    for (int64_t i = 0; i < test.host_count; i++) {
        uint32_t host = 0;
        TRY(find_host(&test, i, &host, error));
    }
    return WEFT_OK;
}

const struct evidence_module weft_lttv_evidence = {
    .name = "lttv",
    .summary = "LTTV's text test cases",
    .recognise = recognise,
    .name_hosts = read_case,
};
