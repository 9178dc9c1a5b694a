/* Limits between straight clocks at instants that all clocks share.
 *
 * Polygons take each limit alone, and so learn of a neighbour only at the times of their messages.
 * What two messages imply at other times is then lost, a little more at every host on the way.
 */
#ifndef WEFT_SYNC_REDUCE_INSTANTS_H
#define WEFT_SYNC_REDUCE_INSTANTS_H

#include "sync/reduce/fit.h"
#include "sync/solve/polygons.h"

/* For a fit of one segment, whose clocks are the lines. False when memory runs out. */
bool weft_add_instant_limits(const struct fit *fit, struct polygons *polygons);

#endif
