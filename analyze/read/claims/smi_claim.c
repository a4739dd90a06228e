/* From the cells of `nvidia-smi topo -m` to nodes, switches and links. */
#include "analyze/read/claims/smi_table.h"

#include "data/lib/id_set.h"

#include <string.h>

/* The cell of a pair, from whichever row has it. */
static const struct smi_cell *pair_cell(const struct smi_table *table, size_t a, size_t b)
{
    const struct smi_cell *cell = smi_table_cell(table, a, b);
    return cell->kind != SMI_ABSENT ? cell : smi_table_cell(table, b, a);
}

static int check_symmetry(const struct smi_table *table, struct error *error)
{
    for (size_t a = 0; a < table->device_count; a++) {
        for (size_t b = 0; b < a; b++) {
            const struct smi_cell *there = smi_table_cell(table, a, b);
            const struct smi_cell *back = smi_table_cell(table, b, a);
            if (there->kind == SMI_ABSENT || back->kind == SMI_ABSENT ||
                (there->path == back->path && there->link == back->link &&
                 there->link_count == back->link_count))
                continue;
            return fail(error,
                        "line %zu: the cell from %s to %s differs from the one back on line %zu; "
                        "copy the matrix again",
                        table->devices[a].line, table->devices[a].label, table->devices[b].label,
                        table->devices[b].line);
        }
    }
    return 0;
}

static struct id_set cpus_of(const struct smi_device *device)
{
    struct id_set cpus;
    (void)id_set_parse_list(&cpus, device->cpus ? device->cpus : "");
    return cpus;
}

static bool share_cpus(const struct smi_device *a, const struct smi_device *b)
{
    struct id_set common = cpus_of(a);
    const struct id_set others = cpus_of(b);
    id_set_intersect(&common, &others);
    return id_set_count(&common) > 0;
}

static size_t count_rows_with(const struct smi_table *table, const char *cpus)
{
    size_t count = 0;
    for (size_t i = 0; i < table->device_count; i++)
        count += table->devices[i].cpus && strcmp(table->devices[i].cpus, cpus) == 0;
    return count;
}

/* Two rows' CPUs are the same or apart. Of two that overlap, the rarer or shorter was clipped. */
static void drop_clipped_cpus(struct smi_table *table, struct claim *claim)
{
    for (size_t i = 0; i < table->device_count; i++) {
        struct smi_device *device = &table->devices[i];
        for (size_t j = 0; device->cpus && j < table->device_count; j++) {
            const struct smi_device *other = &table->devices[j];
            if (!other->cpus || strcmp(device->cpus, other->cpus) == 0 ||
                (device->node != other->node && device->node != UNKNOWN) ||
                !share_cpus(device, other))
                continue;
            const size_t rows = count_rows_with(table, device->cpus);
            const size_t other_rows = count_rows_with(table, other->cpus);
            if (rows > other_rows ||
                (rows == other_rows && strlen(device->cpus) > strlen(other->cpus)))
                continue;
            claim_add_note(claim, CLAIM_DAMAGE,
                           "line %zu: %s's CPUs %.40s look clipped beside %s's %.40s and are left "
                           "out; copy the matrix again",
                           device->line, device->label, device->cpus, other->label, other->cpus);
            device->cpus = NULL;
        }
    }
}

static const char *cpus_of_node(const struct smi_table *table, int node, struct pool *pool)
{
    struct id_set all = {0};
    for (size_t i = 0; i < table->device_count; i++) {
        if (table->devices[i].node != node)
            continue;
        if (table->devices[i].cpus_cut)
            return "";
        const struct id_set cpus = cpus_of(&table->devices[i]);
        id_set_unite(&all, &cpus);
    }
    return id_set_list(&all, pool);
}

static int add_nodes(const struct smi_table *table, struct claim *claim, struct error *error)
{
    struct id_set ids = {0};
    for (size_t i = 0; i < table->device_count; i++)
        id_set_add(&ids, table->devices[i].node);
    FOR_EACH_ID (id, &ids) {
        struct node *node = machine_add_node(&claim->machine, id, error);
        if (!node)
            return -1;
        node->cpus = cpus_of_node(table, id, &claim->machine.pool);
    }
    return 0;
}

static bool is_within_node(enum path_class path)
{
    return path != PATH_UNKNOWN && path != PATH_SYS;
}

/* nvidia-smi gives a NIC no affinity. It has that of the GPUs on its node, if they agree. */
static void inherit_affinity(struct smi_table *table, size_t nic)
{
    const struct smi_device *near = NULL;
    for (size_t i = 0; i < table->device_count; i++) {
        const struct smi_device *gpu = &table->devices[i];
        if (!smi_is_gpu(gpu->label) || !is_within_node(pair_cell(table, nic, i)->path) ||
            (gpu->node == UNKNOWN && !gpu->cpus))
            continue;
        if (near && (near->node != gpu->node ||
                     (gpu->node == UNKNOWN && strcmp(near->cpus, gpu->cpus) != 0)))
            return;
        near = gpu;
    }
    if (near) {
        table->devices[nic].node = near->node;
        table->devices[nic].cpus = near->cpus;
        table->devices[nic].cpus_cut = near->cpus_cut;
    }
}

