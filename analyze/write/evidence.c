#include "analyze/write/evidence.h"

#include "analyze/write/words/prose.h"

#include <math.h>

static const char MORE_ROUNDS[] = "measure again with --rounds 10, while the machine is idle";
static const char MEASURE_IT[] = "measure the machine with topo-measure";
static const struct evidence EMULATED = {
    "emulated, or slower than any PCIe link",
    "software sets this device's timings, as in an emulator, so they say nothing about wiring",
    "measure real hardware",
};

static const char *describe_lead(const struct home_basis *basis, struct pool *pool)
{
    const char *latency = pool_printf(pool, "latency %+.1f%%", 100 * basis->latency);
    const char *rate = pool_printf(pool, "rate %+.0f%%", 100 * basis->rate);
    return basis->rate == 0      ? latency
           : basis->latency == 0 ? rate
                                 : pool_printf(pool, "%s, %s", latency, rate);
}

struct evidence home_evidence(const struct input *input, size_t device, struct pool *pool)
{
    const struct home_basis *basis = &input->topology.devices[device].basis;
    if (input->claim && input->topology.devices[device].node == NO_INDEX) {
        const char *cpus = input->claim->details[device].cpus;
        return (struct evidence){cpus ? pool_printf(pool, "near CPUs %s", cpus) : NULL,
                                 "The claim does not give its NUMA node.", MEASURE_IT};
    }
    const char *rival =
        pool_printf(pool, "%s %d", basis->rival_is_socket ? "socket" : "NUMA node", basis->rival);
    const char *contest = pool_printf(
        pool, "the next nearest is %s, and the gap is %.1f standard errors%s", rival, basis->sigmas,
        basis->pooled > 1 ? pool_printf(pool, ", over the %zu devices of its uplink", basis->pooled)
                          : "");
    switch (basis->reason) {
    case HOME_NEAREST:
        return (struct evidence){pool_printf(pool, "%s to %s", describe_lead(basis, pool), rival),
                                 contest, NULL};
    case HOME_WITH_GROUP:
        return (struct evidence){"placed by its shared uplink", contest, NULL};
    case HOME_ONLY_NODE:
        return (struct evidence){"the only NUMA node", NULL, NULL};
    case HOME_NO_NODES:
        return (struct evidence){"the input does not say where its buffers were", NULL,
                                 "run topo-measure on the machine"};
    case HOME_EMULATED:
        return EMULATED;
    case HOME_UNTRIED_NODE:
        return (struct evidence){
            pool_printf(pool, "no trials on %s", rival), NULL,
            "run topo-measure to its end, allowed the CPUs and memory of every NUMA node"};
    case HOME_MEMORYLESS:
        return (struct evidence){pool_printf(pool, "%s has no memory to try", rival), NULL,
                                 "give that NUMA node memory, or else go by the socket"};
    case HOME_SLOW_NODE:
        return (struct evidence){
            "one NUMA node is slower for every device, so distance is unclear", contest,
            "check that NUMA node's memory, and measure again while the host is idle"};
    case HOME_CONTESTED:
        return (struct evidence){"its latency and its rate favour different NUMA nodes", contest,
                                 MORE_ROUNDS};
    case HOME_NONE_NEARER:
        return (struct evidence){
            "no NUMA node is measurably nearer", NULL,
            "measure again with --rounds 10; if that shows the same, either the choice of NUMA "
            "node costs nothing here, or the VM's NUMA nodes are not the host's"};
    case HOME_TOO_CLOSE:
        return (struct evidence){"the nearest NUMA nodes differ by less than the noise", contest,
                                 MORE_ROUNDS};
    case HOME_BY_PINGS:
        return (struct evidence){
            .summary = basis->far_cpu_ns > 0
                           ? pool_printf(pool, "latency +%.0f ns from far CPUs", basis->far_cpu_ns)
                           : "placed by its shared uplink"};
    case HOME_CPUS_UNKNOWN:
        return (struct evidence){.summary = "its socket's CPUs are not known"};
    default:
        return (struct evidence){0};
    }
}

static struct evidence word_claimed_switch(const struct claimed_switch *bridge, struct pool *pool)
{
    return (struct evidence){
        pool_printf(pool, "%s on the wire",
                    claimed_link_name(bridge->link_speed, bridge->link_width, pool)),
        bridge->bus_id ? pool_printf(pool, "Its bus id is %s.", bridge->bus_id) : NULL, NULL};
}

static struct evidence word_staged_group(const struct group *group, struct pool *pool)
{
    return (struct evidence){
        pool_printf(pool, "%.0f%% slower with each other", 100 * (1 - group->basis.ratio)),
        pool_printf(pool,
                    "Two-way copies through the host give %.1f GB/s between these GPUs. Corrected "
                    "for each GPU's own speed, that is at most %.2f of their rate with any other "
                    "GPU, and %.2f or less counts as a shared uplink.\nThe tool did not try other "
                    "NUMA nodes, so the cause could also be host memory that only these GPUs use.",
                    group->gb_per_s, group->basis.ratio, group->basis.ratio_limit),
        "run topo-measure on the machine; it can tell a full uplink from full memory"};
}

