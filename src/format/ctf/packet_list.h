/* The packets of a large, sound file, as the cache keeps them beside an index. */
#ifndef WEFT_FORMAT_CTF_PACKET_LIST_H
#define WEFT_FORMAT_CTF_PACKET_LIST_H

#include "format/ctf/index.h"

struct packet_list_key {
    uint8_t digest[INDEX_KEY_BYTES];
    bool is_lasting; /* any later change of the file will change it */
};

/* Makes the key. If the cache has that, does what weft_index_file would, and returns true. */
bool weft_packet_list_load(struct file_index *index, struct packet_list_key *key);

/* After weft_index_file: adds to the set's `packet_lists`, if the file is worth it. */
void weft_packet_list_offer(const struct file_index *index, const struct packet_list_key *key);

#endif
