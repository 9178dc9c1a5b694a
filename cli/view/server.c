/* Serves a timeline to the user's own browser, and to nobody else. No file is ever served. */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "frame.h"
#include "view/view.h"

enum {
    PREFIX_BYTES = 1 + 32 + 1, /* the token, between slashes */
    IDLE_SECONDS = 300,
    WATCH_MILLISECONDS = 200,
};

/* It is loaded on demand: with GnuTLS, it would add half to the start of every command. */
#define LIBRARY "libmicrohttpd.so.12"

/* clang-format off */
#define FUNCTIONS(X) \
    X(add_response_header) X(create_response_from_buffer) X(destroy_response) X(get_daemon_info) \
    X(lookup_connection_value) X(queue_response) X(start_daemon) X(stop_daemon)
/* clang-format on */

static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator cannot be bracketed */
#define DECLARE(name) __typeof__(MHD_##name) *name;
    FUNCTIONS(DECLARE)
#undef DECLARE
} http;

static enum weft_status load_library(struct weft_error **error)
{
    void *library = dlopen(LIBRARY, RTLD_NOW);
    bool is_whole = library != NULL;
#define FIND(name) is_whole = is_whole && (*(void **)&http.name = dlsym(library, "MHD_" #name));
    FUNCTIONS(FIND)
#undef FIND
    return is_whole
               ? WEFT_OK
               : FAIL(
                     error, WEFT_ERROR_UNSUPPORTED,
                     "cannot serve the timeline: %s; install that library, or write a file with -o",
                     dlerror());
}

struct server {
    char prefix[PREFIX_BYTES + 1];
    pthread_mutex_t lock; /* held while the timeline is built, so that requests wait for it */
    struct weft_timeline *timeline;
};

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               const char *bytes, size_t length)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "frame-ancestors 'none'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
    };
    struct MHD_Response *response =
        http.create_response_from_buffer(length, (void *)bytes, MHD_RESPMEM_MUST_COPY);
    enum MHD_Result result = response ? MHD_YES : MHD_NO;
    for (size_t i = 0; i < COUNT_OF(headers) && result == MHD_YES; i++) {
        result = http.add_response_header(response, headers[i][0], headers[i][1]);
    }
    if (result == MHD_YES) {
        result = http.queue_response(connection, status, response);
    }
    if (response) {
        http.destroy_response(response);
    }
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *text)
{
    return respond(connection, status, "text/plain; charset=utf-8", text, strlen(text));
}

/* Any other name that leads here is another site's. The port may be that of a tunnel. */
static bool names_this_machine(const char *host)
{
    const size_t length = strlen("localhost");
    if (!host ||
        (strncmp(host, "127.0.0.1", length) != 0 && strncasecmp(host, "localhost", length) != 0)) {
        return false;
    }
    const char *port = host + length;
    return port[0] == '\0' || (port[0] == ':' && port[1 + strspn(port + 1, "0123456789")] == '\0');
}

/* Takes the same time wherever they differ. */
static bool has_token(const struct server *server, const char *url)
{
    if (strlen(url) < PREFIX_BYTES) {
        return false;
    }
    unsigned difference = 0;
    for (size_t i = 0; i < PREFIX_BYTES; i++) {
        difference |= (unsigned char)(url[i] ^ server->prefix[i]);
    }
    return difference == 0;
}

static enum MHD_Result answer(struct server *server, struct MHD_Connection *connection,
                              const char *query)
{
    char *bytes = NULL;
    size_t length = 0;
    struct weft_error *error = NULL;
    pthread_mutex_lock(&server->lock);
    struct weft_timeline *timeline = server->timeline;
    pthread_mutex_unlock(&server->lock);
    const enum weft_status status =
        timeline ? weft_timeline_answer(timeline, query, &bytes, &length, &error)
                 : FAIL(&error, WEFT_ERROR_CANCELLED, "weft has stopped; see its terminal");
    const unsigned failure =
        status == WEFT_ERROR_USAGE ? MHD_HTTP_BAD_REQUEST : MHD_HTTP_INTERNAL_SERVER_ERROR;
    const enum MHD_Result result =
        status == WEFT_OK
            ? respond(connection, MHD_HTTP_OK, "application/octet-stream", bytes, length)
            : refuse(connection, failure, weft_error_message(error));
    weft_error_destroy(error);
    free(bytes);
    return result;
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *url,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, void **request)
{
    (void)version, (void)upload;
    struct server *server = context;
    if (!names_this_machine(http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host")) ||
        !has_token(server, url)) {
        return refuse(connection, MHD_HTTP_FORBIDDEN, "use the address that weft view printed");
    }
    if (strcmp(method, "GET") != 0) {
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "only GET is served");
    }
    /* An answer before the request's end would close the connection. */
    if (!*request || *upload_bytes > 0) {
        *request = server;
        *upload_bytes = 0;
        return MHD_YES;
    }
    if (url[PREFIX_BYTES] == '\0') {
        const char *page = weft_timeline_page();
        return respond(connection, MHD_HTTP_OK, "text/html; charset=utf-8", page, strlen(page));
    }
    return answer(server, connection, url + PREFIX_BYTES);
}