static int add_devices(struct smi_table *table, struct claim *claim, struct error *error)
{
    for (size_t i = 0; i < table->device_count; i++) {
        const struct smi_device *row = &table->devices[i];
        const enum device_kind kind = smi_is_gpu(row->label) ? DEVICE_GPU : DEVICE_NIC;
        if (kind == DEVICE_NIC && row->node == UNKNOWN && !row->cpus)
            inherit_affinity(table, i);
        struct device *device = machine_add_device(&claim->machine, kind, row->name, error);
        if (!device)
            return -1;
        device->claimed_node = row->node;
    }
    if (claim_init_tables(claim, error))
        return -1;
    bool noted = false;
    for (size_t i = 0; i < table->device_count; i++) {
        const struct smi_device *row = &table->devices[i];
        struct claimed_device *details = &claim->details[i];
        *(row->cpus_cut ? &details->first_cpus : &details->cpus) =
            machine_keep_text(&claim->machine, row->cpus);
        if (!details->first_cpus || noted)
            continue;
        claim_add_note(claim, CLAIM_DAMAGE,
                       "line %zu: nvidia-smi cuts a long CPU list short, so %s's %s and any like "
                       "it are incomplete and are left out; lstopo --of xml has the whole lists",
                       row->line, row->label, row->cpus);
        noted = true;
    }
    return 0;
}

static bool lie_on_different_nodes(const struct smi_device *a, const struct smi_device *b)
{
    if (a->node != UNKNOWN && b->node != UNKNOWN)
        return a->node != b->node;
    return a->cpus && b->cpus && !share_cpus(a, b);
}

/*
 * An NV# cell hides the PCIe path. In a tree, a device that is nearer to one of two than to the
 * other tells it: the path between the two is the farther one.
 */
static enum path_class deduce_path(const struct smi_table *table, size_t a, size_t b)
{
    for (size_t third = 0; third < table->device_count; third++) {
        const enum path_class to_a = pair_cell(table, third, a)->path;
        const enum path_class to_b = pair_cell(table, third, b)->path;
        if (to_a != PATH_UNKNOWN && to_b != PATH_UNKNOWN && (to_a != to_b || to_a == PATH_PIX))
            return to_a > to_b ? to_a : to_b;
    }
    return lie_on_different_nodes(&table->devices[a], &table->devices[b]) ? PATH_SYS : PATH_UNKNOWN;
}

static void read_pairs(const struct smi_table *table, struct claim *claim)
{
    for (size_t a = 0; a < table->device_count; a++) {
        for (size_t b = 0; b < a; b++) {
            const struct smi_cell *cell = pair_cell(table, a, b);
            const bool are_gpus =
                smi_is_gpu(table->devices[a].label) && smi_is_gpu(table->devices[b].label);
            struct claimed_pair pair = {.link_count = UNKNOWN};
            pair.path = cell->kind == SMI_PATH ? cell->path : deduce_path(table, a, b);
            pair.sharing = pair.path > PATH_PXB ? SHARING_APART : SHARING_UNDETERMINED;
            pair.link_stated = are_gpus && cell->path != PATH_UNKNOWN && !table->pcie_only;
            if (are_gpus && cell->kind == SMI_LINK) {
                pair.link = cell->link;
                pair.link_count = cell->link_count;
                pair.link_stated = true;
            }
            claim_set_pair(claim, a, b, pair);
        }
    }
}

/* Adds the devices that `device` reaches by steps of class `farthest` or nearer. */
static void gather(const struct claim *claim, size_t device, enum path_class farthest,
                   struct device_set *members)
{
    device_set_add(members, device);
    for (size_t other = 0; other < claim->machine.device_count; other++) {
        const enum path_class path = claim_pair(claim, device, other)->path;
        if (!device_set_has(members, other) && path != PATH_UNKNOWN && path <= farthest)
            gather(claim, other, farthest, members);
    }
}

/* PXB joins the devices of an outer switch, and then PIX those of an inner one. */
static int add_switches(struct claim *claim, enum path_class level, struct error *error)
{
    struct device_set rest = machine_all_devices(&claim->machine);
    FOR_EACH_DEVICE (first, &rest) {
        struct device_set members = {0};
        gather(claim, first, level, &members);
        device_set_subtract(&rest, &members);
        if (device_set_count(&members) < 2)
            continue;
        const struct claimed_switch bridge = {.link_width = UNKNOWN,
                                              .parent = claim->switch_of[first]};
        const size_t index = claim_add_switch(claim, bridge, error);
        if (index == NO_INDEX)
            return -1;
        FOR_EACH_DEVICE (member, &members)
            claim->switch_of[member] = index;
    }
    return 0;
}

static void mark_shared_pairs(const struct smi_table *table, struct claim *claim)
{
    bool noted = false;
    for (size_t a = 0; a < table->device_count; a++) {
        for (size_t b = 0; b < a; b++) {
            struct claimed_pair pair = *claim_pair(claim, a, b);
            if (claim_common_switch(claim, a, b) == NO_INDEX)
                continue;
            if (pair.sharing != SHARING_APART) {
                pair.sharing = SHARING_SHARED;
                claim_set_pair(claim, a, b, pair);
            } else if (!noted) {
                claim_add_note(claim, CLAIM_DAMAGE,
                               "line %zu: %s and %s are %s, yet other cells put them behind one "
                               "switch; copy the matrix again",
                               table->devices[b].line, table->devices[b].label,
                               table->devices[a].label, path_class_name(pair.path));
                noted = true;
            }
        }
    }
}

int smi_claim_build(struct smi_table *table, struct claim *claim, struct error *error)
{
    drop_clipped_cpus(table, claim);
    if (check_symmetry(table, error) || add_nodes(table, claim, error) ||
        add_devices(table, claim, error))
        return -1;
    read_pairs(table, claim);
    if (add_switches(claim, PATH_PXB, error) || add_switches(claim, PATH_PIX, error))
        return -1;
    mark_shared_pairs(table, claim);
    return 0;
}
