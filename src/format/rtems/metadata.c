#include "format/rtems/metadata.h"

#include "format/rtems/emitter.h"

#define STAMP(size, align)                                                                         \
    "integer { size = " #size "; align = " #align "; map = clock.monotonic.value; }"

/* Trace Compass chooses its kernel analysis by `domain`, and its event names by `tracer_*`. */
/* clang-format off */
static const char preamble[] =
    "/* CTF 1.8 */\n\n"
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"
    "typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := word_t;\n"
    "typealias integer { size = 8; align = 8; signed = false; encoding = UTF8; } := letter_t;\n"
    "typealias integer { size = 5; align = 1; signed = false; } := uint5_t;\n\n"
    "trace {\n"
    "\tmajor = 1;\n"
    "\tminor = 8;\n"
    "\tuuid = \"" RTEMS_TRACE_UUID "\";\n"
    "\tbyte_order = le;\n"
    "\tpacket.header := struct {\n"
    "\t\tuint32_t magic;\n"
    "\t\tuint8_t uuid[16];\n"
    "\t\tuint32_t stream_id;\n"
    "\t\tuint64_t stream_instance_id;\n"
    "\t};\n"
    "};\n\n"
    "env {\n"
    "\thostname = \"RTEMS\";\n"
    "\tdomain = \"kernel\";\n"
    "\tsysname = \"Linux\";\n"
    "\tkernel_release = \"5\";\n"
    "\tkernel_version = \"0\";\n"
    "\ttracer_name = \"lttng-modules\";\n"
    "\ttracer_major = 2;\n"
    "\ttracer_minor = 11;\n"
    "\ttracer_patchlevel = 0;\n"
    "};\n\n"
    "clock {\n"
    "\tname = \"monotonic\";\n"
    "\tuuid = \"" RTEMS_CLOCK_UUID "\";\n"
    "\tdescription = \"Monotonic Clock\";\n"
    "\tfreq = 1000000000;\n"
    "\toffset = 0;\n"
    "};\n\n"
    "typealias " STAMP(27, 1) " := short_time_t;\n"
    "typealias " STAMP(64, 8) " := full_time_t;\n\n"
    "stream {\n"
    "\tid = 0;\n"
    "\tpacket.context := struct {\n"
    "\t\tfull_time_t timestamp_begin;\n"
    "\t\tfull_time_t timestamp_end;\n"
    "\t\tuint64_t content_size;\n"
    "\t\tuint64_t packet_size;\n"
    "\t\tuint64_t packet_seq_num;\n"
    "\t\tuint64_t events_discarded;\n"
    "\t\tuint32_t cpu_id;\n"
    "\t};\n"
    "\tevent.header := struct {\n"
    "\t\tenum : uint5_t { compact = 0 ... 30, extended = 31 } id;\n"
    "\t\tvariant <id> {\n"
    "\t\t\tstruct { short_time_t timestamp; } compact;\n"
    "\t\t\tstruct { uint32_t id; full_time_t timestamp; } extended;\n"
    "\t\t} v;\n"
    "\t} align(8);\n"
    "};\n";
/* clang-format on */

static void declare_event(struct buffer *text, uint32_t id, const char *name, const char *fields)
{
    weft_buffer_append_text(text, "\nevent {\n\tname = \"");
    for (const char *letter = name; *letter; letter++) {
        if (*letter == '"' || *letter == '\\') {
            weft_buffer_append_text(text, "\\");
        }
        weft_buffer_append(text, letter, 1);
    }
    weft_buffer_printf(text, "\";\n\tid = %u;\n\tstream_id = 0;\n\tfields := struct { %s };\n};\n",
                       id, fields);
}

enum weft_status weft_rtems_metadata_write(const struct vocabulary *vocabulary,
                                           const struct renaming *renaming, struct buffer *text,
                                           struct weft_error **error)
{
    weft_buffer_append_text(text, preamble);
    declare_event(text, RTEMS_SCHED_SWITCH_ID, "sched_switch",
                  "letter_t _prev_comm[16]; int32_t _prev_tid; int32_t _prev_prio; "
                  "int64_t _prev_state; "
                  "letter_t _next_comm[16]; int32_t _next_tid; int32_t _next_prio;");
    declare_event(text, RTEMS_IRQ_ENTRY_ID, "irq_handler_entry", "int32_t _irq; string _name;");
    declare_event(text, RTEMS_IRQ_EXIT_ID, "irq_handler_exit", "int32_t _irq; int32_t _ret;");
    for (uint32_t event = 0; event < WEFT_RTEMS_EVENT_COUNT; event++) {
        char name[WEFT_RTEMS_NAME_BYTES];
        weft_rtems_vocabulary_name(vocabulary, event, name);
        declare_event(text, event,
                      renaming && renaming->names[event] ? renaming->names[event] : name,
                      vocabulary->kinds[event] == ITEM_CODE ? "string _code;" : "word_t _data;");
    }
    return text->failed ? weft_fail_memory(error) : WEFT_OK;
}
