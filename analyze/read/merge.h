/* What two tools say of one machine, laid side by side. */
#ifndef TOPO_MERGE_H
#define TOPO_MERGE_H

#include "analyze/model/run.h"

/* The device of `lead` that is the same as `device` of `other`, or NO_INDEX if that is not sure. */
size_t machine_find_same(const struct machine *lead, const struct machine *other, size_t device);
/* Can their GPUs be matched one to one? */
bool machines_have_same_gpus(const struct machine *lead, const struct machine *other);

/* Adds the kinds of trial that `lead` has none of. The two have the same GPUs. A failure
 * marks the lead's pool as exhausted. */
void run_fill_in(struct run *lead, const struct run *other);

#endif
