/*
 * The PCI tree that exports and placement go by. For a run it holds the measured groups that are no
 * host limits, and every switch in sysfs that no trial refutes; for a claim, the claim's switches.
 */
#ifndef TOPO_PCI_TREE_H
#define TOPO_PCI_TREE_H

#include "analyze/model/claim.h"
#include "analyze/model/pci_link.h"
#include "analyze/model/switches.h"

/* A link and the devices behind it. */
struct pci_branch {
    struct device_set devices;
    const struct group *group;          /* if it was measured */
    const struct claimed_switch *shown; /* if sysfs or the claim shows it; it may be both */
    size_t depth;                       /* among the switches shown */
    size_t parent;                      /* an earlier branch, or NO_INDEX */
    size_t node;                        /* or NO_INDEX */
    int socket;                         /* or UNKNOWN */
    struct pci_link link;
};

struct refuted_switch {
    struct device_set devices;
    enum refutation_kind reason;
};

struct pci_tree {
    const struct topology *topology;
    struct pci_branch *branches; /* outer before inner */
    size_t branch_count;
    size_t branch_of[MAX_DEVICES]; /* the innermost, or NO_INDEX */
    struct pci_link link_of[MAX_DEVICES];
    struct refuted_switch *refuted; /* shown by sysfs, and left out */
    size_t refuted_count;
    size_t conflict; /* a device that shares a link with one of another NUMA node, or NO_INDEX */
};

/* The innermost branch that holds both, or NO_INDEX. */
size_t pci_tree_common(const struct pci_tree *tree, size_t a, size_t b);
size_t pci_tree_outermost(const struct pci_tree *tree, size_t device); /* or NO_INDEX */

#endif
