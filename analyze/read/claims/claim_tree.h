/* What the readers of PCI trees share: devices found under switches become a claim. */
#ifndef TOPO_CLAIM_TREE_H
#define TOPO_CLAIM_TREE_H

#include "analyze/read/text/reader.h"

struct tree_device {
    enum device_kind kind;
    size_t line; /* from 1 */
    bool has_bus_id;
    struct bus_id id;
    const char *verbs_name, *model, *pci_class, *pci_vendor, *pci_device; /* or NULL */
    const char *link_speed;
    int link_width;
    int port;            /* counts those with the same source, from 0 */
    int port_mbit_per_s; /* or 0 */
    const char
        *other_card;       /* what tells its card from that of the first with its bus id; or NULL */
    const char *gpudirect; /* as FACT_GPUDIRECT_ENABLED; or NULL */
    size_t bridge;         /* its innermost switch, or NO_INDEX */
    int node;              /* or UNKNOWN */
    const char *cpus;      /* where the node is unknown; or NULL */
    const void *cpu;       /* devices with different ones are SYS apart */
    const void *host_bridge; /* or NULL where none is shown */
    const void *source;      /* for the reader's own use */
};

struct claim_tree {
    struct claim *claim;
    struct error *error;
    struct tree_device devices[MAX_DEVICES];
    size_t count;
};

/* Ports may share a bus id. A repeated NIC is dropped with a note; a repeated GPU is an error. */
int claim_tree_add(struct claim_tree *tree, const struct tree_device *device);
/* Sorts the devices, GPUs first and in bus order, and gives the claim them and their paths. */
int claim_tree_finish(struct claim_tree *tree);

/* Adds a fact about the machine, unless it is known already or `value` is NULL or empty. */
void claim_add_fact(struct claim *claim, const char *key, const char *value);

/* The widest PCIe link of this rate on the wire. Leaves both alone if there is none. */
void claim_link_of_rate(double wire_gb_per_s, const char **link_speed, int *link_width);
/* Says that the claim's links were named so. */
void claim_note_links_of_rates(struct claim *claim);

#endif
