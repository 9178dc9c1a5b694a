/* What a probe needs to know of a binary. Places are offsets in its file. */
#ifndef WEFT_RECORD_ELF_H
#define WEFT_RECORD_ELF_H

#include "record/session.h"

struct probe_site {
    uint64_t offset_bytes;
    uint64_t semaphore_bytes; /* these are of an SDT probe; 0 if it has none */
    const char *provider;
    const char *name;
    const char *arguments;
};

/* Its texts are the session's. The caller releases the vectors. */
struct binary_facts {
    bool is_elf;
    bool is_go;
    const char *debug_path; /* where its separate symbols would be; or NULL */
    VECTOR(struct probe_site) functions;
    VECTOR(struct probe_site) sdt_probes;
};

/* Lists the functions called `function`, which may be NULL. False if this build reads no ELF. */
bool weft_binary_examine(struct session *session, int descriptor, const char *function,
                         struct binary_facts *facts);

static inline void weft_binary_facts_release(struct binary_facts *facts)
{
    VECTOR_RELEASE(&facts->functions);
    VECTOR_RELEASE(&facts->sdt_probes);
}

#endif
