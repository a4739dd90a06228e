/* What the machine has. It holds no pointers, so the supervisor and its children can share it. */
#ifndef TOPO_INVENTORY_H
#define TOPO_INVENTORY_H

#include "data/lib/device.h"
#include "data/lib/id_set.h"
#include "data/lib/op.h"
#include "data/lib/pci.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_NODES = 128, /* a GB200 shows 34 */
    MAX_OMISSIONS = 2 * MAX_DEVICES + MAX_NODES,
    NAME_SIZE = 72, /* a verbs name of 64 bytes, and a port */
    TEXT_SIZE = 512,
    MAX_FACTS = 32,
};

/* Fills a char array, cutting what does not fit. */
#define SET_TEXT(array, ...) set_text(array, sizeof(array), __VA_ARGS__)
void set_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);

enum placement {
    PLACEMENT_NONE,
    PLACEMENT_UNVERIFIED,
    PLACEMENT_VERIFIED,
};

struct node {
    int id;
    int socket; /* or -1 */
    struct id_set cpus, allowed_cpus;
    size_t memory_bytes, cache_bytes;
    bool usable; /* our buffers may go here */
    enum placement placement;
    bool unbound;     /* mbind was refused, so nothing holds the arena's pages here */
    bool pages_moved; /* during the run, so that its trials measured another node */
    size_t arena_bytes;
};

/* Rows for the run file's `run` or `device_fact` table, with the keys of data/lib/facts.h. */
struct facts {
    struct {
        char key[32], value[TEXT_SIZE / 2];
    } items[MAX_FACTS];
    size_t count;
};

/* A PCIe link's state. Each is 0 when unknown. */
struct pcie_reading {
    int generation, width;
};

struct device {
    enum device_kind kind;
    bool usable;      /* once false, an omission says why */
    bool off_network; /* the user left it out, or it only manages NVSwitches */
    char name[NAME_SIZE], verbs_name[NAME_SIZE], card[NAME_SIZE], uuid[NAME_SIZE];
    char model[TEXT_SIZE];
    char bus_id[BUS_ID_SIZE];       /* like the other texts, empty when unknown */
    char top_switch[BUS_ID_SIZE];   /* the outermost PCIe switch that sysfs shows above it */
    int ordinal;                    /* of a GPU, or -1 */
    int port;                       /* of a NIC, or -1 */
    double port_gbit_per_s;         /* or 0 */
    enum op latency_op;             /* its best: OP_PING, unless set-up has loaded a kernel */
    bool has_opened;                /* in any worker */
    struct pcie_reading first_link; /* before any trial */
    struct facts facts;
};

/* From a GPU or a NIC to a GPU's memory. The first four are only of GPUs. */
struct peer_access {
    bool accessible;
    signed char direct; /* 1 if the runtime reports a direct link, 0 if not, or -1 */
    bool relayed;       /* over xGMI, by other GPUs */
    int links;          /* of xGMI, as the driver counts them; or 0 */
    bool broken;        /* copies failed, and are not tried again */
    bool withheld;      /* it is not tried at all, since that could harm the host */
};

/* Something that was found and cannot be measured. */
struct omission {
    char kind[sizeof "library"], name[2 * NAME_SIZE], bus_id[BUS_ID_SIZE], reason[TEXT_SIZE];
    bool requested; /* by the user, who need not be told */
};

struct library {
    bool loaded;
    char name[TEXT_SIZE];    /* as opened */
    char absence[TEXT_SIZE]; /* what was looked for, when it gave no device */
};

struct inventory {
    struct node nodes[MAX_NODES];
    size_t node_count;
    struct id_set allowed_cpus;
    /* When sorted, `nodes` are the classes of the pages of this one: see page_classes.h. */
    struct node shown_node;
    bool sorted, classes_are_recorded;

    struct device devices[MAX_DEVICES]; /* GPUs first, in bus order */
    size_t device_count;
    struct peer_access peers[MAX_DEVICES][MAX_DEVICES];

    struct library gpu_library, verbs_library;
    bool hip;
    int gpu_runtime_version, gpu_driver_version;
    bool peer_dma_is_unsafe; /* over PCIe, because of the IOMMU */
    size_t nic_buffer_bytes; /* what each NIC may register on a node; 0 for the whole arena */

    struct facts facts; /* of the whole run */

    struct omission omissions[MAX_OMISSIONS];
    size_t omission_count;
};

/* Adds or replaces a fact. The recorder stores them all at a run's start, and again at its end. */
void facts_set(struct facts *facts, const char *key, const char *format, ...) PRINTF_LIKE(3, 4);
void facts_set_if_known(struct facts *facts, const char *key, long long number); /* not negative */
const char *facts_get(const struct facts *facts, const char *key);               /* or NULL */

/* Is it known that copies between the two stay off PCIe? */
static inline bool peers_avoid_pcie(const struct peer_access *access)
{
    return access->direct > 0 || access->relayed;
}

static inline bool devices_share_switch(const struct device *a, const struct device *b)
{
    return a->top_switch[0] && strcmp(a->top_switch, b->top_switch) == 0;
}

/* A zeroed, usable device; or NULL, with an omission, when there are too many. */
struct device *inventory_add_device(struct inventory *inventory, enum device_kind kind,
                                    const char *name);
/* Each gives an index, or -1. */
int inventory_find_device(const struct inventory *inventory, const char *name);
int inventory_find_node(const struct inventory *inventory, int id);

struct device_set inventory_of_kind(const struct inventory *inventory, enum device_kind kind);
struct device_set inventory_usable(const struct inventory *inventory);
struct device_set inventory_usable_of(const struct inventory *inventory, enum device_kind kind);
size_t inventory_usable_devices(const struct inventory *inventory, enum device_kind kind);
size_t inventory_usable_nodes(const struct inventory *inventory);

void inventory_omit(struct inventory *inventory, const char *kind, const char *name,
                    const char *bus_id, const char *reason);
/* These also mark it unusable. */
void inventory_omit_device(struct inventory *inventory, struct device *device, const char *reason);
void inventory_omit_node(struct inventory *inventory, struct node *node, const char *reason);
/* Those from `first` on. Like ones with one reason share a line. */
void inventory_print_omissions(const struct inventory *inventory, size_t first, bool requested_too,
                               const char *prefix, FILE *out);

#endif
