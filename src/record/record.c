#include "record/capture.h"
#include "record/cluster.h"

static enum weft_status record_until_end(struct capture *capture, struct weft_error **error)
{
    const int64_t duration_ns = capture->session->options.duration_ns;
    TRY(weft_capture_start(capture, error));
    TRY(weft_capture_run(capture, error));
    while (capture->stop_count == 0 && !weft_capture_has_command_ended(capture) &&
           (duration_ns == 0 || weft_record_now_ns() - capture->begin_ns < duration_ns)) {
        TRY(weft_capture_work(capture, -1, NULL, error));
    }
    return WEFT_OK;
}

static enum weft_status record_here(struct session *session, const struct store *store,
                                    struct weft_error **error)
{
    struct capture capture;
    enum weft_status status = weft_capture_prepare(&capture, session, store, error);
    status = status == WEFT_OK ? record_until_end(&capture, error) : status;
    const enum weft_status finished = weft_capture_finish(&capture, error);
    if (capture.relay.figures.events > 0 && session->options.report) {
        session->options.report(session->options.context, NULL, &capture.relay.figures);
    }
    weft_capture_release(&capture);
    return status == WEFT_OK ? finished : status;
}

enum weft_status weft_record(const struct weft_record_options *options, const char *folder,
                             struct weft_error **error)
{
    struct session session;
    struct store store = {.folder = -1};
    enum weft_status status = weft_session_begin(&session, options, error);
    status = status == WEFT_OK ? weft_store_open(&session, folder, &store, error) : status;
    if (status == WEFT_OK) {
        status =
            (session.options.hosts ? weft_cluster_record : record_here)(&session, &store, error);
    }
    weft_store_close(&store);
    weft_session_release(&session);
    return status;
}
