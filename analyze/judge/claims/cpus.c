/*
 * Has each node the CPUs that the claim gives it? A mask may leave CPUs out, as many leave out
 * second threads, or name some that are offline; it is wrong when it names another node's.
 */
#include "analyze/judge/claims/rules.h"

size_t count_common_cpus(const char *a, const char *b)
{
    struct id_set common, other;
    if (!a || !b || !id_set_parse_list(&common, a) || !id_set_parse_list(&other, b))
        return 0;
    id_set_intersect(&common, &other);
    return id_set_count(&common);
}

static const char *cpus_of(const struct machine *machine, int id)
{
    const size_t node = machine_find_node(machine, id);
    return node == NO_INDEX ? "" : machine->nodes[node].cpus;
}

/* A list that was cut short can still name another node's CPUs. */
static const char *claimed_cpus_of(const struct check *check, int id)
{
    const struct machine *claimed = &check->claim->machine;
    for (size_t i = 0; i < claimed->device_count; i++)
        if (claimed->devices[i].claimed_node == id && check->claim->details[i].first_cpus)
            return check->claim->details[i].first_cpus;
    return cpus_of(claimed, id);
}

/* The id of the other node that has the most of the CPUs claimed for this one, or UNKNOWN. */
static int find_owner(const struct check *check, int id)
{
    const char *claimed = claimed_cpus_of(check, id);
    size_t most = 0;
    int owner = UNKNOWN;
    for (size_t i = 0; i < check->machine->node_count; i++) {
        const struct node *node = &check->machine->nodes[i];
        const size_t common = node->id == id ? 0 : count_common_cpus(claimed, node->cpus);
        if (common > most) {
            most = common;
            owner = node->id;
        }
    }
    return owner;
}

static bool has_own_cpus(const struct check *check, int id)
{
    return count_common_cpus(claimed_cpus_of(check, id), cpus_of(check->machine, id)) > 0;
}

static bool is_as_claimed(const struct check *check, int id)
{
    const char *claimed = claimed_cpus_of(check, id);
    return count_common_cpus(claimed, cpus_of(check->machine, id)) ==
               count_common_cpus(claimed, claimed) ||
           (has_own_cpus(check, id) && find_owner(check, id) == UNKNOWN);
}

static struct device_set devices_claimed_on(const struct check *check, int id, int other_id)
{
    struct device_set devices = {0};
    FOR_EACH_DEVICE (i, &check->listed) {
        const int node = check->claim->machine.devices[check->counterpart[i]].claimed_node;
        if (node == id || node == other_id)
            device_set_add(&devices, i);
    }
    return devices;
}

static void report_wrong_cpus(struct check *check, int id)
{
    const int owner = find_owner(check, id);
    const bool are_exchanged = owner != UNKNOWN && find_owner(check, owner) == id &&
                               !has_own_cpus(check, id) && !has_own_cpus(check, owner);
    if (!are_exchanged || id < owner)
        check_add(check, (struct claim_line){
                             are_exchanged ? LINE_CPUS_EXCHANGED : LINE_WRONG_CPUS,
                             devices_claimed_on(check, id, are_exchanged ? owner : id), id, owner,
                             .quote = claimed_cpus_of(check, id), claimed_cpus_of(check, owner)});
}

static void report_nodes(struct check *check, const struct id_set *ids, enum line_code code)
{
    if (id_set_count(ids) > 0)
        check_add(check, (struct claim_line){code, .found = (int)id_set_count(ids),
                                             .quote = id_set_list(ids, &check->pool)});
}

/* Are the CPUs that the claim gives a device on its side? All CPUs, as the VM says, tell nothing.
 */
static void check_hidden_socket(struct check *check, size_t device)
{
    const struct topology *measured = check->measured;
    const size_t counterpart = check->counterpart[device];
    const char *claimed = check->claim->details[counterpart].cpus,
               *side = device_cpus(measured, device, &check->pool);
    if (!claimed)
        claimed = cpus_of(&check->claim->machine,
                          check->claim->machine.devices[counterpart].claimed_node);
    const size_t near = count_common_cpus(claimed, side);
    size_t known = 0;
    for (size_t domain = 0; domain < measured->cpu_domains.count; domain++)
        known += count_common_cpus(claimed,
                                   id_set_list(&measured->cpu_domains.cpus[domain], &check->pool));
    if (near == 0 && known > 0)
        check_add(check, (struct claim_line){LINE_WRONG_HIDDEN_SOCKET, device_set_of(device),
                                             .quote = claimed, side});
    else if (near > 0 && near == known)
        check_add(check,
                  (struct claim_line){LINE_RIGHT_HIDDEN_SOCKET, .devices = device_set_of(device)});
}

void check_cpus(struct check *check)
{
    FOR_EACH_DEVICE (i, &check->listed)
        if (check->measured->devices[i].cpu_domain != NO_INDEX)
            check_hidden_socket(check, i);
    if (check->claim->format == CLAIM_SYSFS) /* the run's own lists came from there */
        return;
    if (topology_uses_domains(check->measured)) /* its one NUMA node has every CPU */
        return;
    struct id_set right = {0}, unknown = {0};
    for (size_t i = 0; i < check->claim->machine.node_count; i++) {
        const struct node *node = &check->claim->machine.nodes[i];
        if (!*claimed_cpus_of(check, node->id))
            continue;
        if (!*cpus_of(check->machine, node->id))
            id_set_add(&unknown, node->id);
        else if (is_as_claimed(check, node->id))
            id_set_add(&right, node->id);
        else
            report_wrong_cpus(check, node->id);
    }
    report_nodes(check, &right, LINE_RIGHT_CPUS);
    report_nodes(check, &unknown, LINE_CPUS_UNLISTED);
}
