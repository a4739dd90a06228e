/* The claim's tree against the input's, which is the one that the exports write. */
#include "analyze/judge/claims/rules.h"

#include <math.h>

/* Gen3 x8 and Gen2 x16 differ by less than this, and are the same to a user. */
static const double SAME_WIRE_RATE = 0.02;

/* A link of the input and the devices behind it that the claim lists. */
struct uplink {
    struct device_set members;
    const struct group *group; /* NULL for a switch that only the system shows */
};

/* The tree has every group but the possible host limits, each with the switches that cross it. */
static struct uplink uplink_of(const struct check *check, const struct group *group)
{
    const struct pci_tree *tree = &check->input->tree;
    struct uplink uplink = {check->listed, group};
    const struct device_set *devices = &group->members;
    for (size_t i = 0; i < tree->branch_count; i++)
        devices = tree->branches[i].group == group ? &tree->branches[i].devices : devices;
    device_set_intersect(&uplink.members, devices);
    return uplink;
}

static struct uplink switch_at(const struct check *check, size_t branch)
{
    struct uplink uplink = {0};
    if (check->input->run && !check->input->tree.branches[branch].group) {
        uplink.members = check->listed;
        device_set_intersect(&uplink.members, &check->input->tree.branches[branch].devices);
    }
    return uplink;
}

/* The rate that contradicts the claimed uplink's speed, or NAN. */
static double contradicting_rate(const struct check *check, const struct group *claimed,
                                 const struct uplink *found)
{
    const struct group *measured = found->group;
    if (check->input->claim)
        return measured && fabs(measured->gb_per_s / claimed->gb_per_s - 1) > SAME_WIRE_RATE
                   ? measured->gb_per_s
                   : NAN;
    struct device_set on_pcie = found->members;
    device_set_subtract(&on_pcie, &check->off_pcie);
    const double delivered = most_carried(check->measured, &on_pcie);
    if (delivered > check_ceiling(check, claimed->gb_per_s))
        return delivered;
    /* Further out, a narrower claimed link may be what they share. */
    double narrowest = claimed->gb_per_s;
    for (size_t at = claimed->parent; at != NO_INDEX && !isnan(narrowest);
         at = check->claimed->groups[at].parent)
        narrowest = check->claimed->groups[at].gb_per_s >= narrowest
                        ? narrowest
                        : check->claimed->groups[at].gb_per_s;
    return measured && !measured->rate_from_loopback && measured->kind != GROUP_CARD &&
                   check_falls_short(check, fmax(measured->gb_per_s, delivered), narrowest)
               ? measured->gb_per_s
               : NAN;
}

/* False if nothing is contradicted. A switch that limits nothing cannot be seen, and where a
 * member's own rate was at fault, that line is enough. */
static bool contradict(struct check *check, const struct group *claimed, const struct uplink *found,
                       bool any_apart)
{
    struct shown_switch shown = {
        found->members, check->listed, check->off_pcie,
        check_ceiling(check, fmin(claimed->gb_per_s, pci_link_gb_per_s(pci_link_widest())))};
    device_set_subtract(&shown.outsiders, &found->members);
    const struct refutation refutation = any_apart && check->input->run
                                             ? switch_refutation(check->measured, &shown)
                                             : (struct refutation){0};
    struct claim_line line = {
        LINE_INVENTED_UPLINK, found->members,    .found = (int)refutation.kind, refutation.a,
        refutation.b,         claimed->gb_per_s, .low = refutation.gb_per_s};
    if (refutation.kind == REFUTED_NOT && !(any_apart && check->input->claim)) {
        line.code = LINE_WRONG_UPLINK_SPEED;
        line.low = contradicting_rate(check, claimed, found);
        if (isnan(line.low) ||
            check_blames(check, LINE_WRONG_UPLINK_SPEED, LINE_SPEEDS_DIFFER, &found->members))
            return false;
    }
    check_add(check, line);
    return true;
}

static void check_claimed_uplink(struct check *check, const struct group *claimed)
{
    struct uplink found = {0};
    FOR_EACH_DEVICE (i, &check->listed)
        if (group_has(claimed, check->counterpart[i]))
            device_set_add(&found.members, i);
    size_t pairs = 0, apart = 0, shared = 0;
    FOR_EACH_PAIR (a, b, &found.members) {
        pairs += check_claimed_pair(check, a, b) != NULL;
        apart += check_claimed_pair(check, a, b) &&
                 topology_pair(check->measured, a, b)->sharing == SHARING_APART;
        shared += check_claimed_pair(check, a, b) && share_uplink(check->measured, a, b);
    }
    bool is_shown = false;
    for (size_t i = 0; i < check->measured->group_count; i++) {
        const struct uplink uplink = uplink_of(check, &check->measured->groups[i]);
        if (device_set_equal(&uplink.members, &found.members) && !uplink.group->maybe_host_limit)
            found.group = uplink.group;
    }
    for (size_t i = 0; i < check->input->tree.branch_count && check->claim->format != CLAIM_SYSFS;
         i++) {
        const struct uplink shown = switch_at(check, i);
        is_shown |= device_set_equal(&shown.members, &found.members);
    }
    if (pairs > 0 && !contradict(check, claimed, &found, apart > 0))
        check_add_group(check,
                        (struct claim_line){.code = found.group      ? LINE_RIGHT_UPLINK
                                                    : is_shown       ? LINE_SWITCH_AS_SHOWN
                                                    : apart > 0      ? LINE_SWITCH_IDLE
                                                    : shared < pairs ? LINE_SWITCH_OPEN
                                                                     : LINE_SWITCH_MASKED},
                        &found.members);
}

