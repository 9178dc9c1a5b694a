#include "record/inventory.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "format/perf/state.h"
#include "record/host.h"
#include "table/json.h"

enum {
    KERNEL_THREAD_FLAG = 0x200000,
    FLAGS_PLACE = 5, /* among the numbers after a task's state */
    MINOR_BITS = 20,
    CLOCK_READINGS = 50,
    MOST_STAMPS = 1 << 17,
};

struct look {
    struct session *session;
    struct inventory *inventory;
    struct buffer text;
    struct buffer row;
    bool is_cut;
};

static void add_row(struct look *look, enum state_list list, const int64_t *numbers, size_t count,
                    const char *name, size_t name_length)
{
    struct inventory *inventory = look->inventory;
    struct buffer *text = &look->row;
    text->length = 0;
    struct json_object *row = json_object_new_array();
    for (size_t i = 0; i < count; i++) {
        weft_json_add(text, row, NULL, json_object_new_int64(numbers[i]));
    }
    weft_json_add(text, row, NULL,
                  json_object_new_string_len(name, (int)MINIMUM(name_length, PATH_MAX)));
    weft_json_append(text, row);
    look->session->out_of_memory |= text->failed;
    if (text->failed) {
        return;
    }
    if (inventory->looks > 0) {
        struct interned *known =
            weft_intern_find(&inventory->rows[list], text->bytes, text->length);
        if (known) {
            known->value = inventory;
        }
    } else if (inventory->size_bytes + text->length > LIMIT_RECORD_STATE_BYTES) {
        look->is_cut = true;
    } else {
        inventory->size_bytes += text->length + 2;
        look->session->out_of_memory |=
            !weft_intern(&inventory->rows[list], text->bytes, text->length);
    }
}

typedef void number_visitor(struct look *look, long pid, long number);

/* Visits the entries that are numbers of /proc/PID/FOLDER, or with a pid of 0 of /proc. */
static void visit_numbers(struct look *look, long pid, const char *folder, number_visitor *visit)
{
    char path[PATH_MAX];
    const char *root = look->session->options.system_root;
    if (pid > 0) {
        (void)snprintf(path, sizeof path, "%s/proc/%ld/%s", root, pid, folder);
    } else {
        (void)snprintf(path, sizeof path, "%s/proc", root);
    }
    DIR *listing = opendir(path);
    for (const struct dirent *entry; listing && !look->is_cut && (entry = readdir(listing));) {
        if (isdigit((unsigned char)entry->d_name[0])) {
            visit(look, pid, strtol(entry->d_name, NULL, 10));
        }
    }
    if (listing) {
        closedir(listing);
    }
}

static void visit_thread(struct look *look, long pid, long tid)
{
    const char *text =
        weft_host_read(look->session, &look->text, "/proc/%ld/task/%ld/stat", pid, tid);
    const char *name = strchr(text, '(');
    const char *end = name ? strrchr(name, ')') : NULL;
    if (!end || strlen(end) < strlen(") S ")) {
        return;
    }
    int64_t numbers[FLAGS_PLACE + 1];
    char *next = (char *)end + strlen(") S");
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        numbers[i] = strtoll(next, &next, 10);
    }
    const int64_t row[] = {pid, numbers[0], tid, !!(numbers[FLAGS_PLACE] & KERNEL_THREAD_FLAG)};
    add_row(look, STATE_THREADS, row, COUNT_OF(row), name + 1, (size_t)(end - name - 1));

    text = weft_host_read(look->session, &look->text, "/proc/%ld/task/%ld/cgroup", pid, tid);
    const char *line = strncmp(text, "0::", 3) == 0 ? text : strstr(text, "\n0::");
    if (line) {
        const char *path = strstr(line, "::") + 2;
        add_row(look, STATE_CGROUPS, (int64_t[]){tid}, 1, path, strcspn(path, "\n"));
    }
}

static void visit_file(struct look *look, long pid, long number)
{
    char path[PATH_MAX];
    char name[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/proc/%ld/fd/%ld", look->session->options.system_root, pid,
                   number);
    const ssize_t length = readlink(path, name, sizeof name);
    const char *flags = strstr(
        weft_host_read(look->session, &look->text, "/proc/%ld/fdinfo/%ld", pid, number), "flags:");
    if (length > 0) {
        const int64_t row[] = {
            pid, number, flags ? strtol(flags + strlen("flags:"), NULL, 8) & (INT32_MAX >> 1) : 0};
        add_row(look, STATE_FILES, row, COUNT_OF(row), name, (size_t)length);
    }
}

static void visit_threads(struct look *look, long none, long pid)
{
    (void)none;
    visit_numbers(look, pid, "task", visit_thread);
}

static void visit_files(struct look *look, long none, long pid)
{
    (void)none;
    visit_numbers(look, pid, "fd", visit_file);
}

static void visit_disks(struct look *look)
{
    char *next = (char *)weft_host_read(look->session, &look->text, "/proc/diskstats");
    for (; *next; next += *next == '\n') {
        const int64_t major = strtol(next, &next, 10) & 0xfff;
        const int64_t device =
            major << MINOR_BITS | (strtol(next, &next, 10) & ((1 << MINOR_BITS) - 1));
        next += strspn(next, " ");
        add_row(look, STATE_DISKS, &device, 1, next, strcspn(next, " \n"));
        next += strcspn(next, "\n");
    }
}

