/* The files that compare's operands stand for, each with its label. */
#ifndef TOPO_FILES_H
#define TOPO_FILES_H

#include "analyze/judge/fleet/fleet.h"
#include "data/lib/options.h"

struct file {
    const char *path;
    const char *label;    /* or NULL */
    size_t operand;       /* the one that it came from */
    bool is_empty_folder; /* given by the user, so the gate must not pass over it */
    struct run_list
        runs;         /* what it held, and each host that could not be read; NULL for no memory */
    struct pool pool; /* of that list, since each file has its own thread */
};

struct files {
    struct file *items;
    size_t count;
};

/* Folders are read recursively, in name order. A label is NAME, or PATH=NAME. */
int files_list(struct files *files, const struct operands *operands,
               const struct option_list *labels, struct pool *pool, struct error *error);

/* Reads files and folders on `jobs` threads; 0 means one a core. What cannot be read is listed. */
int fleet_load(struct fleet *fleet, const struct operands *operands,
               const struct option_list *labels, size_t jobs, struct error *error);

/* Adds the check `network` to the runs of each launch. It goes before fleet_rank. */
void fleet_check_networks(struct fleet *fleet);

#endif
