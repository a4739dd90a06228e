#include "analyze/read/claims/claim_links.h"

void claim_join_gpus(struct claim *claim, size_t a, size_t b, enum link_kind kind, int count)
{
    struct claimed_pair pair = *claim_pair(claim, a, b);
    pair.link = kind;
    pair.link_stated = true;
    if (count > pair.link_count)
        pair.link_count = count;
    claim_set_pair(claim, a, b, pair);
}

void claim_complete_links(struct claim *claim, const struct gpu_links *links)
{
    bool switched = false, meshed = false, all_stated = true;
    const size_t gpu_count = machine_count_devices(&claim->machine, DEVICE_GPU); /* listed first */
    for (size_t a = 0; a < gpu_count; a++) {
        all_stated &= links[a].complete;
        switched |= links[a].to_switches > 0;
        for (size_t b = 0; b < a; b++) {
            const int through_switches = links[a].to_switches < links[b].to_switches
                                             ? links[a].to_switches
                                             : links[b].to_switches;
            meshed |= claim_pair(claim, a, b)->link != LINK_NONE;
            if (through_switches > 0)
                claim_join_gpus(claim, a, b, LINK_NVLINK, through_switches);
            struct claimed_pair pair = *claim_pair(claim, a, b);
            pair.link_stated |= links[a].complete && links[b].complete;
            claim_set_pair(claim, a, b, pair);
        }
    }
    claim->fabric = switched                      ? FABRIC_SWITCH
                    : meshed                      ? FABRIC_MESH
                    : all_stated && gpu_count > 0 ? FABRIC_NONE
                                                  : FABRIC_UNKNOWN;
}

void claim_forget_link_counts(struct claim *claim)
{
    for (size_t i = 0; i < claim->machine.device_count * claim->machine.device_count; i++)
        claim->pairs[i].link_count = UNKNOWN;
}

enum fabric claim_fabric_of_pairs(const struct claim *claim)
{
    const struct device_set gpus = machine_devices(&claim->machine, DEVICE_GPU);
    bool linked = false, unlinked = false, silent = false;
    FOR_EACH_DEVICE (a, &gpus) {
        int links = 0;
        FOR_EACH_DEVICE (b, &gpus) {
            const struct claimed_pair *pair = claim_pair(claim, a, b);
            if (a == b)
                continue;
            linked |= pair->link != LINK_NONE;
            unlinked |= pair->link == LINK_NONE && pair->link_stated;
            silent |= !pair->link_stated;
            links += pair->link_count > 0 ? pair->link_count : 0;
        }
        if (links > MAX_LINKS_OF_GPU) /* so the pairs share them */
            return FABRIC_SWITCH;
    }
    if (linked)
        return unlinked ? FABRIC_MESH : FABRIC_UNKNOWN;
    return silent ? FABRIC_UNKNOWN : FABRIC_NONE;
}
