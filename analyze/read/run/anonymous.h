/* A copy of a run file that does not tell whose machine it is. */
#ifndef TOPO_ANONYMOUS_H
#define TOPO_ANONYMOUS_H

#include "analyze/read/run/database.h"

#include <stdio.h>

/* Writes it to `out`. `unknown` gets the keys of the facts that were left out because this version
 * does not know them, or ""; it lives in the pool. */
int run_copy_anonymous(struct database_source source, FILE *out, const char **unknown,
                       struct pool *pool, struct error *error);

#endif
