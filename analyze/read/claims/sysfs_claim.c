#include "analyze/read/claims/sysfs_claim.h"

#include "data/lib/pci.h"
#include "data/lib/starts_with.h"

#include <stdio.h>
#include <string.h>

enum {
    MAX_CHAIN = 64, /* real paths hold up to 13 bridges */
};

/* The PCI part of a path such as /sys/devices/pci0000:00/0000:00:03.0/0000:03:00.0. */
struct pci_chain {
    size_t root_length; /* of the path up to its last host bridge; 0 if it has none */
    struct bus_id ids[MAX_CHAIN];
    size_t count; /* from the root port to the device itself */
};

/* "pci0000:00". Behind Intel's VMD a second one follows the first. */
static bool is_host_bridge(const char *part)
{
    const size_t domain_digits = strspn(part + strnlen(part, 3), "0123456789abcdefABCDEF");
    return starts_with(part, "pci") && domain_digits > 0 && part[3 + domain_digits] == ':';
}

static bool parse_chain(struct pci_chain *chain, const char *path)
{
    chain->root_length = chain->count = 0;
    for (const char *part = path; part && *part;) {
        const size_t length = strcspn(part, "/");
        char name[BUS_ID_SIZE + 1]; /* one that is cut short here is still too long for a bus id */
        (void)snprintf(name, sizeof name, "%.*s", (int)length, part);
        if (is_host_bridge(part)) {
            chain->root_length = (size_t)(part - path) + length;
            chain->count = 0;
        } else if (chain->count == MAX_CHAIN) {
            return false;
        } else if (bus_id_parse(&chain->ids[chain->count], name)) {
            chain->count++;
        }
        part += length + (part[length] == '/');
    }
    return chain->root_length > 0 && chain->count > 0;
}

static size_t find_or_add_switch(const struct machine *machine, struct claim *claim,
                                 const struct bus_id *upstream, size_t parent, struct error *error)
{
    char bus_id[BUS_ID_SIZE];
    bus_id_format(upstream, bus_id);
    for (size_t i = 0; i < claim->switch_count; i++)
        if (claim->switches[i].parent == parent && strcmp(claim->switches[i].bus_id, bus_id) == 0)
            return i;
    struct claimed_switch found = {.bus_id = bus_id, .link_width = UNKNOWN, .parent = parent};
    for (size_t i = 0; i < machine->bridge_count; i++)
        if (strcmp(machine->bridges[i].bus_id, bus_id) == 0)
            memcpy(found.ids, machine->bridges[i].ids, sizeof found.ids);
    return claim_add_switch(claim, found, error);
}

/* As in NCCL, every second bridge above a device is a switch's upstream port. */
static int place_device(const struct machine *machine, struct claim *claim, size_t device,
                        const struct pci_chain *chain, struct error *error)
{
    claim->details[device].on_root_bus = chain->count == 1;
    for (size_t i = (chain->count - 1) % 2; i + 1 < chain->count; i += 2) {
        claim->switch_of[device] =
            find_or_add_switch(machine, claim, &chain->ids[i], claim->switch_of[device], error);
        if (claim->switch_of[device] == NO_INDEX)
            return -1;
    }
    return 0;
}

int claim_from_sysfs(const struct machine *machine, struct claim *claim, struct error *error)
{
    claim->format = CLAIM_SYSFS;
    claim->machine = (struct machine){.facts = machine->facts,
                                      .fact_count = machine->fact_count,
                                      .nodes = machine->nodes,
                                      .node_count = machine->node_count,
                                      .devices = machine->devices,
                                      .device_count = machine->device_count};
    if (claim_init_tables(claim, error))
        return -1;

    size_t root_lengths[MAX_DEVICES] = {0};
    for (size_t a = 0; a < machine->device_count; a++) {
        const char *path = machine->devices[a].claimed_path;
        struct pci_chain chain;
        if (!parse_chain(&chain, path))
            continue;
        root_lengths[a] = chain.root_length;
        if (place_device(machine, claim, a, &chain, error))
            return -1;
        for (size_t b = 0; b < a; b++) {
            if (root_lengths[b] == 0)
                continue;
            const bool same_host_bridge =
                root_lengths[b] == chain.root_length &&
                strncmp(path, machine->devices[b].claimed_path, chain.root_length) == 0;
            claim_derive_path(claim, a, b, same_host_bridge);
        }
    }
    return claim_finish(claim, error);
}
