/* --sync, --clocks and their companions, for every command that reads events. */
#ifndef WEFT_CLI_SYNC_CLOCKS_H
#define WEFT_CLI_SYNC_CLOCKS_H

#include <weft/sync.h>

#include "command.h"

extern const struct command_option weft_cli_clock_options[];

/* Moves packet captures and message lists from `job->inputs` to `job->evidence`. */
enum weft_status weft_cli_take_evidence(struct job *job, struct weft_error **error);

/* Does what the options ask, which may be nothing, to `job->traces`, and sets `job->sync`. */
enum weft_status weft_cli_apply_clocks(struct job *job, struct weft_error **error);

/* As --sync does, whether or not it was given. `flags` are of enum weft_sync_flag. */
enum weft_status weft_cli_synchronise(struct job *job, uint32_t flags, struct weft_error **error);

/* The messages in the traces, loopback ones included, on the clocks that those have now. The caller
 * destroys `*messages`. */
enum weft_status weft_cli_find_messages(struct job *job, struct weft_sync **messages,
                                        struct weft_error **error);

/* The rest is shared with `weft sync`, whose options are the same without "sync-". */

/* Runs the chain as the options ask, and writes its graphs. `clocks` may be NULL. */
enum weft_status weft_cli_run_chain(struct job *job, uint32_t flags, const struct weft_sync *clocks,
                                    struct weft_sync **sync, struct weft_error **error);

/* To standard error. */
enum weft_status weft_cli_say_sync(const struct job *job, const struct weft_sync *sync,
                                   enum weft_sync_form form, struct weft_error **error);

const char *weft_cli_list_analysis(const struct job *job, size_t index, const char **summary);
const char *weft_cli_list_reduction(const struct job *job, size_t index, const char **summary);

/* `prefix` is "" or "sync-". */
#define CHAIN_OPTIONS(prefix)                                                                      \
    {.name = prefix "reference",                                                                   \
     .argument = "HOST",                                                                           \
     .help = "put times on this host's clock; may be given for each island"},                      \
        {.name = prefix "analysis",                                                                \
         .argument = "NAME",                                                                       \
         .help = "how to analyse each pair of hosts (default: chull)",                             \
         .choice = weft_cli_list_analysis},                                                        \
        {.name = prefix "reduction",                                                               \
         .argument = "NAME",                                                                       \
         .help = "how to join the pairs (default: global after chull, else accuracy)",             \
         .choice = weft_cli_list_reduction},                                                       \
        {.name = "send",                                                                           \
         .argument = "EVENT.FIELD",                                                                \
         .help = "an event that sends a message, and the fields of its key, with commas"},         \
        {.name = "receive",                                                                        \
         .argument = "EVENT.FIELD",                                                                \
         .help = "the event that receives it; the two may be repeated"},                           \
        {.name = prefix "address",                                                                 \
         .argument = "HOST=ADDRESS",                                                               \
         .help = "whose an IP address is, where the captures do not show it"},                     \
        {.name = prefix "max-drift",                                                               \
         .argument = "PPM",                                                                        \
         .help = "how much two clocks may differ in rate (default: 1000)"},                        \
        {.name = prefix "rate-tolerance",                                                          \
         .argument = "PPM",                                                                        \
         .help = "how far a clock's rate may stray from its map (default: 50; 0: steady clocks)"}, \
        {.name = prefix "stats",                                                                   \
         .help = "tell what each stage of the synchronisation did",                                \
         .flags = OPTION_PER_PART},                                                                \
        {.name = prefix "null", .help = "only read and count the packets"},                        \
        {.name = prefix "graphs",                                                                  \
         .help = "draw each link, as SVG and for gnuplot",                                         \
         .flags = OPTION_PER_PART},                                                                \
        {.name = prefix "graphs-dir",                                                              \
         .argument = "DIR",                                                                        \
         .help = "draw them in this folder (default: graphs-PID)",                                 \
         .flags = OPTION_PER_PART},                                                                \
        {.name = "eval-rtt-file",                                                                  \
         .argument = "FILE",                                                                       \
         .help = "for eval, least round trips: lines of SOURCE DESTINATION MILLISECONDS"},         \
        {.name = "eval-graphs", .help = "LTTV's name", .flags = OPTION_HIDDEN | OPTION_PER_PART},  \
    {                                                                                              \
        .name = "eval-graphs-dir", .argument = "DIR", .help = "LTTV's name",                       \
        .flags = OPTION_HIDDEN | OPTION_PER_PART                                                   \
    }

#endif