void check_claimed_uplinks(struct check *check)
{
    for (size_t i = 0; i < check->claimed->group_count; i++)
        check_claimed_uplink(check, &check->claimed->groups[i]);
}

/* A real host bridge over just these devices can be their uplink. A VM's flat bus is no bridge. */
static bool is_claimed_host_bridge(const struct check *check, const struct device_set *members)
{
    const size_t first = device_set_first(members);
    for (size_t i = 0; i < check->machine->device_count; i++) {
        const struct claimed_pair *pair = check_claimed_pair(check, first, i);
        if (device_set_has(members, i)
                ? check->claim->details[check->counterpart[i]].on_root_bus
                : pair && pair->path == PATH_PHB &&
                      topology_pair(check->measured, first, i)->sharing == SHARING_APART)
            return false;
    }
    return true;
}

/*
 * The claim has a switch over the group, but none for the group alone: it puts an outsider, which
 * the group's uplink does not hold back, at the same level. A matrix can show only the innermost.
 */
static bool is_flattened(const struct check *check, const struct uplink *uplink)
{
    const struct group *group = uplink->group, *claimed = check->claimed->groups;
    const bool is_matrix = check->claim->format == CLAIM_SMI;
    const size_t first = device_set_first(&uplink->members);
    size_t around = check->claimed->devices[check->counterpart[first]].group;
    FOR_EACH_DEVICE (i, &uplink->members) {
        if (is_matrix &&
            check->measured->devices[i].group != (size_t)(group - check->measured->groups))
            return false;
        while (around != NO_INDEX && !group_has(&claimed[around], check->counterpart[i]))
            around = claimed[around].parent;
    }
    if (around == NO_INDEX ||
        check_blames(check, LINE_INVENTED_UPLINK, LINE_INVENTED_UPLINK, &uplink->members))
        return false;
    for (size_t i = 0; i < check->machine->device_count; i++) {
        const struct claimed_pair *pair = check_claimed_pair(check, first, i);
        const struct pair_answer *answer = topology_pair(check->measured, first, i);
        if (pair && !device_set_has(&uplink->members, i) &&
            group_has(&claimed[around], check->counterpart[i]) &&
            (!is_matrix || pair->path == PATH_PIX) && answer->sharing != SHARING_UNDETERMINED &&
            (check->input->claim || (answer->together > check_ceiling(check, group->gb_per_s) &&
                                     !group->rate_from_loopback)))
            return true;
    }
    return false;
}

/* By what the claim says of the pairs that this link is the first to join. */
static void check_hidden_uplink(struct check *check, const struct uplink *uplink, size_t branch)
{
    const struct group *group = uplink->group;
    struct claim_line line = {group ? LINE_HIDDEN_UPLINK : LINE_HIDDEN_SWITCH, uplink->members,
                              .claimed = UNKNOWN, .rate = group ? group->gb_per_s : NAN};
    bool any_unstated = false;
    FOR_EACH_PAIR (a, b, &uplink->members) {
        const struct claimed_pair *pair = check_claimed_pair(check, a, b);
        const size_t innermost = topology_pair(check->measured, a, b)->group;
        if (!pair || (group ? innermost != NO_INDEX && &check->measured->groups[innermost] > group
                            : pci_tree_common(&check->input->tree, a, b) != branch ||
                                  share_uplink(check->measured, a, b)))
            continue;
        any_unstated |= pair->sharing == SHARING_UNDETERMINED;
        if (pair->sharing == SHARING_APART) {
            line.claimed = (int)pair->path > line.claimed ? (int)pair->path : line.claimed;
            line.found |= check->machine->devices[a].kind != check->machine->devices[b].kind;
        }
    }
    const bool any_apart = line.claimed != UNKNOWN;
    if (!any_apart && (!group || (!any_unstated && !is_flattened(check, uplink))))
        return;
    const enum line_code doubt =
        !any_apart && any_unstated ? LINE_PATH_UNSTATED
        : group && (group->maybe_host_limit || check->machine->source == SOURCE_IMPORTED)
            ? LINE_MAYBE_HOST_LIMIT
        : group && check->input->run && line.claimed == PATH_PHB &&
                is_claimed_host_bridge(check, &uplink->members)
            ? LINE_MAYBE_HOST_BRIDGE
            : LINE_CODE_COUNT;
    if (doubt == LINE_CODE_COUNT)
        check_add(check, line);
    else
        check_add_group(check, (struct claim_line){.code = doubt}, &uplink->members);
}

void check_hidden_uplinks(struct check *check)
{
    for (size_t i = 0; i < check->measured->group_count; i++) {
        const struct uplink uplink = uplink_of(check, &check->measured->groups[i]);
        if (uplink.group->kind != GROUP_CARD && device_set_count(&uplink.members) > 1)
            check_hidden_uplink(check, &uplink, NO_INDEX);
    }
    for (size_t i = 0; i < check->input->tree.branch_count; i++) {
        const struct uplink shown = switch_at(check, i);
        check_hidden_uplink(check, &shown, i);
    }
    FOR_EACH_PAIR (a, b, &check->measured->all) {
        const struct claimed_pair *pair = check_claimed_pair(check, a, b);
        const enum sharing sharing = topology_pair(check->measured, a, b)->sharing;
        if (pair && pair->sharing == SHARING_APART && sharing != SHARING_SHARED &&
            pci_tree_common(&check->input->tree, a, b) == NO_INDEX)
            check_add_pair(check,
                           (struct claim_line){.code = sharing == SHARING_APART ? LINE_RIGHT_APART
                                                                                : LINE_APART_OPEN},
                           a, b);
    }
}
