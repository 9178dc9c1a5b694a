/* The stream that carries the state of a host into a cut of its trace. */
#include "base/error.h"
#include "export/ctf/frame.h"
#include "export/ctf/packets.h"

/* A name that is blanked in the kernel's events must not come back through the state. */
static bool hides_thread_names(struct redaction *redaction)
{
    static const char *const sources[] = {
        "fields.comm",        "fields.prev_comm",  "fields.next_comm",
        "fields.parent_comm", "fields.child_comm", "context.procname",
    };
    bool hides = false;
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        hides |= weft_redaction_covers(redaction, sources[i], PATTERN_UNUSED);
    }
    return hides;
}

static void blank_values(struct state_cut *cut, size_t class_index, size_t field_index)
{
    for (size_t i = 0; i < cut->events.count; i++) {
        if (cut->events.items[i].class_index == class_index) {
            struct cut_value *values = (struct cut_value *)cut->events.items[i].values;
            values[field_index] = (struct cut_value){.text = ""};
        }
    }
}

static struct weft_type *declare_payload(struct trace_copy *copy, size_t class_index)
{
    struct arena *arena = &copy->schema->arena;
    const struct cut_class *declared = weft_cut_class(class_index);
    struct weft_type *payload = weft_frame_structure(arena, declared->field_count);
    for (size_t i = 0; i < declared->field_count; i++) {
        const struct cut_field *field = &declared->fields[i];
        const char *path = weft_arena_printf(arena, "fields.%s", field->name);
        if (!path) {
            return NULL;
        }
        const bool is_thread_name =
            (class_index == CUT_THREAD || class_index == CUT_FATE) && i == CUT_THREAD_NAME;
        if (weft_redaction_covers(copy->redaction, path, PATTERN_USED) ||
            (is_thread_name && hides_thread_names(copy->redaction))) {
            blank_values(&copy->cut, class_index, i);
        }
        payload =
            weft_frame_add(payload, field->name,
                           field->is_text ? weft_frame_scalar(arena, WEFT_KIND_TEXT, 0, 0)
                                          : weft_frame_scalar(arena, WEFT_KIND_SIGNED, 64, 0));
    }
    return payload;
}

enum weft_status weft_copy_declare_state(struct trace_copy *copy,
                                         struct stream_class_copy *stream_class,
                                         struct weft_error **error)
{
    for (size_t i = 0; i < CUT_CLASS_COUNT; i++) {
        const struct event_schema event = {.id = i,
                                           .name = weft_cut_class(i)->name,
                                           .log_level = -1,
                                           .payload = declare_payload(copy, i)};
        if (!event.payload || !VECTOR_PUSH(&stream_class->schema->events, event)) {
            return weft_fail_memory(error);
        }
    }
    return WEFT_OK;
}

static enum weft_status write_events(struct packet_writer *writer, struct weft_error **error)
{
    const struct state_cut *cut = &writer->copy->cut;
    weft_packet_open(writer, NULL, UINT64_MAX);
    for (size_t i = 0; i < cut->events.count; i++) {
        const struct cut_event *event = &cut->events.items[i];
        const struct cut_class *declared = weft_cut_class(event->class_index);
        weft_packet_begin_event(writer, event->class_index,
                                weft_copy_cycles(writer->stream_class, event->time_ns));
        for (size_t k = 0; k < declared->field_count; k++) {
            const struct cut_value *value = &event->values[k];
            if (declared->fields[k].is_text) {
                weft_encode_bytes(&writer->encoder, value->text, strlen(value->text) + 1);
            } else {
                weft_encode_word(&writer->encoder, (uint64_t)value->integer, 64);
            }
        }
        TRY(weft_packet_writer_drain(writer, error));
    }
    TRY(weft_packet_close(writer, 0, error));
    return weft_packet_writer_flush(writer, error);
}

enum weft_status weft_copy_write_state(const struct trace_copy *copy, struct weft_error **error)
{
    struct packet_writer writer = {
        .copy = copy,
        .stream_class = &copy->stream_classes[copy->trace->decoder.stream_class_count],
    };
    const enum weft_status status = write_events(&writer, error);
    weft_encoder_release(&writer.encoder);
    return status;
}
