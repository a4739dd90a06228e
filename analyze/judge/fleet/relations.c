/* A topology as relations between devices, which say nothing of how anything is numbered. */
#include "analyze/judge/fleet/summary.h"

const struct relation *summary_relation(const struct summary *summary, size_t a, size_t b)
{
    return &summary->relations[a * summary->device_count + b];
}

static uint8_t yes_or_no(bool known, bool yes)
{
    return !known ? TRAIT_UNKNOWN : yes ? TRAIT_YES : TRAIT_NO;
}

static uint8_t small_number(size_t number)
{
    return number < UINT8_MAX ? (uint8_t)number : UINT8_MAX;
}

/* An inner level may have gone unseen where any member is slow or not fully placed. */
static bool nesting_is_sure(const struct input *input, const struct group *outermost)
{
    FOR_EACH_DEVICE (i, &outermost->members)
        if (device_set_has(&input->judgement.slow, i) ||
            count_undetermined_pairs(&input->topology, i) > 0)
            return false;
    return true;
}

static void relate_link(struct relation *relation, const struct input *input, size_t a, size_t b)
{
    const struct topology *topology = &input->topology;
    const struct peer_link *link = topology_link(topology, a, b);
    /* A link at half its rate looks like fewer links, or like PCIe. */
    if (link_is_slow(&input->judgement, a, b))
        return;
    /* No link at all is an answer only once the fabric as a whole is known. */
    const bool known =
        link->kind == LINK_NONE ? topology->fabric != FABRIC_UNKNOWN : link->kind != LINK_UNKNOWN;
    relation->traits[TRAIT_LINK] = yes_or_no(known, link_is_direct(link->kind));
    if (link_is_direct(link->kind) && link->link_count > 0)
        relation->traits[TRAIT_WIDTH] = small_number((size_t)link->link_count);
}

static struct relation relate(const struct input *input, size_t a, size_t b, bool nesting_known)
{
    const struct topology *topology = &input->topology;
    const struct device_answer *first = &topology->devices[a], *second = &topology->devices[b];
    const struct pair_answer *pair = topology_pair(topology, a, b);
    struct relation relation = {{
        [TRAIT_SOCKET] = yes_or_no(first->socket != UNKNOWN && second->socket != UNKNOWN,
                                   first->socket == second->socket),
        [TRAIT_NODE] = yes_or_no(first->node != NO_INDEX && second->node != NO_INDEX,
                                 first->node == second->node),
        [TRAIT_SHARING] =
            yes_or_no(pair->sharing != SHARING_UNDETERMINED, pair->sharing == SHARING_SHARED),
    }};
    if (pair->group != NO_INDEX && nesting_known)
        relation.traits[TRAIT_NESTING] = small_number(group_depth(topology, pair->group) + 1);
    if (is_gpu(topology->machine, a) && is_gpu(topology->machine, b))
        relate_link(&relation, input, a, b);
    return relation;
}

void summary_relate(struct summary *summary, const struct input *input)
{
    const struct topology *topology = &input->topology;
    static const enum trait ALWAYS_ASKED[] = {TRAIT_SOCKET, TRAIT_NODE, TRAIT_SHARING, TRAIT_LINK};
    const size_t count = summary->device_count;
    for (size_t a = 0; a < count; a++) {
        const size_t uplink = outermost_group(topology, a);
        const bool nesting_known =
            uplink != NO_INDEX && nesting_is_sure(input, &topology->groups[uplink]);
        for (size_t b = a + 1; b < count; b++) {
            const struct relation relation = relate(input, a, b, nesting_known);
            summary->relations[a * count + b] = summary->relations[b * count + a] = relation;
            for (size_t i = 0; i < COUNT_OF(ALWAYS_ASKED); i++)
                summary->unknown_count += relation.traits[ALWAYS_ASKED[i]] == TRAIT_UNKNOWN;
        }
        if (device_set_has(&input->judgement.slow, a))
            summary->unknown_count += count;
    }
}
