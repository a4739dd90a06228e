/* What the readers of other tools share: their GPUs and rates become a run like our own. */
#ifndef TOPO_IMPORT_H
#define TOPO_IMPORT_H

#include "analyze/read/text/reader.h"
#include "analyze/read/tools/table.h"
#include "data/lib/pci.h"

enum {
    SLOTS_PER_BUS = 32, /* in a PCI address */
    FUNCTIONS_PER_SLOT = 8,
};

/* A GPU as the tool lists it. */
struct listed_gpu {
    const char *model; /* or NULL */
    bool has_bus_id;
    struct bus_id bus_id;
};

struct import {
    const struct reading *reading;
    struct run *run;
    struct listed_gpu gpus[MAX_DEVICES];
    size_t listed_count, list_line;     /* up to the highest number listed, and that one's line */
    size_t gpu_count, first_table_line; /* as the matrices say */
    bool cut_short;
};

/* The model is the first `model_length` bytes. `bus_id` may be NULL. */
int import_list_gpu(struct import *import, size_t line, size_t index, const char *model,
                    size_t model_length, const struct bus_id *bus_id);
/* Refuses a matrix of another size than the earlier ones. */
int import_count_gpus(struct import *import, const struct table *table);
/* Adds the facts and the GPUs, after the last matrix is counted and before the first trial. */
int import_add_machine(struct import *import, const char *tool);

/* The rest can only run out of memory, which marks the machine's pool as exhausted. */

/* Replaces a fact, or adds it. */
void import_set_fact(struct machine *machine, const char *key, const char *value);
/* The report repeats a note as a finding. */
void import_add_note(struct machine *machine, const char *note);
/* The tool's own error, which the report repeats. It makes the run incomplete. */
void import_add_failure(struct machine *machine, const char *failure);

/* One flow of a trial. Without a rate it only made load, and was not timed. */
struct transfer {
    enum op op;
    size_t device, node, peer; /* the last two may be NO_INDEX */
    double gb_per_s;
};

/* These add a trial, unless none of its flows has a rate. */
void import_add_trial(struct run *run, int64_t round, const struct transfer *flows, size_t count);
void import_add_solo(struct run *run, enum op op, size_t device, size_t peer, double gb_per_s);
/* Two GPUs that copy to each other at once, each at `gb_per_s`. */
void import_add_exchange(struct run *run, enum op op, size_t device, size_t peer, double gb_per_s);
void import_add_access(struct run *run, struct peer_access access);

bool import_is_rate(double gb_per_s);

#endif
