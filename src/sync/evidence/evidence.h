/* The first stage: from the inputs to sightings, or for a list straight to messages. */
#ifndef WEFT_SYNC_EVIDENCE_EVIDENCE_H
#define WEFT_SYNC_EVIDENCE_EVIDENCE_H

#include <weft/event.h>

#include "io/file.h"
#include "sync/evidence/packet.h"

/* Zero is empty. */
struct evidence_files {
    VECTOR(struct input_file) all;
    struct arena arena;
    int scratch; /* holds those that were packed */
    bool has_scratch;
};

struct gathering {
    struct weft_sync *sync;
    const struct weft_sync_options *options;
    const struct weft_traces *traces; /* or NULL */
    struct evidence_files files;
    struct spool sightings;
    struct spool listed;      /* messages, with the numbers of names for their hosts */
    struct intern_set names;  /* of the hosts */
    VECTOR(uint32_t) indexes; /* of the host of each name; empty until all are known */
    struct sides *sides;      /* or NULL */
    VECTOR(uint64_t) cuts;    /* indexes of the evidence files that end in mid-packet */
};

/* A kind of event that tells of a message. `data` is the module's own, from `arena`. */
struct event_binding {
    /* Completes a sighting that has its host and time, and counts it in `counters`. Sets `packet`
     * if there is one. False if it cannot be matched. */
    bool (*sight)(const struct event_binding *binding, const struct weft_event *event,
                  struct sighting *sighting, struct ip_packet *packet, uint64_t *counters);
    const void *data;
    bool is_send;
    struct event_binding *next; /* of the same class */
};

/* Binds one class. */
struct binder {
    const struct weft_sync_options *options;
    const struct weft_class *event_class;
    struct arena *arena;
    struct event_binding *bindings;
};

/* False when memory runs out. */
bool weft_binder_add(struct binder *binder, struct event_binding binding);

typedef enum weft_status file_step(struct gathering *gathering, const struct input_file *file,
                                   struct weft_error **error);

/* A module reads either events or files. Each step is taken for all files before the next. */
struct evidence_module {
    const char *name;
    const char *summary;
    enum weft_status (*bind)(struct binder *binder, struct weft_error **error);
    /* `head` is the start of the file, and a NUL follows it. */
    bool (*recognise)(const char *path, const char *head, size_t length);
    file_step *name_hosts; /* a list is read whole by this */
    file_step *survey;     /* these two may be NULL */
    file_step *read;
};

/* NULL past the last. */
const struct evidence_module *weft_evidence_module(size_t index);

/* Adds the hosts to `sync`, and what this process reads to its messages and to `sightings`. Release
 * it even on failure. */
enum weft_status weft_gather(struct gathering *gathering, struct weft_error **error);
void weft_gathering_release(struct gathering *gathering);

/* Numbers a host's name, adding it if it is new. */
enum weft_status weft_gathering_name(struct gathering *gathering, const char *name, size_t length,
                                     uint32_t *number, struct weft_error **error);

/* Whether a sighting can be of use. `packet` is NULL for an event with a key. */
static inline bool weft_gathering_wants(const struct gathering *gathering,
                                        const struct ip_packet *packet)
{
    const uint32_t flags = gathering->sync->flags;
    return !(flags & WEFT_SYNC_READ_ONLY) &&
           ((flags & WEFT_SYNC_LOOPBACK) ||
            (gathering->sync->hosts.count > 1 && !(packet && weft_packet_is_local(packet))));
}

enum weft_status weft_gather_events(struct gathering *gathering, struct weft_error **error);

/* Fails if an entry of `sends` or `receives` is malformed, or names what no trace has. */
enum weft_status weft_check_keys(const struct gathering *gathering, struct weft_error **error);

enum weft_status weft_read_round_trips(struct weft_sync *sync, const char *path,
                                       struct weft_error **error);

extern const struct evidence_module weft_network_evidence;
extern const struct evidence_module weft_probe_evidence;
extern const struct evidence_module weft_socket_evidence;
extern const struct evidence_module weft_stamp_evidence;
extern const struct evidence_module weft_key_evidence;
extern const struct evidence_module weft_capture_evidence;
extern const struct evidence_module weft_list_evidence;
extern const struct evidence_module weft_lttv_evidence;

typedef VECTOR(const char *) path_vector;

static inline struct input_file weft_evidence_file(const char *path)
{
    return (struct input_file){.path = path, .descriptor = -1};
}

/* Appends the file, or if it is packed the captures in it. */
enum weft_status weft_evidence_files_add(struct evidence_files *files, const char *path,
                                         struct weft_error **error);
void weft_evidence_files_release(struct evidence_files *files);

bool weft_is_capture(struct input_file file);
bool weft_is_packed_capture(const char *path);

/* Appends the captures in and below `folder`; none if it is no folder, or also holds a trace. */
enum weft_status weft_list_captures(const char *folder, struct arena *arena, path_vector *paths,
                                    struct weft_error **error);

/* Replaces the options' list of evidence with one in which folders have given way to files. */
enum weft_status weft_list_evidence_files(struct weft_sync *sync, const char *const **paths,
                                          struct weft_error **error);

#endif
