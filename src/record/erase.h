/* Erases from a sample what the probes have copied beyond their need. */
#ifndef WEFT_RECORD_ERASE_H
#define WEFT_RECORD_ERASE_H

#include "record/stream.h"

/* False if the sample has no format, or is not as that says. It must then not be kept. */
bool weft_erase_payload(const struct piece *sample, bool big_endian);

#endif
