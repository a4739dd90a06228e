/* The parts of a machine, as a run or a claim lists them. Unknown text is NULL. */
#ifndef TOPO_MACHINE_H
#define TOPO_MACHINE_H

#include "data/lib/device.h"
#include "data/lib/id_set.h"
#include "data/lib/pci.h"
#include "data/lib/pool.h"

#include <stdint.h>

#define NO_INDEX SIZE_MAX

enum {
    UNKNOWN = -1,    /* any number that is not known */
    MAX_NODES = 256, /* a GB200 host shows 34 */
};

enum source {
    SOURCE_MEASURED,
    SOURCE_SIMULATED,
    SOURCE_IMPORTED,
    SOURCE_CLAIMED,
};

struct fact {
    const char *key, *value;
};

struct node {
    int id; /* the operating system's number; everything else refers to a node by its index */
    int socket;
    const char *cpus;     /* "0-19,40-59"; empty when it has none or they are unknown */
    int64_t memory_bytes; /* 0 when unknown */
    bool unverified;      /* the run could not confirm that its buffers were here */
};

struct device {
    enum device_kind kind;
    const char *name, *model, *uuid, *card;
    const char *bus_id; /* spelled as bus_id_format does */
    int ordinal, port;
    const char *pci_class, *pci_vendor, *pci_device; /* "0x030200" */

    /* What the operating system said. Inference never reads these. */
    int claimed_node; /* a node's id */
    const char *claimed_path;
    const char *claimed_link_speed, *claimed_max_link_speed;
    int claimed_link_width, claimed_max_link_width;
    struct fact *facts; /* what its driver said: see data/lib/facts.h */
    size_t fact_count;
};

struct bridge {
    const char *bus_id;
    const char *ids[PCI_ID_COUNT];
};

enum unmeasured_cause {
    UNMEASURED_FAILED, /* or anything else that its reason tells */
    UNMEASURED_LEFT_OUT,
    UNMEASURED_PORT_DOWN,
    UNMEASURED_SWITCH_MANAGER, /* a NIC only in name */
};

/* A device, NUMA node or library that was found, and could not be measured or was lost. */
struct unmeasured {
    const char *name, *bus_id, *reason;
    enum unmeasured_cause cause;
    enum device_kind kind; /* DEVICE_UNKNOWN for what is no GPU or NIC */
    size_t device;         /* if it passed its set-up, and so is among the machine's; or NO_INDEX */
    int node;              /* a NUMA node's id, or UNKNOWN */
};

struct machine {
    struct pool pool; /* owns everything here and in the run or claim around it */
    enum source source;
    struct fact *facts; /* the run table: host, sku, status, gpu_runtime, tool, ... */
    size_t fact_count;
    struct node *nodes;
    size_t node_count;
    struct device *devices;
    size_t device_count;
    struct bridge *bridges; /* those in the devices' claimed paths */
    size_t bridge_count;
    struct unmeasured *unmeasured;
    size_t unmeasured_count;
};

/* Each copies its text, and refuses a repeated id or name and a machine over the limits. The
 * result has every other field unknown, and is valid until the next of its kind is added. */
struct node *machine_add_node(struct machine *machine, int id, struct error *error);
struct device *machine_add_device(struct machine *machine, enum device_kind kind, const char *name,
                                  struct error *error);
int machine_add_fact(struct machine *machine, const char *key, const char *value,
                     struct error *error);
int machine_add_device_fact(struct machine *machine, size_t device, const char *key,
                            const char *value, struct error *error);

/* A copy that is safe to print: control characters and invalid UTF-8 become '?'. NULL stays. */
const char *printable_copy(struct pool *pool, const char *text);
const char *machine_keep_text(struct machine *machine, const char *text); /* in its own pool */

bool equal_texts(const char *a, const char *b); /* NULL counts as empty */

const char *machine_fact(const struct machine *machine, const char *key); /* or NULL */
const char *device_fact(const struct device *device, const char *key);    /* or NULL */
int device_fact_number(const struct device *device, const char *key);     /* or UNKNOWN */
size_t machine_find_node(const struct machine *machine, int id);          /* or NO_INDEX */
size_t machine_find_device(const struct machine *machine, const char *name);
size_t machine_count_devices(const struct machine *machine, enum device_kind kind);
struct device_set machine_devices(const struct machine *machine, enum device_kind kind);
struct device_set machine_all_devices(const struct machine *machine);
/* With those that were found and could not be measured. */
size_t machine_count_all_gpus(const struct machine *machine);
bool machine_has_fact(const struct machine *machine, const char *key, const char *value);
bool machine_is_amd(const struct machine *machine); /* by its GPUs or their runtime */

static inline bool is_gpu(const struct machine *machine, size_t device)
{
    return machine->devices[device].kind == DEVICE_GPU;
}

/* Is it a GPU or NIC that the system shows, but that is not among the machine's devices? */
static inline bool is_left_out(const struct unmeasured *item)
{
    return item->kind != DEVICE_UNKNOWN && item->device == NO_INDEX;
}

/* In any spelling. False unless both are bus ids. */
bool same_bus_id(const char *a, const char *b);
/* Its number among the GPUs in bus order; NO_INDEX unless each has a bus id of its own. */
size_t gpu_place_on_bus(const struct machine *machine, size_t gpu);
/* A CPU moves its data, at any speed, and it makes its port up. */
bool device_is_soft_roce(const struct device *device);
bool device_is_mi300a(const struct device *device);
/* The same kind, model and port rate. Devices of unknown model count as one. */
bool devices_are_siblings(const struct device *a, const struct device *b);
/* Takes from `rest` its first device, and all of that one's siblings. */
struct device_set take_siblings(const struct machine *machine, struct device_set *rest);

struct id_set node_cpus(const struct node *node);
bool node_has_memory(const struct machine *machine, size_t node);

/* "GPU0, GPU1, mlx5_0" */
const char *device_names(const struct machine *machine, const struct device_set *devices,
                         struct pool *pool);

const char *source_name(enum source source);

#endif
