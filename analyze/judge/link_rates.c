/* Copies between GPUs: against the links like them, what such links carry, and the host's way. */
#include "analyze/judge/rules.h"

#include "analyze/model/gpu_models.h"
#include "data/lib/facts.h"

#include <math.h>

/* One link of a module gives 18 GB/s or more, and one of a card's bridge 13. Up to Hopper none
 * carries more than 27. */
static const double MODULE_LINK_FLOOR = 14.5, CARD_LINK_FLOOR = 9, NVLINK_CEILING = 27;
/* Healthy hosts copy between sockets at 0.8 of the staged rate. The faulty ones seen get 0.05 to
 * 0.45. */
static const double BELOW_STAGED_TOLERANCE = 0.4;
/* Part of a cube mesh, or a GPU alone on its socket, is down to 0.4 of the others' pairs. */
static const double OTHER_PAIRS_TOLERANCE = 2.0 / 3;

enum {
    LEAST_BRIDGED_SIBLINGS = 3, /* two that are bridged say nothing of a third card */
};

static int links_stated(const struct judge *judge, const struct figure *pair, const char *fact)
{
    const int a = device_fact_number(&judge->machine->devices[pair->a], fact),
              b = device_fact_number(&judge->machine->devices[pair->b], fact);
    return a < b ? a : b;
}

static void report_above(struct judge *judge, const struct figure *pair, double ceiling)
{
    if (pair->value > ceiling * exp(SURE_ERRORS * pair->error) &&
        !judgement_find(&judge->result, CODE_ABOVE_LINK))
        judge_report(judge, (struct finding){CODE_ABOVE_LINK, figure_devices(pair),
                                             .figure = pair->kind, .topics = 1U << TOPIC_GPU_LINKS,
                                             .value = pair->value, .reference = ceiling});
}

static void judge_direct_links(struct judge *judge)
{
    const struct figures pairs = figures_of(&judge->topology->figures, FIGURE_PEER_DIRECT);
    struct finding weak = {.code = CODE_BELOW_LINK_COUNT, .figure = FIGURE_PEER_DIRECT};
    /* A mesh's classes come from all its rates, which another job may have shifted. */
    const bool has_classes = pairs.count > 1 && (judge->topology->fabric == FABRIC_SWITCH ||
                                                 device_set_is_empty(&judge->busy));
    FOR_EACH_FIGURE (pair, pairs) {
        const struct peer_link *link = topology_link(judge->topology, pair->a, pair->b);
        const char *model = judge->machine->devices[pair->a].model;
        const bool is_imported = judge->machine->source == SOURCE_IMPORTED;
        const struct reference like = {has_classes ? link->class_gb_per_s : NAN,
                                       is_imported ? 0 : pair->error,
                                       FIGURE_KINDS[pair->kind].sibling_tolerance, 0};
        const int to_switch = links_stated(judge, pair, FACT_NVLINKS_TO_SWITCH),
                  up = links_stated(judge, pair, FACT_NVLINKS_UP);
        const int count = to_switch > 0                                       ? to_switch
                          : link->kind == LINK_NVLINK && link->link_count > 0 ? link->link_count
                                                                              : 1;
        const double floor =
            count * (to_switch > 0 || gpu_model_board(model) != BOARD_UNKNOWN ? MODULE_LINK_FLOOR
                                                                              : CARD_LINK_FLOOR);
        if (judge_weigh(judge, pair, figure_against(pair, like))) {
            judge_mark_link(judge, pair->a, pair->b,
                            (struct link_loss){FIGURE_PEER_DIRECT, pair->value, like.value});
        } else if (judge_weigh(judge, pair,
                               figure_against(pair, (struct reference){floor, 0, 0, 0}))) {
            const struct device_set ends = figure_devices(pair);
            device_set_unite(&weak.devices, &ends);
            weak.value = pair->value, weak.reference = floor, weak.count = (size_t)count,
            weak.xgmi = link->kind == LINK_XGMI;
        }
        if (up > 0 && gpu_model_board(model) != BOARD_UNKNOWN && gpu_model_pcie_speed(model) > 0)
            report_above(judge, pair, up * NVLINK_CEILING);
    }
    judge_report(judge, weak);
}

/* The fastest and the slowest of some pairs. */
struct range {
    const struct figure *fastest, *slowest;
};

static void widen(struct range *range, const struct figure *pair)
{
    if (!range->fastest || pair->value > range->fastest->value)
        range->fastest = pair;
    if (!range->slowest || pair->value < range->slowest->value)
        range->slowest = pair;
}

