/* Many runs, and what comparing them shows. The steps below run in their order. */
#ifndef TOPO_FLEET_H
#define TOPO_FLEET_H

#include "analyze/judge/fleet/summary.h"

struct run_list {
    struct summary **items;
    size_t count;
};

/* Runs of one SKU that are the same machine, up to numbering. */
struct shape {
    struct sku *sku;
    struct run_list runs;            /* in the order given */
    size_t machines;                 /* the runs that are their machine's latest */
    const struct summary *reference; /* the best determined */
    bool unproven;                   /* it may be an earlier shape after all */
    size_t number;                   /* from 1, over all SKUs */
};

struct sku {
    const char *name;
    struct run_list runs;
    size_t machines;
    struct shape **shapes; /* the usual one first */
    size_t shape_count;
};

/* What changed between two runs. A finding's value is the later one, and its reference the earlier.
 * Its devices are those of `of`. */
struct change {
    struct finding finding;
    const struct summary *of;
};

struct difference {
    const struct summary *before, *after;
    bool same_machine;
    const uint16_t *counterpart; /* per device of `before`, if they have one shape; else NULL */
    struct change *changes;
    size_t change_count;
};

struct fleet {
    struct pool pool;
    struct run_list runs, unreadable;
    const struct summary *golden; /* or NULL */
    double tolerance;             /* the share of a rate that a run may lose against it */
    struct sku **skus;
    size_t sku_count;
    /* Worst first: every machine by its latest run, or every run at the gate; the unreadable too.
     */
    struct run_list rows;
    struct difference *differences; /* of two runs, or each machine's from one run to the next */
    size_t difference_count;
};

/* Runs whose SKU has no name get this one. */
void fleet_name_sku(const struct fleet *fleet, const char *name);
/* A failure in any of these marks the fleet's pool as exhausted. */
void fleet_group_skus(struct fleet *fleet);
void fleet_follow_machines(struct fleet *fleet);
void fleet_group_shapes(struct fleet *fleet);
void fleet_hold_against_peers(struct fleet *fleet);
void fleet_hold_against_golden(struct fleet *fleet); /* in the place of that; it needs no other */
void fleet_find_differences(struct fleet *fleet);
void fleet_rank(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

size_t fleet_count(const struct fleet *fleet, enum outcome outcome); /* among its rows */
bool fleet_has_history(const struct fleet *fleet); /* several runs of some machine */
bool fleet_has_simulated_run(const struct fleet *fleet);
void run_list_add(struct run_list *list, struct summary *run, struct pool *pool);
/* `order` is given two pointers into the list, as by qsort. */
void run_list_sort(struct run_list *list, int (*order)(const void *, const void *));

#endif