struct evidence group_evidence(const struct input *input, const struct group *group,
                               struct pool *pool)
{
    const struct group_basis *basis = &group->basis;
    if (basis->reason == GROUP_BY_CLAIM)
        return isnan(group->gb_per_s)
                   ? (struct evidence){0}
                   : word_claimed_switch(&input->claim->switches[basis->bridge], pool);
    if (basis->reason == GROUP_BY_STAGED_COPIES)
        return word_staged_group(group, pool);
    if (basis->reason == GROUP_BY_GPUDIRECT)
        return (struct evidence){.summary = "GPUDirect stays below the root complex"};
    if (group->kind == GROUP_CARD)
        return (struct evidence){.summary = "ports or functions of one device"};
    if (basis->fillers == 0)
        return (struct evidence){0};
    return (struct evidence){
        pool_printf(pool, "%zu at once get %.1f in all, not %.1f", basis->fillers, basis->together,
                    basis->alone),
        pool_printf(
            pool,
            "Their rates alone add up to %.1f GB/s, and only this link explains the rates in "
            "%s.\n%s",
            basis->alone, pool_counted(pool, basis->explained, "experiment"),
            group->maybe_host_limit
                ? "A limit of the host on the same devices, in both directions, is not ruled out."
                : "The host is not the limit: it carried more in other trials, or no host is that "
                  "slow."),
        group->maybe_host_limit ? "ask the host's owner for lspci -t" : NULL};
}

static struct evidence word_reason(const struct pair_answer *pair, bool trials_failed,
                                   struct pool *pool)
{
    const char *bound =
        pool_printf(pool, "any link that they share carries at least %.1f GB/s", pair->bound);
    switch (pair->reason) {
    case PAIR_HOMES_DIFFER:
        return (struct evidence){
            pool_printf(pool, "they are on different NUMA nodes or sockets, and %s", bound), NULL,
            NULL};
    case PAIR_BOUNDED:
        return (struct evidence){bound, NULL, NULL};
    case PAIR_NEVER_TOGETHER:
        return trials_failed ? (struct evidence){"no usable trial ran them together", NULL,
                                                 "mend what the run's flow.error column names, and "
                                                 "run topo-measure to its end"}
                             : (struct evidence){"they never ran together", NULL,
                                                 "run topo-measure to its end"};
    case PAIR_EMULATED:
        return EMULATED;
    case PAIR_EITHER_FITS:
        return (struct evidence){"the trials fit as well with a common uplink as without", NULL,
                                 "mend any slow device, and measure again with --rounds 10; or ask "
                                 "the host's owner for lspci -t"};
    case PAIR_NOT_CLEARED:
        return (struct evidence){"they never moved enough data at once to rule one out", bound,
                                 "run topo-measure to its end, with all the host's NUMA nodes "
                                 "visible; or ask the host's owner for lspci -t"};
    case PAIR_UNEXPLAINED:
        return (struct evidence){"they slowed in a way that nothing explains", NULL, MORE_ROUNDS};
    default:
        return (struct evidence){0};
    }
}

static struct evidence word_claimed_pair(const struct claim *claim, const struct claimed_pair *pair)
{
    if (pair->sharing != SHARING_UNDETERMINED)
        return (struct evidence){
            .summary = pair->path == PATH_UNKNOWN ? NULL : path_class_name(pair->path)};
    if (pair->link == LINK_NONE)
        return (struct evidence){"not stated", NULL, MEASURE_IT};
    return (struct evidence){"the direct link hides the PCIe path", NULL,
                             claim->format == CLAIM_SMI ? "give the output of nvidia-smi topo -mp"
                                                        : MEASURE_IT};
}

static struct evidence word_staged_pair(const struct pair_answer *pair, struct pool *pool)
{
    static const char REMEDY[] = "run topo-measure on the machine";
    if (isnan(pair->staged_uplink))
        return (struct evidence){
            "no GPUs are clearly slower with each other than with the rest",
            "Equal rates through the host fit both GPUs that share nothing and "
            "GPUs that all share one uplink.",
            REMEDY};
    const char *rates = pool_printf(
        pool, "Two-way copies through the host give %.1f GB/s, against %.1f behind one uplink.",
        pair->together, pair->staged_uplink);
    return pair->sharing == SHARING_APART
               ? (struct evidence){"faster together than a shared uplink allows", rates, NULL}
               : (struct evidence){"their rate together fits both a shared uplink and none", rates,
                                   REMEDY};
}

