/* Writes a file whole or not at all: a failure leaves an existing file as it was. */
#ifndef TOPO_OUTPUT_H
#define TOPO_OUTPUT_H

#include "data/lib/pool.h"

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream; /* write here; it is held in memory until the commit */
    char *bytes;
    size_t size;
    /* Optional: what follows, if it is too large to hold. Only its writes may fail. */
    void (*write_rest)(FILE *file, const void *subject);
    const void *subject;
};

int output_open(struct output *output, struct error *error);
/* Each closes the output, and discarding a closed one does nothing. A `path` of NULL or "-" means
 * standard output. */
int output_commit(struct output *output, const char *path, bool executable, struct error *error);
void output_discard(struct output *output);

/* Frees a writer's pool. Gives 0, or -1 with an error if it was exhausted. */
int writer_finish(struct pool *pool, struct error *error);

/* mkdir -p */
int output_make_folder(const char *path, struct error *error);

#endif
