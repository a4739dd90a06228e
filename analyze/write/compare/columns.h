/* The columns of the side-by-side table and chart: runs while they are few, and else shapes. */
#ifndef TOPO_COLUMNS_H
#define TOPO_COLUMNS_H

#include "analyze/judge/fleet/fleet.h"

struct column {
    const char *name;
    struct run_list runs;            /* of one shape */
    const struct summary *reference; /* the best determined of them */
    /* The median over its runs of each run's slowest, median and fastest figure. */
    double slowest[FIGURE_KIND_COUNT], median[FIGURE_KIND_COUNT], fastest[FIGURE_KIND_COUNT];
};

struct columns {
    struct column *items;
    size_t count;
};

enum {
    SPREAD_COUNT = 5,
};

struct spread_point {
    const char *key, *heading;
    double fraction; /* of the machines that lie below it */
};
extern const struct spread_point SPREAD[SPREAD_COUNT];

/* Has it so many machines that their spread says more than a list of them? */
bool has_spread(const struct shape *shape);
/* The points of SPREAD over the medians of its machines; NAN for none. */
void shape_spread(const struct shape *shape, enum figure_kind kind, double *points,
                  struct pool *pool);

/* The few figures by which to choose a SKU. */
struct lead_figure {
    const char *purpose; /* one pointer for a whole group; NULL ends the list */
    enum figure_kind kind;
};
extern const struct lead_figure LEAD_FIGURES[];
bool is_lead(enum figure_kind kind);
/* Do the table and the chart of these columns have a row for it? */
bool columns_show(const struct columns *columns, enum figure_kind kind);

/* A failure marks the pool as exhausted. */
struct columns columns_choose(const struct fleet *fleet, struct pool *pool);

#endif
