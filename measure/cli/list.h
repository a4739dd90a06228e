/* --list: what a run would use, and what stands in its way. */
#ifndef TOPO_LIST_H
#define TOPO_LIST_H

#include "measure/record/recorder.h"

void list_print(const struct recorder *recorder, FILE *out);

/* A line for each way in which a run is slower or shows less than it could. */
const char *list_shortfalls(const struct recorder *recorder, const char *prefix);

#endif
