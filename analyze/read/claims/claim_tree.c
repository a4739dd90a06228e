#include "analyze/read/claims/claim_tree.h"

#include "data/lib/facts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_LINK = 16,
};

/* Links differ by factors of two. This absorbs line coding, and a rate printed as 0.2. */
static const double RATE_TOLERANCE = 0.15;

int claim_tree_add(struct claim_tree *tree, const struct tree_device *device)
{
    for (size_t i = 0; device->has_bus_id && i < tree->count; i++) {
        const struct tree_device *earlier = &tree->devices[i];
        if (!earlier->has_bus_id || earlier->source == device->source ||
            bus_id_compare(&earlier->id, &device->id) != 0)
            continue;
        const char *bus_id = spell_bus_id(&device->id, &tree->claim->machine.pool);
        if (device->kind != DEVICE_NIC || earlier->kind != DEVICE_NIC)
            return fail(tree->error, "line %zu: bus id %s is on line %zu too; remove one",
                        device->line, bus_id, earlier->line);
        claim_add_note(tree->claim, CLAIM_PITFALL,
                       "line %zu: NIC %s is on line %zu too; only the first is read", device->line,
                       bus_id, earlier->line);
        return 0;
    }
    if (tree->count == MAX_DEVICES)
        return fail(tree->error, "line %zu: more than %d devices; give one machine at a time",
                    device->line, MAX_DEVICES);
    tree->devices[tree->count++] = *device;
    return 0;
}

static int compare_devices(const void *left, const void *right)
{
    const struct tree_device *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    const int order = bus_id_compare(&a->id, &b->id);
    if (order || a->line != b->line)
        return order ? order : a->line < b->line ? -1 : 1;
    return a->port - b->port;
}

/* GPUs are numbered in bus order, as nvidia-smi does; so is whatever else has no name. */
static const char *choose_name(struct machine *machine, const struct tree_device *found)
{
    static const char *const stems[] = {
        [DEVICE_GPU] = "GPU", [DEVICE_NIC] = "NIC", [DEVICE_UNKNOWN] = "PCI"};
    if (found->verbs_name && machine_find_device(machine, found->verbs_name) == NO_INDEX)
        return found->verbs_name;
    if (found->verbs_name && found->port > 0) /* the ports of one mlx4 device */
        return pool_printf(&machine->pool, "%s:%d", found->verbs_name, found->port + 1);
    return pool_printf(&machine->pool, "%s%zu", stems[found->kind],
                       machine_count_devices(machine, found->kind));
}

static int add_device(struct machine *machine, const struct tree_device *found, struct error *error)
{
    struct device *device =
        machine_add_device(machine, found->kind, choose_name(machine, found), error);
    if (!device)
        return fail_within(error, "line %zu: ", found->line);
    const char *bus_id = found->has_bus_id ? spell_bus_id(&found->id, &machine->pool) : NULL;
    device->bus_id = bus_id;
    if (bus_id && found->kind == DEVICE_NIC)
        device->card = pool_printf(&machine->pool, "%.*s%s", (int)strcspn(bus_id, "."), bus_id,
                                   found->other_card ? found->other_card : "");
    if (found->port > 0 && strchr(device->name, ':'))
        device->port = found->port + 1;
    device->model = machine_keep_text(machine, found->model);
    device->pci_class = machine_keep_text(machine, found->pci_class);
    device->pci_vendor = machine_keep_text(machine, found->pci_vendor);
    device->pci_device = machine_keep_text(machine, found->pci_device);
    device->claimed_node = found->node;
    device->claimed_link_speed = machine_keep_text(machine, found->link_speed);
    device->claimed_link_width = found->link_width;
    const size_t index = machine->device_count - 1;
    if (found->port_mbit_per_s > 0 &&
        machine_add_device_fact(machine, index, FACT_PORT_MBIT_PER_S,
                                pool_printf(&machine->pool, "%d", found->port_mbit_per_s), error))
        return -1;
    return found->gpudirect ? machine_add_device_fact(machine, index, FACT_GPUDIRECT_ENABLED,
                                                      found->gpudirect, error)
                            : 0;
}

static void derive_path(struct claim *claim, const struct tree_device *found, size_t a, size_t b)
{
    const bool shows_bridges = found[a].host_bridge != NULL;
    claim_derive_path(claim, a, b, shows_bridges && found[a].host_bridge == found[b].host_bridge);
    struct claimed_pair pair = *claim_pair(claim, a, b);
    if (!shows_bridges && pair.sharing == SHARING_APART &&
        (found[a].node == UNKNOWN || found[b].node == UNKNOWN))
        pair.path = found[a].cpu == found[b].cpu ? PATH_NODE : PATH_SYS;
    claim_set_pair(claim, a, b, pair);
}

int claim_tree_finish(struct claim_tree *tree)
{
    struct claim *claim = tree->claim;
    qsort(tree->devices, tree->count, sizeof *tree->devices, compare_devices);
    for (size_t i = 0; i < tree->count; i++)
        if (add_device(&claim->machine, &tree->devices[i], tree->error))
            return -1;
    if (claim_init_tables(claim, tree->error))
        return -1;
    for (size_t a = 0; a < tree->count; a++) {
        claim->switch_of[a] = tree->devices[a].bridge;
        claim->details[a].cpus = tree->devices[a].cpus;
        for (size_t b = 0; b < a; b++)
            derive_path(claim, tree->devices, a, b);
    }
    return 0;
}

void claim_add_fact(struct claim *claim, const char *key, const char *value)
{
    struct error ignored; /* claim_finish reports an exhausted pool */
    if (value && *value && !machine_fact(&claim->machine, key))
        (void)machine_add_fact(&claim->machine, key, value, &ignored);
}

void claim_link_of_rate(double wire_gb_per_s, const char **link_speed, int *link_width)
{
    static const double speeds[] = {2.5, 5, 8, 16, 32, 64};
    for (int width = WIDEST_LINK; width > 0; width /= 2) {
        for (size_t i = 0; i < COUNT_OF(speeds); i++) {
            if (fabs(wire_gb_per_s / pci_wire_gb_per_s(speeds[i], width) - 1) < RATE_TOLERANCE) {
                *link_speed = nccl_spell_speed(speeds[i]);
                *link_width = width;
                return;
            }
        }
    }
}

void claim_note_links_of_rates(struct claim *claim)
{
    bool named = false;
    for (size_t i = 0; i < claim->machine.device_count; i++)
        named |= claim->machine.devices[i].claimed_link_speed != NULL;
    for (size_t i = 0; i < claim->switch_count; i++)
        named |= claim->switches[i].link_speed != NULL;
    if (named)
        claim_add_note(claim, CLAIM_REMARK,
                       "the claim gives only each PCIe link's rate, so the widest link of that "
                       "rate is shown: Gen4 x16 may be Gen5 x8");
}
