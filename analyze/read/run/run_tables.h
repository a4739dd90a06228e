/* The parts of reading a run file: its machine, its CPUs, then its trials. */
#ifndef TOPO_RUN_TABLES_H
#define TOPO_RUN_TABLES_H

#include "analyze/model/run.h"
#include "analyze/read/run/database.h"

/* The context of every table's visits. */
struct loader {
    struct run *run;
    struct machine *machine;
    struct pool *scratch;
    struct device_row {
        int64_t id;
        size_t index; /* NO_INDEX for a kind that this version lacks */
    } devices[MAX_DEVICES];
    size_t device_count;
    struct flow_row *flows, *latest_flow;
    size_t flow_count;
    bool interleaved; /* some flow's samples are not side by side */
};

/* The index of the device whose id stands in that column, or NO_INDEX. */
size_t row_device(const struct loader *loader, struct row *row, int column);

int read_machine_tables(struct database *database, struct loader *loader, struct error *error);
int read_cpu_tables(struct database *database, struct loader *loader, struct error *error);
int read_trial_tables(struct database *database, struct loader *loader, struct error *error);

#endif
