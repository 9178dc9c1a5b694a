/* The probes for what no tracepoint gives: the headers of packets, and trace markers. */
#include <inttypes.h>

#include "format/perf/state.h"
#include "record/btf.h"
#include "record/probes.h"
#include "sync/evidence/probes.h"

enum {
    TRACEFS_MAGIC = 0x74726163,
    FIRST_KERNEL_FOR_MARKERS = 516, /* before it, a long text would not fit in a sample */
};

static void push(struct probes *probes, struct probe probe)
{
    probe.group = probes->owner ? probes->owner : PROBE_GROUP_PREFIX;
    weft_probes_push(probes, probe);
}

static void choose_packets(struct probes *probes, const struct btf *btf)
{
    /* At each, the buffer's data starts with the IP header. */
    static const struct {
        const char *name;
        const char *function;
        int argument;
        const char *subject;
    } places[] = {
        {PACKET_OUT_NAME, "ip_output", 3, "sent IPv4 packets"},
        {PACKET_OUT_NAME, "ip6_output", 3, "sent IPv6 packets"},
        {PACKET_IN_NAME, "ip_local_deliver", 1, "received IPv4 packets"},
        {PACKET_IN_NAME, "ip6_input", 1, "received IPv6 packets"},
    };
    struct session *session = probes->session;
    const int64_t length_at = weft_btf_offset(btf, "sk_buff", "len");
    const int64_t data_at = weft_btf_offset(btf, "sk_buff", "data");
    if (length_at < 0 || data_at < 0) {
        weft_session_warn(session, "packets' headers are left out, as this kernel's BTF has no "
                                   "struct sk_buff of a known form");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *arguments = weft_session_text(session, " len=+%" PRId64 "($arg%d):u32",
                                                  length_at, places[i].argument);
        for (int word = 0; word < PROBE_WORDS; word++) {
            arguments = weft_session_text(session, "%s h%d=+%d(+%" PRId64 "($arg%d)):x64",
                                          arguments, word, 8 * word, data_at, places[i].argument);
        }
        push(probes, (struct probe){.name = places[i].name,
                                    .place = places[i].function,
                                    .arguments = arguments,
                                    .subject = places[i].subject});
    }
}

/* perf is not told of markers, and the tracer's own functions cannot be probed. So every write is,
 * and the kernel drops all but those to a trace_marker. */
static void choose_markers(struct probes *probes, const struct btf *btf)
{
    static const char *const members[][2] = {
        {"super_block", "s_magic"}, {"inode", "i_sb"},  {"file", "f_inode"}, {"dentry", "d_name"},
        {"qstr", "name"},           {"file", "f_path"}, {"path", "dentry"},
    };
    struct session *session = probes->session;
    int64_t at[COUNT_OF(members)];
    bool is_known = probes->host->kernel_version >= FIRST_KERNEL_FOR_MARKERS;
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        at[i] = weft_btf_offset(btf, members[i][0], members[i][1]);
        is_known &= at[i] >= 0;
    }
    if (!is_known) {
        weft_session_warn(session,
                          "trace markers are left out, as they need Linux 5.16 or later "
                          "and its struct file; `--dry-run --with trace-cmd` shows another way");
        return;
    }
    const char *arguments = weft_session_text(session,
                                              " len=$arg3:u32 magic=+%" PRId64 "(+%" PRId64
                                              "(+%" PRId64 "($arg1))) file=+0(+%" PRId64
                                              "(+%" PRId64 "($arg1))):string buf=+0($arg2):ustring",
                                              at[0], at[1], at[2], at[3] + at[4], at[5] + at[6]);
    push(probes,
         (struct probe){.name = MARKER_NAME,
                        .place = "vfs_write",
                        .arguments = arguments,
                        .filter = weft_session_text(
                            session, "magic == %d && file == \"trace_marker\"", TRACEFS_MAGIC),
                        .subject = "trace markers"});
}

void weft_probes_choose_kernel(struct probes *probes, bool with_markers)
{
    struct session *session = probes->session;
    const bool with_packets = !session->leaves_out[RECORD_NETWORK];
    with_markers &= !session->leaves_out[RECORD_MARKERS];
    const char *subject = !with_markers  ? "packets' headers"
                          : with_packets ? "packets' headers and trace markers"
                                         : "trace markers";
    if ((!with_packets && !with_markers) || !weft_probes_are_possible(probes, true, subject)) {
        return;
    }
    struct btf btf = {0};
    (void)weft_host_read(session, &btf.bytes, "/sys/kernel/btf/vmlinux");
    session->out_of_memory |= !weft_btf_index(&btf);
    if (btf.types.count == 0) {
        weft_session_warn(session,
                          "%s are left out, as this kernel has no BTF in /sys/kernel/btf/vmlinux; "
                          "boot one with CONFIG_DEBUG_INFO_BTF",
                          subject);
    } else {
        if (with_packets) {
            choose_packets(probes, &btf);
        }
        if (with_markers) {
            choose_markers(probes, &btf);
        }
    }
    weft_btf_release(&btf);
}
