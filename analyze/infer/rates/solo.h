/* What each device does alone. */
#ifndef TOPO_SOLO_H
#define TOPO_SOLO_H

#include "analyze/infer/rates/rates.h"
#include "analyze/model/topology.h"

/* Each device's best, by_node, two_way and far_penalty. */
void infer_solo_rates(const struct rates *rates, struct topology *topology);
/* Does software, not its place in the machine, set the device's timings? */
bool is_emulated(const struct topology *topology, size_t device);

#endif