struct evidence pair_evidence(const struct input *input, size_t a, size_t b, struct pool *pool)
{
    const struct pair_answer *pair = topology_pair(&input->topology, a, b);
    const struct group *group =
        pair->group == NO_INDEX ? NULL : &input->topology.groups[pair->group];
    if (input->claim)
        return word_claimed_pair(input->claim, claim_pair(input->claim, a, b));
    if (group && group->basis.reason == GROUP_BY_STAGED_COPIES)
        return word_staged_group(group, pool);
    if (pair->reason == PAIR_BY_STAGED_COPIES)
        return word_staged_pair(pair, pool);
    struct evidence evidence = word_reason(pair, input->run->ignored_trial_count > 0, pool);
    if (!isnan(pair->alone))
        evidence.detail =
            pool_join(pool,
                      pool_printf(pool,
                                  "At once they get %.1f GB/s in all, and alone %.1f: an overlap "
                                  "of %.2f, where 1 is one link.",
                                  pair->together, pair->alone, fmax(0, pair->overlap)),
                      "\n", as_sentence(evidence.detail ? evidence.detail : "", pool));
    return evidence;
}

struct evidence link_evidence(const struct peer_link *link, struct pool *pool)
{
    static const char *const SOURCES[] = {
        [CEILING_FAST_HOST_LINK] = "its host link, which is itself faster than PCIe",
        [CEILING_FASTEST_PCIE] = "the fastest PCIe",
        [CEILING_MODEL] = "the PCIe generation of its model",
        [CEILING_HOST_RATE] = "its host rate",
        [CEILING_STAGED_RATE] = "its copies through the host",
    };
    static const char *const REASONS[] = {
        [LINK_DRIVER_SAYS_DIRECT] =
            "The driver reports a direct link, by its native atomics or its distance.",
        [LINK_DRIVER_SAYS_PCIE] =
            "The driver reports no direct link, by its native atomics or its distance.",
        [LINK_DRIVER_SAYS_RELAYED] = "The driver reports xGMI of more than one hop.",
        [LINK_FITS_NEWER_PCIE] = "That is also just what a newer PCIe gives, behind a slow host.",
        [LINK_BEATS_PCIE] = "So PCIe is ruled out.",
        [LINK_WITHIN_PCIE] = "Nothing suggests a direct link.",
        [LINK_FITS_EITHER] = "So the rate fits either kind of link.",
    };
    const struct link_basis *basis = &link->basis;
    if (basis->reason == LINK_NOT_JUDGED)
        return (struct evidence){0};
    return (struct evidence){
        link->kind == LINK_UNKNOWN ? "the rate fits PCIe and a direct link alike"
        : basis->reason == LINK_DRIVER_SAYS_DIRECT || link->kind == LINK_RELAYED
            ? "as the driver reports"
        : link->kind == LINK_PCIE ? "no faster than PCIe"
                                  : "faster than PCIe",
        pool_printf(
            pool, "It carries %.1f GB/s one way%s. Judging by %s, PCIe gives at most %.1f. %s%s",
            basis->rate, basis->from_two_way ? " (half the two-way rate)" : "",
            SOURCES[basis->source], basis->pcie_limit, REASONS[basis->reason],
            isnan(link->class_gb_per_s)
                ? ""
                : pool_printf(pool, "\nThe links like it carry %.1f GB/s.", link->class_gb_per_s)),
        link->kind == LINK_UNKNOWN ? "run topo-measure, which asks the GPU's driver" : NULL};
}

struct evidence fabric_evidence(const struct topology *topology, struct pool *pool)
{
    static const struct evidence FIXED[] = {
        [FABRIC_NO_LINKS] = {.summary = "no two GPUs have a direct link"},
        [FABRIC_BY_XGMI] = {.summary = "xGMI has no switches"},
        [FABRIC_BY_DRIVER] = {.summary = "the driver says so"},
        [FABRIC_TWO_GPUS] = {.summary = "two GPUs look the same on a switch and on a mesh"},
        [FABRIC_BY_LINK_COUNTS] = {.summary = "its pairs have different numbers of links"},
        [FABRIC_BY_MISSING_LINKS] = {.summary = "a GPU is linked to only some of the others"},
        [FABRIC_BY_BRIDGED_PAIRS] = {.summary = "each GPU has one linked peer"},
        [FABRIC_ALL_ALIKE] =
            {"all pairs are alike, on a switch and on a full mesh", NULL,
             "run topo-measure or nvbandwidth, which copy to several peers at once"},
    };
    const struct fabric_basis *basis = &topology->fabric_basis;
    if (basis->reason != FABRIC_BY_FAN_OUT)
        return FIXED[basis->reason];
    return (struct evidence){
        topology->fabric == FABRIC_MESH ? "a GPU's links add up" : "a GPU's links do not add up",
        pool_printf(pool,
                    "Copying to several peers at once gives %.2f times a GPU's fastest link (the "
                    "median of %zu GPUs); a switch gives at most %.2f and a mesh at least %.2f.",
                    basis->gain, basis->gpus, basis->most_for_switch, basis->least_for_mesh),
        NULL};
}
