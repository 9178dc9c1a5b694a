/* CTF 1.8 and CTF 2, in folders that search.c and archive.c find, or mirrored from a relay. */
#ifndef WEFT_FORMAT_CTF_FORMAT_H
#define WEFT_FORMAT_CTF_FORMAT_H

#include "trace/format.h"

/* A copy states its dialect, where the rest of its metadata would not tell. */
#define DIALECT_ENV_ENTRY "weft_dialect"

/* rtems-record-lttng gives every trace this UUID, and one clock UUID too. */
#define RTEMS_TRACE_UUID "6a7715d0-b502-4c65-8678-6777ac7f755a"
#define RTEMS_CLOCK_UUID "234d669d-7651-4bc1-a7fd-af581ecc6232"

extern const struct format weft_ctf_format;

/* producer.c: from the environment that each tracer writes. */
struct producer weft_ctf_producer(const struct schema *schema);
const char *weft_dialect_name(enum dialect dialect);

/* fill.c */
enum weft_status weft_ctf_fill(struct reader *reader, struct batch *batch);
void weft_ctf_release_reader(void *state);

#endif
