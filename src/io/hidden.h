/* Where an output is made before it takes its name. */
#ifndef WEFT_IO_HIDDEN_H
#define WEFT_IO_HIDDEN_H

#include <weft/api.h>

#include "base/arena.h"

/* Makes a file, open for writing, or with a NULL `descriptor` a folder. It is beside `final_path`,
 * and named with a dot so that a search for traces passes over it. Errors speak of `name`. */
enum weft_status weft_hidden_create(struct arena *arena, const char *final_path, const char *name,
                                    int *descriptor, const char **path, struct weft_error **error);

/* Moves the files of a hidden folder into `folder`, whose other files stay. */
enum weft_status weft_hidden_move_files(const char *hidden, const char *folder,
                                        struct weft_error **error);

/* Removes a hidden folder and all in it. Accepts NULL. */
void weft_hidden_remove(const char *hidden);

#endif