static enum weft_status make_token(struct server *server, struct weft_error **error)
{
    uint64_t words[2];
    if (getentropy(words, sizeof words) != 0) {
        return FAIL(error, WEFT_ERROR_SYSTEM, "cannot make a token: %s", strerror(errno));
    }
    (void)snprintf(server->prefix, sizeof server->prefix, "/%016" PRIx64 "%016" PRIx64 "/",
                   words[0], words[1]);
    return WEFT_OK;
}

/* Returns the browser's process, or 0. */
static pid_t open_browser(const char *address)
{
    const char *chosen = getenv("BROWSER");
    const char *program = chosen && chosen[0] ? chosen : "xdg-open";
    char *const arguments[] = {(char *)program, (char *)address, NULL};
    posix_spawn_file_actions_t quiet;
    posix_spawnattr_t apart; /* so that Ctrl-C does not close it */
    posix_spawn_file_actions_init(&quiet);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        posix_spawn_file_actions_addopen(&quiet, descriptor, "/dev/null", O_RDWR, 0);
    }
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETSID);
    pid_t browser = 0;
    const int failure = posix_spawnp(&browser, program, &quiet, &apart, arguments, environ);
    if (failure != 0) {
        weft_cli_say("cannot start %s: %s; open the address yourself", program, strerror(failure));
    }
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&quiet);
    return failure == 0 ? browser : 0;
}

/* Any thread may get the signal, so this one looks for it now and then. */
static void wait_for_interruption(pid_t browser)
{
    while (!weft_cli_interrupted()) {
        int status = 0;
        if (browser && waitpid(browser, &status, WNOHANG) == browser) {
            browser = 0;
            if (status != 0) {
                weft_cli_say("the browser did not start; open the address yourself");
            }
        }
        (void)poll(NULL, 0, WATCH_MILLISECONDS);
    }
}

/* The browser starts, and loads the page, while the traces are read. */
static enum weft_status run(struct job *job, struct server *server, struct MHD_Daemon *daemon,
                            struct weft_error **error)
{
    char address[64];
    (void)snprintf(address, sizeof address, "http://127.0.0.1:%u%s",
                   http.get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port, server->prefix);
    pthread_mutex_lock(&server->lock);
    enum weft_status status = weft_cli_printf(job, error, "%s\n", address);
    pid_t browser = 0;
    if (status == WEFT_OK) {
        weft_cli_say("serving the timeline until Ctrl-C");
        browser = weft_cli_has(job, "no-open") ? 0 : open_browser(address);
        status = weft_cli_create_timeline(job, &server->timeline, error);
    }
    weft_cli_clear_progress();
    weft_cli_allow_progress(false);
    pthread_mutex_unlock(&server->lock);
    if (status == WEFT_OK) {
        wait_for_interruption(browser);
    }
    return status;
}

enum weft_status weft_cli_serve_timeline(struct job *job, struct weft_error **error)
{
    struct server server = {.lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t port = 0;
    TRY(weft_cli_number(job, "port", 0, UINT16_MAX, &port, error));
    TRY(load_library(error));
    TRY(make_token(&server, error));
    const struct sockaddr_in loopback = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)port),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    struct MHD_Daemon *daemon = http.start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, (uint16_t)port,
        NULL, NULL, handle, &server, MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!daemon) {
        return FAIL(error, WEFT_ERROR_SYSTEM, "cannot listen on 127.0.0.1:%" PRId64 ": %s", port,
                    strerror(errno));
    }
    const enum weft_status status = run(job, &server, daemon, error);
    http.stop_daemon(daemon);
    weft_timeline_destroy(server.timeline);
    if (status == WEFT_OK) {
        weft_cli_resume();
    }
    return status;
}
