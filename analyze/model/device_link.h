/* A device's own links as its driver reports them: PCIe, and a NIC's port. */
#ifndef TOPO_DEVICE_LINK_H
#define TOPO_DEVICE_LINK_H

#include "analyze/model/machine.h"

/* Each is 0 when unknown. */
struct pcie_state {
    int generation, width;
};

struct device_link {
    struct pcie_state now, max;
    struct pcie_state final; /* after the trials, if it changed */
    const char *host_link;   /* in place of PCIe, which is then unknown: "C2C"; or NULL */
    double port_gbit_per_s;  /* 0 when unknown */
};

struct device_link device_link_of(const struct device *device);
struct pcie_state pcie_state_stated(const char *speed, int width); /* by a file or sysfs */
double pcie_state_gt_per_s(struct pcie_state state);
/* GB/s on the wire; NAN when either part is unknown. */
double pcie_state_gb_per_s(struct pcie_state state);
/* Is its generation or its width known to be lower? */
bool pcie_state_is_below(struct pcie_state state, struct pcie_state other);
/* "Gen4 x16", "x8" or "" */
const char *pcie_state_name(struct pcie_state state, struct pool *pool);
/* "Gen4 x8 (of Gen4 x16), 200 Gb/s", or as much of that as is known. */
const char *device_link_text(const struct device *device, struct pool *pool);

#endif