/* Whatever its links are, a GPU's fastest and slowest pair should be like those among the others.
 */
static void judge_against_other_pairs(struct judge *judge, size_t gpu)
{
    struct range own = {0}, others = {0};
    struct device_set siblings = {0};
    FOR_EACH_FIGURE (pair, judge->topology->figures) {
        if (FIGURE_KINDS[pair->kind].method != BY_PEER || !are_siblings(judge, gpu, pair->a) ||
            !are_siblings(judge, gpu, pair->b))
            continue;
        const bool is_own = pair->a == gpu || pair->b == gpu;
        if (is_own && pair->kind == FIGURE_PEER_DIRECT)
            return;
        widen(is_own ? &own : &others, pair);
        if (is_own)
            device_set_add(&siblings, pair->a + pair->b - gpu);
    }
    if (!own.fastest || !others.fastest ||
        (others.fastest->kind == FIGURE_PEER_DIRECT &&
         device_set_count(&siblings) < LEAST_BRIDGED_SIBLINGS))
        return;
    /* Its own link to the host may be narrower, by design or with a finding of its own. */
    const double host = best_host_rate(judge->topology, gpu);
    const struct reference fastest = {fmin(others.fastest->value, host), 0, OTHER_PAIRS_TOLERANCE,
                                      0};
    const struct reference slowest = {fmin(others.slowest->value, host), 0, OTHER_PAIRS_TOLERANCE,
                                      0};
    if (judge_weigh(judge, own.slowest, figure_against(own.slowest, slowest)) &&
        figure_against(own.fastest, fastest) == STANDING_BELOW)
        FOR_EACH_DEVICE (peer, &siblings)
            judge_mark_link(judge, gpu, peer,
                            (struct link_loss){FIGURE_PEER_OTHER,
                                               topology_link_rate(judge->topology, gpu, peer),
                                               slowest.value});
}

void judge_link_rates(struct judge *judge)
{
    judge_direct_links(judge);
    FOR_EACH_DEVICE (gpu, &judge->topology->gpus)
        judge_against_other_pairs(judge, gpu);
}

static void judge_against_staged(struct judge *judge)
{
    const struct figures pairs = figures_of(&judge->topology->figures, FIGURE_PEER_OTHER);
    struct finding finding = {
        .code = CODE_PEERS_BELOW_STAGED, .figure = FIGURE_PEER_OTHER, .value = 1, .reference = 1};
    FOR_EACH_FIGURE (pair, pairs) {
        const struct peer_link *link = topology_link(judge->topology, pair->a, pair->b);
        if (link->kind == LINK_UNKNOWN && link->basis.reason == LINK_DRIVER_SAYS_PCIE)
            report_above(judge, pair, link->basis.pcie_limit);
        if (link->kind != LINK_PCIE || link_is_slow(&judge->result, pair->a, pair->b) ||
            !judge_weigh(judge, pair,
                         figure_against(pair, (struct reference){link->staged_gb_per_s,
                                                                 error_across_stages(judge),
                                                                 BELOW_STAGED_TOLERANCE, 0})))
            continue;
        judge_mark_link(judge, pair->a, pair->b, (struct link_loss){0});
        device_set_add(&finding.devices, pair->a);
        device_set_add(&finding.devices, pair->b);
        finding.count++;
        if (pair->value / link->staged_gb_per_s < finding.value / finding.reference)
            finding.value = pair->value, finding.reference = link->staged_gb_per_s;
    }
    judge_report(judge, finding);
}

/* Healthy machines deny access between sockets, so only a GPU that reaches no peer is named. */
void judge_peer_access(struct judge *judge)
{
    judge_against_staged(judge);
    const char *broken = machine_fact(judge->machine, FACT_BROKEN_PEER_ACCESS);
    if (broken) {
        judge_add(judge, (struct finding){.code = CODE_PEER_ACCESS_BROKEN, .quote = broken});
        return;
    }
    const struct device_set gpus = judge->topology->gpus;
    struct finding withheld = {.code = CODE_PEERS_WITHHELD},
                   denied = {.code = CODE_NO_PEER_ACCESS, .devices = gpus};
    FOR_EACH_PAIR (a, b, &gpus) {
        withheld.count += topology_link(judge->topology, a, b)->withheld;
        if (!topology_link(judge->topology, a, b)->no_access) {
            device_set_remove(&denied.devices, a);
            device_set_remove(&denied.devices, b);
        }
    }
    if (withheld.count > 0)
        judge_add(judge, withheld);
    if (device_set_count(&gpus) > 1)
        judge_report(judge, denied);
}
