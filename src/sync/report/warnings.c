#include "sync/report/report.h"

enum {
    LISTED_NAMES = 8
};

typedef bool host_test(const struct weft_sync *sync, const struct sync_host *host);

/* Warns once for all the hosts that pass the test, if any does. */
static enum weft_status warn_of_hosts(struct weft_sync *sync, host_test *test, const char *before,
                                      const char *after, struct weft_error **error)
{
    struct buffer names = {0};
    size_t count = 0;
    for (size_t i = 0; i < sync->hosts.count; i++) {
        if (test(sync, &sync->hosts.items[i]) && count++ < LISTED_NAMES) {
            weft_buffer_printf(&names, "%s%s", count > 1 ? ", " : "", sync->hosts.items[i].name);
        }
    }
    if (count > LISTED_NAMES) {
        weft_buffer_printf(&names, " and %zu more", count - LISTED_NAMES);
    }
    enum weft_status status = names.failed ? weft_fail_memory(error) : WEFT_OK;
    if (status == WEFT_OK && count > 0) {
        status = weft_sync_warn(sync, error, "%s%s%s", before, names.bytes, after);
    }
    weft_buffer_release(&names);
    return status;
}

static bool is_alone(const struct weft_sync *sync, const struct sync_host *host)
{
    return sync->islands.count > 1 && host->owner == NO_HOST && host->clock_message_count == 0;
}

static bool has_no_packets(const struct weft_sync *sync, const struct sync_host *host)
{
    return is_alone(sync, host) && host->counters[HOST_IP] + host->counters[HOST_KEYED] == 0;
}

static bool has_unknown_side(const struct weft_sync *sync, const struct sync_host *host)
{
    return sync->hosts.count > 1 && host->is_side_unknown;
}

static bool is_unmatched(const struct weft_sync *sync, const struct sync_host *host)
{
    return is_alone(sync, host) && !has_no_packets(sync, host) && !host->is_side_unknown;
}

static bool is_linked_reference(const struct weft_sync *sync, const struct sync_host *host)
{
    return host->clock_message_count > 0 &&
           &sync->hosts.items[sync->islands.items[host->island].reference] == host;
}

static bool has_raised_tolerance(const struct weft_sync *sync, const struct sync_host *host)
{
    return host->rate_tolerance_ppm >
           weft_rate_tolerance_ppm(sync, (uint32_t)(host - sync->hosts.items),
                                   sync->islands.items[host->island].reference);
}

static enum weft_status warn_of_islands(struct weft_sync *sync, struct weft_error **error)
{
    TRY(warn_of_hosts(sync, has_no_packets, "no packets were recorded on ",
                      ", so times there stay on their own clock (an island): record the kernel "
                      "events net_dev_queue and net_if_receive_skb while the hosts talk (with perf "
                      "or ftrace, the probes weft:packet_out and weft:packet_in), add a "
                      "packet capture, or name a send and a receive event",
                      error));
    TRY(warn_of_hosts(sync, has_unknown_side, "nothing shows which packets were sent by ",
                      ": give the address of each such host, or capture with tcpdump -i any",
                      error));
    TRY(warn_of_hosts(sync, is_unmatched, "no packet of ",
                      " was seen on another host, so times there stay on their own clock (an "
                      "island): record net_dev_queue and net_if_receive_skb on all hosts at the "
                      "same time, with traffic between them that no NAT rewrites",
                      error));
    size_t linked = 0;
    for (size_t i = 0; i < sync->hosts.count; i++) {
        linked += is_linked_reference(sync, &sync->hosts.items[i]);
    }
    return sync->reduction && linked > 1
               ? warn_of_hosts(sync, is_linked_reference, "no usable link joins the islands of ",
                               ", so times do not compare between them: record net_dev_queue and "
                               "net_if_receive_skb while packets go both ways between two of them",
                               error)
               : WEFT_OK;
}

static enum weft_status warn_of_model(struct weft_sync *sync, const struct island *island,
                                      struct weft_error **error)
{
    const char *reference = sync->hosts.items[island->reference].name;
    if (island->model == MODEL_CONTRADICTED) {
        return weft_sync_warn(sync, error,
                              "no clock model fits the messages in the island of %s, so its times "
                              "follow the line that violates them least, and have no bounds",
                              reference);
    }
    if (island->model == MODEL_PIECEWISE) {
        TRY(weft_sync_warn(
            sync, error,
            "the clocks in the island of %s wander, so each is mapped by %u straight "
            "pieces",
            reference, island->segments));
    }
    return island->max_drift_ppm > sync->max_drift_ppm
               ? weft_sync_warn(sync, error,
                                "the limit on drift was raised to %.0f ppm in the island of %s; is "
                                "a clock's frequency stated wrongly?",
                                island->max_drift_ppm, reference)
               : WEFT_OK;
}

static enum weft_status warn_of_messages(struct weft_sync *sync, struct weft_error **error)
{
    if (sync->outlier_count > 0) {
        TRY(weft_sync_warn(sync, error,
                           "%s of %s matches contradicted the others and had to be dropped as "
                           "outliers; lost events cause such false matches",
                           QUANTITY(sync->outlier_count, COUNT),
                           QUANTITY(sync->message_count, COUNT)));
    }
    if (sync->reduction && sync->inversions_after > 0) {
        TRY(weft_sync_warn(
            sync, error, "inversions are left: %s of %s messages arrive before they leave",
            QUANTITY(sync->inversions_after, COUNT), QUANTITY(sync->message_count, COUNT)));
    }
    uint64_t ambiguous = 0;
    for (size_t kind = 0; kind < MATCHER_KINDS; kind++) {
        ambiguous += sync->match_counters[kind][MATCH_AMBIGUOUS];
    }
    return ambiguous > sync->message_count / 10
               ? weft_sync_warn(sync, error,
                                "about %s receives were not used, as their headers or keys repeat "
                                "and fit more than one send",
                                QUANTITY(ambiguous, COUNT))
               : WEFT_OK;
}

enum weft_status weft_sync_add_warnings(struct weft_sync *sync, struct weft_error **error)
{
    TRY(warn_of_islands(sync, error));
    for (size_t i = 0; i < sync->islands.count; i++) {
        TRY(warn_of_model(sync, &sync->islands.items[i], error));
    }
    TRY(warn_of_hosts(sync, has_raised_tolerance,
                      "the messages demand a greater rate tolerance for ",
                      ", so the bounds are wider; was a clock being slewed fast?", error));
    for (size_t i = 0; i < sync->steps.count; i++) {
        const struct clock_step *step = &sync->steps.items[i];
        TRY(weft_sync_warn(sync, error,
                           "the clock of %s made a step of %s, between %s and %s by itself",
                           sync->hosts.items[step->host].name, QUANTITY(step->size_ns, DURATION),
                           QUANTITY(step->after_ns, INSTANT), QUANTITY(step->before_ns, INSTANT)));
    }
    return warn_of_messages(sync, error);
}
