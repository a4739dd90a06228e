#include "analyze/infer/tree/tree.h"

#include <math.h>
#include <stdlib.h>

static struct refutation refute(const struct pci_tree *tree, const struct pci_branch *branch)
{
    struct shown_switch shown = {.members = branch->devices,
                                 .most_gb_per_s = pci_link_gb_per_s(pci_link_widest())};
    for (size_t i = 0; i < tree->topology->machine->device_count; i++) {
        if (!device_set_has(&branch->devices, i))
            device_set_add(&shown.outsiders, i);
        else if (tree->link_of[i].width == 0) /* no PCIe link explains its rate */
            device_set_add(&shown.off_pcie, i);
    }
    return switch_refutation(tree->topology, &shown);
}

static void add_switch(struct pci_tree *tree, const struct pci_branch *shown)
{
    struct pci_branch *twin = NULL;
    for (size_t i = 0; i < tree->branch_count && tree->branches[i].group; i++) {
        struct pci_branch *group = &tree->branches[i];
        /* An uplink that part of a switch shares with an outsider lies above the whole switch. */
        if (device_sets_cross(&group->devices, &shown->devices))
            device_set_unite(&group->devices, &shown->devices);
        if (!group->shown && group->group->kind == GROUP_UPLINK &&
            device_set_equal(&group->devices, &shown->devices))
            twin = group;
    }
    if (twin) {
        twin->shown = shown->shown;
        twin->depth = shown->depth;
    } else {
        tree->branches[tree->branch_count++] = *shown;
    }
}

static void add_groups(struct pci_tree *tree)
{
    const struct topology *topology = tree->topology;
    for (size_t i = 0; i < topology->group_count; i++) {
        if (topology->groups[i].maybe_host_limit)
            continue;
        struct pci_branch *branch = &tree->branches[tree->branch_count++];
        branch->group = &topology->groups[i];
        branch->depth = branch->group->kind == GROUP_CARD ? SIZE_MAX : 0;
        branch->devices = branch->group->members;
    }
}

static int outer_first(const void *left, const void *right)
{
    const struct pci_branch *a = left, *b = right;
    if (device_set_count(&a->devices) != device_set_count(&b->devices))
        return device_set_count(&a->devices) > device_set_count(&b->devices) ? -1 : 1;
    if (a->depth != b->depth)
        return a->depth < b->depth ? -1 : 1;
    return device_set_compare(&a->devices, &b->devices);
}

/* One branch for each of the claim's switches, outer first. Those that hold nothing come last. */
static struct pci_branch *list_switches(const struct claim *claim, bool trust_links,
                                        struct pool *pool)
{
    const size_t count = claim->switch_count;
    struct pci_branch *branches = pool_alloc(pool, count, sizeof *branches);
    if (!branches)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const struct claimed_switch *shown = &claim->switches[i];
        branches[i].shown = shown;
        if (trust_links)
            branches[i].link = pci_link_stated(shown->link_speed, shown->link_width);
        for (size_t up = shown->parent; up != NO_INDEX; up = claim->switches[up].parent)
            branches[i].depth++;
    }
    for (size_t device = 0; device < claim->machine.device_count; device++)
        for (size_t up = claim->switch_of[device]; up != NO_INDEX; up = claim->switches[up].parent)
            device_set_add(&branches[up].devices, device);
    qsort(branches, count, sizeof *branches, outer_first);
    return branches;
}

static int add_branches(struct pci_tree *tree, const struct claim *claim, bool measured,
                        struct pool *pool, struct error *error)
{
    const struct pci_branch *switches = list_switches(claim, !measured, pool);
    tree->branches =
        pool_alloc(pool, claim->switch_count + tree->topology->group_count, sizeof *tree->branches);
    tree->refuted = pool_alloc(pool, claim->switch_count, sizeof *tree->refuted);
    if (!switches || !tree->branches || !tree->refuted)
        return fail_no_memory(error);
    if (measured)
        add_groups(tree);
    for (size_t i = 0; i < claim->switch_count && device_set_count(&switches[i].devices) > 0; i++) {
        const enum refutation_kind reason =
            measured ? refute(tree, &switches[i]).kind : REFUTED_NOT;
        if (reason == REFUTED_NOT)
            add_switch(tree, &switches[i]);
        else
            tree->refuted[tree->refuted_count++] =
                (struct refuted_switch){switches[i].devices, reason};
    }
    return 0;
}

static void nest(struct pci_tree *tree)
{
    qsort(tree->branches, tree->branch_count, sizeof *tree->branches, outer_first);
    for (size_t i = 0; i < tree->branch_count; i++) {
        struct pci_branch *branch = &tree->branches[i];
        const struct home home = home_of(tree->topology, &branch->devices);
        branch->node = home.node;
        branch->socket = home.socket;
        if ((home.nodes_differ || home.sockets_differ) && tree->conflict == NO_INDEX)
            tree->conflict = device_set_first(&branch->devices);
        branch->parent = tree->branch_of[device_set_first(&branch->devices)];
        FOR_EACH_DEVICE (device, &branch->devices)
            tree->branch_of[device] = i;
    }
}

static void raise_link(struct pci_link *link, struct pci_link least)
{
    if (pci_link_faster(least, *link))
        *link = least;
}

/*
 * An uplink that was seen full in one direction is as fast as that. Of any other only a lower
 * bound is known, so it is taken to be as fast as the links below it too.
 */
static void rate_branch(struct pci_tree *tree, size_t index)
{
    struct pci_branch *branch = &tree->branches[index];
    const struct group *group = branch->group;
    const double capacity = group ? group->gb_per_s : NAN;
    const bool has_capacity = group && !isnan(capacity) && group->kind == GROUP_UPLINK;
    bool seen_full = has_capacity && !group->rate_from_loopback;
    struct device_set on_pcie = {0};
    FOR_EACH_DEVICE (device, &branch->devices) {
        if (tree->link_of[device].width > 0)
            device_set_add(&on_pcie, device);
        seen_full |= has_capacity && tree->topology->devices[device].narrow_uplink;
    }
    FOR_EACH_DEVICE (device, &on_pcie)
        if (!seen_full)
            raise_link(&branch->link, tree->link_of[device]);
    for (size_t inner = index + 1; !seen_full && inner < tree->branch_count; inner++)
        if (tree->branches[inner].parent == index)
            raise_link(&branch->link, tree->branches[inner].link);
    raise_link(
        &branch->link,
        pci_link_for_rate(isnan(capacity) ? most_carried(tree->topology, &on_pcie) : capacity));
}

int pci_tree_build(struct pci_tree *tree, const struct topology *topology,
                   const struct claim *shown, struct pool *pool, struct error *error)
{
    const struct machine *machine = topology->machine;
    const bool is_claim = machine->source == SOURCE_CLAIMED;
    *tree = (struct pci_tree){.topology = topology, .conflict = NO_INDEX};
    for (size_t i = 0; i < machine->device_count; i++) {
        const struct device *device = &machine->devices[i];
        tree->branch_of[i] = NO_INDEX;
        tree->link_of[i] =
            is_claim ? pci_link_stated(device->claimed_link_speed, device->claimed_link_width)
                     : pci_link_measured(topology, i);
    }
    if (add_branches(tree, shown, !is_claim, pool, error) != 0)
        return -1;
    nest(tree);
    for (size_t i = tree->branch_count; i-- > 0;)
        if (tree->branches[i].link.width == 0) /* else the claim states it */
            rate_branch(tree, i);
    return 0;
}