/* From the quickest of many readings. */
static int64_t measure_realtime_offset(void)
{
    int64_t least_ns = INT64_MAX;
    int64_t offset_ns = 0;
    for (int i = 0; i < CLOCK_READINGS; i++) {
        struct timespec wall = {0};
        const int64_t before_ns = weft_record_now_ns();
        (void)clock_gettime(CLOCK_REALTIME, &wall);
        const int64_t taken_ns = weft_record_now_ns() - before_ns;
        if (taken_ns < least_ns) {
            least_ns = taken_ns;
            offset_ns = 1000 * NS_PER_MS * wall.tv_sec + wall.tv_nsec - before_ns - taken_ns / 2;
        }
    }
    return offset_ns;
}

void weft_inventory_look(struct session *session, struct inventory *inventory)
{
    struct look look = {session, inventory, {0}, {0}, false};
    visit_disks(&look);
    visit_numbers(&look, 0, NULL, visit_threads);
    visit_numbers(&look, 0, NULL, visit_files);
    if (look.is_cut) {
        weft_session_warn(
            session,
            "some open files will have no names, as their list exceeds the limit of %d bytes",
            LIMIT_RECORD_STATE_BYTES);
    }
    inventory->realtime_offset_ns = measure_realtime_offset();
    inventory->looks++;
    weft_buffer_release(&look.text);
    weft_buffer_release(&look.row);
}

/* One that there is no memory for only makes the bounds wider. */
void weft_inventory_stamp(struct inventory *inventory, int64_t key, bool is_sent)
{
    struct clock_stamp *stamps = inventory->stamps.items;
    if (inventory->stamps.count == MOST_STAMPS) {
        inventory->stamps.count /= 2;
        memmove(stamps, stamps + MOST_STAMPS / 2, MOST_STAMPS / 2 * sizeof *stamps);
    }
    (void)VECTOR_PUSH(&inventory->stamps,
                      ((struct clock_stamp){weft_record_now_ns(), key, is_sent}));
}

static void write_setting(struct session *session, struct buffer *out, const char *name)
{
    struct buffer text = {0};
    const char *value = weft_host_read(session, &text, "/proc/sys/kernel/%s", name);
    weft_buffer_printf(out, ",\n\"%s\": ", strchr(name, '/') ? strchr(name, '/') + 1 : name);
    weft_json_append(out, json_object_new_string_len(value, (int)strcspn(value, "\n")));
    weft_buffer_release(&text);
}

static void write_stamps(const struct inventory *inventory, bool is_sent, struct buffer *out)
{
    const char *separator = "";
    weft_buffer_printf(out, ",\n\"%s\": [", is_sent ? "sent" : "received");
    for (size_t i = 0; i < inventory->stamps.count; i++) {
        const struct clock_stamp *stamp = &inventory->stamps.items[i];
        if (stamp->is_sent == is_sent) {
            weft_buffer_printf(out, "%s\n[%" PRId64 ",%" PRId64 "]", separator, stamp->time_ns,
                               stamp->key);
            separator = ",";
        }
    }
    weft_buffer_append_text(out, "]");
}

enum weft_status weft_inventory_save(const struct inventory *inventory, const struct store *store,
                                     struct weft_error **error)
{
    static const char *const keys[STATE_LIST_COUNT] = {"threads", "cgroups", "files", "disks"};
    struct buffer out = {0};
    weft_buffer_printf(&out, "{\"format\": \"" STATE_FORMAT_NAME "\", \"version\": %d",
                       STATE_VERSION);
    write_setting(store->session, &out, "hostname");
    write_setting(store->session, &out, "random/boot_id");
    weft_buffer_printf(&out, ",\n\"realtime_offset_ns\": %" PRId64, inventory->realtime_offset_ns);
    for (size_t list = 0; list < STATE_LIST_COUNT; list++) {
        const char *separator = "";
        weft_buffer_printf(&out, ",\n\"%s\": [", keys[list]);
        for (size_t i = 0; i < inventory->rows[list].by_number.count; i++) {
            const struct interned *row = inventory->rows[list].by_number.items[i];
            if (inventory->looks == 1 || row->value) {
                weft_buffer_printf(&out, "%s\n%s", separator, row->bytes);
                separator = ",";
            }
        }
        weft_buffer_append_text(&out, "]");
    }
    write_stamps(inventory, true, &out);
    write_stamps(inventory, false, &out);
    weft_buffer_append_text(&out, "}\n");
    const enum weft_status status =
        out.failed || store->session->out_of_memory
            ? weft_fail_memory(error)
            : weft_store_put(
                  store, (struct stored_file){STATE_FILE_NAME, out.bytes, -1, out.length}, error);
    weft_buffer_release(&out);
    return status;
}

void weft_inventory_release(struct inventory *inventory)
{
    for (size_t i = 0; i < STATE_LIST_COUNT; i++) {
        weft_intern_release(&inventory->rows[i]);
    }
    VECTOR_RELEASE(&inventory->stamps);
}
