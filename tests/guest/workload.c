/* What the guests run while they are recorded: workload MODE [ARGUMENT]... */
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <sys/sdt.h>

#define PAYLOAD "SECRETSECRETSECRETSECRETSECRETSECRETSECRETSECRET"

static void check(long result, const char *what)
{
    if (result < 0) {
        perror(what);
        exit(1);
    }
}

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

struct counts {
    long rounds, written, read, failures;
};

/* A thread of its own, so that the loader's calls are not among them. Descriptor 3 is inherited. */
static void *make_calls(void *argument)
{
    static char bytes[4096];
    struct counts *counts = argument;
    prctl(PR_SET_NAME, "counted");
    const int zero = open("/dev/zero", O_RDONLY);
    for (long i = 0; i < counts->rounds; i++) {
        counts->written += write(3, bytes, 1 + i % 999);
        counts->read += read(zero, bytes, 1 + i % 4001);
        counts->failures += i % 7 == 0 && read(-1, bytes, 1) < 0;
        syscall(SYS_getppid);
    }
    fsync(3);
    return NULL;
}

static void count(long rounds)
{
    struct counts counts = {.rounds = rounds};
    pthread_t thread;
    pthread_create(&thread, NULL, make_calls, &counts);
    pthread_join(thread, NULL);
    printf("{\"written\": %ld, \"read\": %ld, \"failures\": %ld}\n", counts.written, counts.read,
           counts.failures);
}

__attribute__((noinline)) static void crunch(long steps)
{
    for (volatile long step = 0; step < steps; step++) {
    }
}

/* perf would take this name for modifiers of an event. */
__attribute__((noinline)) static void keep(long number)
{
    DTRACE_PROBE1(shop, request_begin, number);
    crunch(1000000);
    DTRACE_PROBE1(shop, request_end, number);
}

static void mark(long rounds)
{
    const int marker = open("/sys/kernel/tracing/trace_marker", O_WRONLY);
    check(marker, "trace_marker");
    for (long i = 0; i < rounds; i++) {
        check(write(marker, "B|1|slice" PAYLOAD, strlen("B|1|slice")), "write");
        keep(100 + i);
        check(write(marker, "E|1\n", strlen("E|1\n")), "write");
    }
}

static struct addrinfo *address_of(const char *host, int type)
{
    struct addrinfo *address = NULL;
    const struct addrinfo hints = {.ai_socktype = type, .ai_flags = AI_NUMERICHOST};
    check(-abs(getaddrinfo(host, "7000", &hints, &address)), host);
    return address;
}

/* Request 50 takes it 800 ms. */
static void serve(const char *host)
{
    const struct addrinfo *address = address_of(host, SOCK_STREAM);
    const int listener = socket(address->ai_family, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    check(bind(listener, address->ai_addr, address->ai_addrlen), "bind");
    check(listen(listener, 1), "listen");
    const int client = accept(listener, NULL, NULL);
    char bytes[sizeof PAYLOAD];
    for (int request = 1; read(client, bytes, sizeof bytes) > 0; request++) {
        if (request == 50) {
            usleep(800000);
        }
        check(write(client, PAYLOAD, sizeof PAYLOAD), "write");
    }
}

static void ask(const char *host)
{
    const struct addrinfo *address = address_of(host, SOCK_STREAM);
    const int datagrams = socket(address->ai_family, SOCK_DGRAM, 0);
    const int server = socket(address->ai_family, SOCK_STREAM, 0);
    for (int tries = 0; connect(server, address->ai_addr, address->ai_addrlen) != 0; tries++) {
        check(200 - tries, "connect");
        usleep(50000);
    }
    char bytes[sizeof PAYLOAD];
    for (int request = 1; request <= 100; request++) {
        check(write(server, PAYLOAD, sizeof PAYLOAD), "write");
        check(read(server, bytes, sizeof bytes), "read");
        /* The second is cut into fragments, which have payload right after the IP header. */
        static char large[100 * sizeof PAYLOAD];
        memcpy(large + request % 100 * sizeof PAYLOAD, PAYLOAD, sizeof PAYLOAD);
        sendto(datagrams, large, request % 20 ? sizeof PAYLOAD : sizeof large, 0, address->ai_addr,
               address->ai_addrlen);
        usleep(20000);
    }
}

static int jobs[2];

static void *work(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (char job; read(jobs[0], &job, 1) == 1;) {
        pthread_mutex_lock(&lock);
        crunch(300);
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

static void pool(long seconds)
{
    pthread_t threads[8];
    check(pipe(jobs), "pipe");
    for (size_t i = 0; i < 8; i++) {
        pthread_create(&threads[i], NULL, work, NULL);
    }
    for (const long long end_ns = now_ns() + seconds * 1000000000LL; now_ns() < end_ns;) {
        check(write(jobs[1], "j", 1), "write");
    }
}

/* Both print the nanoseconds that they took. */
static void time_calls(long rounds, int is_heavy)
{
    const long long begin_ns = now_ns();
    const int zero = open("/dev/zero", O_RDWR);
    char bytes[512];
    for (long i = 0; i < rounds; i++) {
        crunch(is_heavy ? 0 : 1000000);
        check(read(zero, bytes, sizeof bytes), "read");
        check(write(zero, bytes, sizeof bytes), "write");
    }
    printf("%lld\n", now_ns() - begin_ns);
}

int main(int argc, char **argv)
{
    const char *mode = argc == 3 ? argv[1] : "";
    const long number = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(mode, "count") == 0) {
        count(number);
    } else if (strcmp(mode, "mark") == 0) {
        mark(number);
    } else if (strcmp(mode, "serve") == 0) {
        serve(argv[2]);
    } else if (strcmp(mode, "ask") == 0) {
        ask(argv[2]);
    } else if (strcmp(mode, "pool") == 0) {
        pool(number);
    } else if (strcmp(mode, "calls") == 0 || strcmp(mode, "compute") == 0) {
        time_calls(number, mode[1] == 'a');
    } else {
        return 2;
    }
    return 0;
}
