/* The direct links of an NCCL or RCCL topology: from GPU to GPU, or from each GPU to NVSwitches. */
#include "analyze/read/claims/nccl_claim.h"

#include "analyze/read/claims/claim_links.h"
#include "data/lib/nccl_xml.h"

#include <string.h>
#include <strings.h>

enum {
    MAX_LINK_COUNT = 1024, /* a GPU of today has 18 */
};

static enum link_kind kind_of(const struct xml_element *element)
{
    return xml_is_named(element, "nvlink") ? LINK_NVLINK
           : xml_is_named(element, "xgmi") ? LINK_XGMI
                                           : LINK_NONE;
}

static size_t find_gpu(const struct machine *machine, const char *target)
{
    for (size_t i = 0; i < machine->device_count; i++)
        if (is_gpu(machine, i) && same_bus_id(machine->devices[i].bus_id, target))
            return i;
    return NO_INDEX;
}

/* A guest that cannot see the switch gets a target of all ones. */
static bool leads_to_nvswitch(const struct xml_element *link, const char *target)
{
    const char *class = xml_attribute(link, "tclass");
    if (class && *class)
        return strcasecmp(class, "0x068000") == 0;
    return strncasecmp(target, "fffffff", strlen("fffffff")) == 0;
}

static int read_link(struct claim *claim, size_t gpu, const struct xml_element *link,
                     struct gpu_links *links, struct error *error)
{
    const char *target = xml_attribute(link, "target");
    int count = 1;
    if (nccl_claim_integer(link, "count", &count, error))
        return -1;
    if (!target || count < 0 || count > MAX_LINK_COUNT)
        return fail(error, "line %lu: this <%s> needs a target, and a count up to %d; correct it",
                    link->line, link->name, MAX_LINK_COUNT);
    links->complete = true; /* NCCL then does not look for this GPU's links itself */
    const size_t peer = find_gpu(&claim->machine, target);
    if (peer != NO_INDEX && peer != gpu && count > 0)
        claim_join_gpus(claim, gpu, peer, kind_of(link), count);
    else if (peer == NO_INDEX && leads_to_nvswitch(link, target))
        links->to_switches += count;
    return 0;
}

static bool names_own_gpu(const struct xml_element *link)
{
    const struct xml_element *pci = link->parent->parent;
    return pci && same_bus_id(xml_attribute(pci, "busid"), xml_attribute(link, "target"));
}

/* Vendors' files list no links, and leave it to NCCL to find them. A dump, which gives its GPUs
 * ranks, lists all that it found, even if that is none. */
static bool lists_links(const struct xml_element *system)
{
    size_t ranks = 0;
    for (const struct xml_element *at = xml_next(system, system); at; at = xml_next(at, system)) {
        if (kind_of(at) != LINK_NONE && !names_own_gpu(at))
            return true;
        ranks += xml_is_named(at, "gpu") && xml_attribute(at, "rank");
    }
    return ranks > 1;
}

/* XML takes the "..." of someone who cut lines out for text, and stays well formed. */
static bool is_abridged(const struct xml_element *system, struct claim *claim)
{
    const struct xml_element *at = system;
    while (at && !(at->text && is_ellipsis(at->text)))
        at = xml_next(at, system);
    if (at)
        claim_add_note(claim, CLAIM_DAMAGE,
                       "line %lu: part of this <%.20s> was left out, so devices and links may be "
                       "missing; fetch the whole file again",
                       at->line, at->name);
    return at != NULL;
}

int nccl_claim_links(const struct claim_tree *tree, const struct xml_element *system)
{
    struct claim *claim = tree->claim;
    struct gpu_links links[MAX_DEVICES] = {0};
    struct device_set self_linked = {0};
    unsigned long self_link_line = 0;
    const bool complete = !is_abridged(system, claim) && lists_links(system);
    for (size_t i = 0; i < machine_count_devices(&claim->machine, DEVICE_GPU); i++) {
        const struct xml_element *gpu = xml_child(tree->devices[i].source, "gpu");
        links[i].complete = complete;
        claim->details[i].host_link_gb_per_s = nccl_c2c_gb_per_s(tree->devices[i].source);
        for (const struct xml_element *link =
                 gpu && !(gpu->text && is_ellipsis(gpu->text)) ? gpu->first_child : NULL;
             link; link = link->next_sibling) {
            if (kind_of(link) == LINK_NONE)
                continue;
            if (read_link(claim, i, link, &links[i], tree->error))
                return -1;
            if (names_own_gpu(link)) {
                device_set_add(&self_linked, i);
                self_link_line = self_link_line ? self_link_line : link->line;
            }
        }
    }
    if (!device_set_is_empty(&self_linked))
        claim_add_note(
            claim, CLAIM_PITFALL,
            "line %lu: a link names its own GPU (%s); it joins nothing, and stops NCCL from "
            "finding that GPU's real links",
            self_link_line, device_names(&claim->machine, &self_linked, &claim->machine.pool));
    claim_complete_links(claim, links);
    return 0;
}
