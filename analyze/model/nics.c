#include "analyze/model/nics.h"

#include "analyze/model/device_link.h"
#include "data/lib/facts.h"
#include "data/lib/starts_with.h"

#include <math.h>
#include <string.h>

enum {
    BITS_PER_BYTE = 8,
};

static bool are_known_and_equal(const char *a, const char *b)
{
    return a && b && equal_texts(a, b);
}

struct device_set card_ports(const struct topology *topology, size_t nic)
{
    const struct device *devices = topology->machine->devices;
    /* On a flat bus, NCCL files several cards under one bus id. */
    const bool has_own_bus_ids = topology->machine->source != SOURCE_CLAIMED;
    struct device_set ports = device_set_of(nic);
    FOR_EACH_DEVICE (i, &topology->nics) {
        const size_t group = topology_pair(topology, nic, i)->group;
        if (are_known_and_equal(devices[i].card, devices[nic].card) ||
            (has_own_bus_ids && are_known_and_equal(devices[i].bus_id, devices[nic].bus_id)) ||
            (group != NO_INDEX && topology->groups[group].kind == GROUP_CARD))
            device_set_add(&ports, i);
    }
    return ports;
}

double port_gb_per_s(const struct device *nic)
{
    const double gbit_per_s = device_link_of(nic).port_gbit_per_s;
    return gbit_per_s > 0 ? gbit_per_s / BITS_PER_BYTE : NAN;
}

bool nic_is_infiniband(const struct device *nic)
{
    const char *layer = device_fact(nic, FACT_LINK_LAYER);
    return layer ? equal_texts(layer, "InfiniBand") : equal_texts(nic->pci_class, "0x020700");
}

bool nic_is_efa(const struct device *nic)
{
    return nic->kind == DEVICE_NIC && (equal_texts(nic->pci_vendor, "0x1d0f") ||
                                       equal_texts(device_fact(nic, FACT_LINK_LAYER), "EFA"));
}

/* The kernel's name, and the one that udev gives a NIC that is neither InfiniBand nor RoCE. */
bool is_efa_name(const char *name)
{
    return starts_with(name, "efa_") || starts_with(name, "rdmap");
}
