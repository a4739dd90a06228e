/* What nvbandwidth's tests mean, whether they came as text or as JSON. */
#ifndef TOPO_NVBANDWIDTH_H
#define TOPO_NVBANDWIDTH_H

#include "analyze/read/tools/import.h"

enum nvbandwidth_test {
    NVB_HOST_TO_DEVICE,
    NVB_DEVICE_TO_HOST,
    NVB_HOST_TO_ALL,
    NVB_ALL_TO_HOST,
    NVB_TWO_WAY_TO_DEVICE,
    NVB_TWO_WAY_TO_HOST,
    NVB_PEER_WRITE,
    NVB_PEER_READ,
    NVB_TWO_WAY_WRITE,
    NVB_TWO_WAY_READ,
    NVB_ONE_TO_ALL,
    NVB_LOCAL_COPY,
    NVB_TEST_COUNT,
};

enum nvbandwidth_engine {
    NVB_COPY_ENGINE,
    NVB_KERNEL,
    NVB_ENGINE_COUNT,
};

struct nvbandwidth_case {
    enum nvbandwidth_engine engine;
    enum nvbandwidth_test test;
    enum table_shape shape;
};

struct nvbandwidth {
    struct import import;
    struct table tables[NVB_ENGINE_COUNT][NVB_TEST_COUNT];
    bool peers_waived; /* no two GPUs have peer access */
    bool multinode;    /* some test spans hosts */
    const char *host;  /* or NULL */
    const char *note;  /* for the report; or NULL */
};

extern const char *const nvbandwidth_failures[];

/* False for a test that says nothing about the topology. */
bool nvbandwidth_find_case(struct nvbandwidth_case *found, const char *name);

/* Its bit among an output's tests, or 0. */
uint64_t nvbandwidth_case_bit(const char *name);
/* As nvbandwidth_list_gpu, for telling whether two outputs are of one machine. */
void nvbandwidth_describe_gpu(struct text_contents *contents, const char *entry, struct pool *pool);

/* "0: Tesla T4 (00000000:18:00): (host)", where all after the model is optional. Other text, and
 * NULL, is ignored. */
int nvbandwidth_list_gpu(struct nvbandwidth *results, size_t line, const char *entry);
/* `is_total`: each cell is the sum of both directions. */
int nvbandwidth_add_table(struct nvbandwidth *results, const struct nvbandwidth_case *test,
                          struct table table, bool is_total);
void nvbandwidth_add_waiver(struct nvbandwidth *results, const char *name, const char *reason);

/* Fills the run. */
int nvbandwidth_finish(struct nvbandwidth *results);

#endif
