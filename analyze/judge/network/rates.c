/* A port is slow if it is so with all its partners, and several of them are faster with others. */
#include "analyze/judge/network/network.h"

#include "data/lib/stats.h"

#include <math.h>

/* Healthy bonded ports give 17 to 23 GB/s by pair, but each is near the top with some partner. The
 * usual fault, a link at half its width or speed, lies far below. */
static const double SLOW_SHARE = 0.75;

/* Another leaf is at least 30% further; ports of one position differ by a tenth of that. */
static const double REMOTE_FACTOR = 1.15;

enum {
    LEAST_PARTNERS = 2, /* that must be faster with others; one may have had a dip */
    DIRECTIONS = 2,     /* 0: the port reads; 1: it is read from */
};

struct transfer {
    size_t partner;
    double rate;
};

struct transfers {
    struct transfer *items;
    size_t count;
    double best;
};

struct rates {
    struct network *network;
    struct pool pool;
    struct transfers (*ports)[DIRECTIONS];
};

struct evidence {
    size_t faster; /* partners that are faster with others */
    /* Those of them that cannot have been held back by a trunk: they are in the port's leaf, or
     * are faster with another port of it. */
    size_t near_faster;
    bool has_near_partner;
    double rate, peer_rate;
};

static void add_transfer(struct rates *rates, size_t port, int direction, struct transfer transfer)
{
    struct transfers *list = &rates->ports[port][direction];
    POOL_APPEND(&rates->pool, list->items, list->count, transfer);
    list->best = fmax(list->best, transfer.rate);
}

static bool are_near(const struct network *network, size_t a, size_t b)
{
    const struct network_port *first = &network->ports[a], *second = &network->ports[b];
    return first->plane == NO_INDEX || network->planes[first->plane].shape != PLANE_SPLIT ||
           (first->leaf != NO_INDEX && first->leaf == second->leaf);
}

static struct evidence gather(const struct rates *rates, size_t port, int direction)
{
    const struct transfers *own = &rates->ports[port][direction];
    struct evidence evidence = {.rate = own->best};
    for (size_t i = 0; i < own->count; i++) {
        const size_t partner = own->items[i].partner;
        const struct transfers *theirs = &rates->ports[partner][!direction];
        bool is_near = are_near(rates->network, port, partner);
        evidence.has_near_partner |= is_near;
        if (own->best >= SLOW_SHARE * theirs->best)
            continue;
        for (size_t k = 0; k < theirs->count; k++)
            is_near |= own->best < SLOW_SHARE * theirs->items[k].rate &&
                       are_near(rates->network, port, theirs->items[k].partner);
        evidence.faster++;
        evidence.near_faster += is_near;
        evidence.peer_rate = fmax(evidence.peer_rate, theirs->best);
    }
    return evidence;
}

static double best_rate(const struct network *network, size_t port)
{
    return network->ports[port].rate;
}

static double least_latency(const struct network *network, size_t port)
{
    double ns = NAN;
    for (size_t i = 0; i < network->ports[port].pair_count; i++)
        ns = fmin(ns, network->pairs[network->ports[port].pairs[i]].ns);
    return ns;
}

/* The median of a figure in the port's position on the other like hosts, or NAN. */
static double usual(struct rates *rates, size_t port,
                    double (*figure)(const struct network *, size_t))
{
    const struct network *network = rates->network;
    double *others = pool_alloc(&rates->pool, network->host_count, sizeof *others);
    size_t count = 0;
    FOR_EACH_LIKE_PORT (other, network, network->hosts[network->ports[port].host].kind,
                        port_position(network, port))
        if (others && other != port && figure(network, other) > 0)
            others[count++] = figure(network, other);
    const double median = stats_median(others, count);
    pool_release(&rates->pool, others);
    return median;
}

/* Beside a single leaf, a port that is alone on another shows only as a delay of its own. */
static bool may_be_behind_trunk(struct rates *rates, size_t port)
{
    const struct network *network = rates->network;
    const struct network_port *own = &network->ports[port];
    return own->leaf == NO_INDEX &&
           least_latency(network, port) > REMOTE_FACTOR * usual(rates, port, least_latency) +
                                              network->planes[own->plane].least_gap_ns;
}

enum strength {
    NOT_SLOW,
    SLOW_ON_FAR_PATHS,
    SLOW_ONCE,
    SLOW,
};

/* Where the port is fast the other way, one near partner's slow round may be only a dip. */
static enum strength weigh(const struct evidence *evidence, double best_either_way)
{
    const size_t near_needed =
        best_either_way < SLOW_SHARE * evidence->peer_rate ? 1 : LEAST_PARTNERS;
    /* No trunk makes a read fail. */
    const size_t near = evidence->rate == 0 ? evidence->faster : evidence->near_faster;
    if (evidence->faster == 0)
        return NOT_SLOW;
    if (near == 0 && !evidence->has_near_partner)
        return SLOW_ON_FAR_PATHS;
    return evidence->faster >= LEAST_PARTNERS && near >= near_needed ? SLOW : SLOW_ONCE;
}

/* Each finding has the port, the two rates and the number of faster partners. A port of a leaf that
 * was timed only across trunks gets none, and is left to the caller. */
static enum strength judge_port(struct rates *rates, size_t port)
{
    const struct network_port *own = &rates->network->ports[port];
    const struct evidence both[DIRECTIONS] = {gather(rates, port, 0), gather(rates, port, 1)};
    const struct evidence *evidence =
        &both[weigh(&both[1], own->rate) > weigh(&both[0], own->rate)];
    const enum strength strength = weigh(evidence, own->rate);
    /* A port that is as slow as its position in the other hosts is of a slower make. */
    if (strength == NOT_SLOW || evidence->rate >= SLOW_SHARE * usual(rates, port, best_rate))
        return NOT_SLOW;
    if (strength == SLOW_ON_FAR_PATHS && own->leaf != NO_INDEX)
        return strength;
    const bool is_far =
        strength == SLOW_ON_FAR_PATHS || (evidence->rate > 0 && may_be_behind_trunk(rates, port));
    const enum network_code code = is_far             ? NETWORK_SLOW_AND_FAR
                                   : strength == SLOW ? NETWORK_SLOW_PORT
                                                      : NETWORK_SLOW_ONCE;
    network_add_finding(rates->network,
                        (struct network_finding){code, own->host, &port, 1, evidence->faster,
                                                 .rate = evidence->rate,
                                                 .peer_rate = evidence->peer_rate});
    return SLOW;
}

/* FAILED_READS has their number, and the first one's ports. */
static void judge_failures(struct network *network)
{
    size_t ends[2];
    struct network_finding finding = {NETWORK_FAILED_READS, NO_INDEX, ends, .port_count = 2};
    for (size_t i = 0; i < network->read_count; i++) {
        const struct network_read *read = &network->reads[i];
        if (read->rate == 0 && !network->ports[read->reader].is_blamed &&
            !network->ports[read->source].is_blamed &&
            should_reach(network, read->reader, read->source) && finding.count++ == 0) {
            ends[0] = read->reader;
            ends[1] = read->source;
        }
    }
    if (finding.count > 0)
        network_add_finding(network, finding);
}

void network_judge_rates(struct network *network)
{
    struct rates rates = {.network = network};
    struct network_finding slow_paths = {NETWORK_SLOW_PATHS, .host = NO_INDEX};
    rates.ports = pool_alloc(&rates.pool, network->port_count, sizeof *rates.ports);
    for (size_t i = 0; rates.ports && i < network->read_count; i++) {
        const struct network_read *read = &network->reads[i];
        if (read->rate == 0 && !should_reach(network, read->reader, read->source))
            continue;
        add_transfer(&rates, read->reader, 0, (struct transfer){read->source, read->rate});
        add_transfer(&rates, read->source, 1, (struct transfer){read->reader, read->rate});
    }
    network->checked_rates = network->plane_count > 0;
    for (size_t port = 0; rates.ports && !rates.pool.exhausted && port < network->port_count;
         port++) {
        if (network->ports[port].plane == NO_INDEX || !port_host_is_complete(network, port))
            continue;
        network->checked_rates &= rates.ports[port][0].count >= LEAST_PARTNERS ||
                                  rates.ports[port][1].count >= LEAST_PARTNERS;
        if (judge_port(&rates, port) == SLOW_ON_FAR_PATHS && slow_paths.count++ == 0)
            slow_paths.model = port;
    }
    if (slow_paths.count > 0)
        network_add_finding(network, slow_paths);
    judge_failures(network);
    network->pool.exhausted |= rates.pool.exhausted;
    pool_free(&rates.pool);
}
