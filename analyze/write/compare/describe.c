/* A shape in words that do not depend on numbering: "3 x (2 GPUs), 1 x (2 GPUs + 1 NIC)". */
#include "analyze/write/compare/words.h"
#include "analyze/write/words/findings.h"

#include <stdlib.h>
#include <string.h>

/* Phrases, of which equal ones are to be counted. */
struct tally {
    const char *phrases[MAX_DEVICES];
    size_t count;
};

static const char *count_devices(const size_t *counts, struct pool *pool)
{
    static const char *const NOUNS[DEVICE_KIND_COUNT] = {"GPU", "NIC", "unknown device"};
    const char *text = "";
    for (size_t kind = 0; kind < DEVICE_KIND_COUNT; kind++)
        if (counts[kind] > 0)
            text = pool_join(pool, text, " + ", pool_counted(pool, counts[kind], NOUNS[kind]));
    return text;
}

static int alphabetical(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *read_tally(struct tally *tally, const char *between, struct pool *pool)
{
    const char *text = "";
    qsort(tally->phrases, tally->count, sizeof *tally->phrases, alphabetical);
    for (size_t first = 0, end = 0; first < tally->count; first = end) {
        while (end < tally->count && strcmp(tally->phrases[first], tally->phrases[end]) == 0)
            end++;
        text = pool_join(pool, text, between,
                         pool_printf(pool, "%zu x (%s)", end - first, tally->phrases[first]));
    }
    return text;
}

static const char *describe_nodes(const struct topology *topology, size_t listed, struct pool *pool)
{
    const struct machine *machine = topology->machine;
    struct tally tally = {0};
    size_t placed = 0;
    for (size_t node = 0; node < machine->node_count; node++) {
        size_t counts[DEVICE_KIND_COUNT] = {0};
        for (size_t d = 0; d < machine->device_count; d++)
            counts[machine->devices[d].kind] += topology->devices[d].node == node;
        const size_t count = counts[DEVICE_GPU] + counts[DEVICE_NIC] + counts[DEVICE_UNKNOWN];
        if (count > 0)
            tally.phrases[tally.count++] = count_devices(counts, pool);
        placed += count;
    }
    if (placed == 0)
        return listed ? pool_printf(pool, "%zu, devices undetermined", listed) : UNDETERMINED_PART;
    const char *text = read_tally(&tally, ", ", pool);
    if (placed < machine->device_count)
        return pool_printf(pool, "%s, some undetermined", text);
    return listed > tally.count ? pool_printf(pool, "%s, %zu empty", text, listed - tally.count)
                                : text;
}

static const char *describe_children(const struct topology *topology, const char *const *phrases,
                                     size_t parent, const char *between, struct pool *pool)
{
    struct tally tally = {0};
    for (size_t g = 0; g < topology->group_count && tally.count < MAX_DEVICES; g++)
        if (topology->groups[g].parent == parent)
            tally.phrases[tally.count++] = phrases[g];
    return read_tally(&tally, between, pool);
}

static const char *describe_uplinks(const struct topology *topology, struct pool *pool)
{
    const struct machine *machine = topology->machine;
    const char **phrases = pool_alloc(pool, topology->group_count, sizeof *phrases);
    if (!phrases)
        return "";
    for (size_t g = topology->group_count; g-- > 0;) {
        size_t counts[DEVICE_KIND_COUNT] = {0};
        for (size_t d = 0; d < machine->device_count; d++)
            counts[machine->devices[d].kind] += topology->devices[d].group == g;
        phrases[g] = pool_join(pool, describe_children(topology, phrases, g, " + ", pool), " + ",
                               count_devices(counts, pool));
    }
    const bool unsure = count_pairs(topology, SHARING_UNDETERMINED) > 0;
    if (topology->group_count == 0)
        return unsure ? UNDETERMINED_PART : "none";
    return pool_join(pool, describe_children(topology, phrases, NO_INDEX, ", ", pool), ", ",
                     unsure ? "some undetermined" : "");
}

static const char *describe_links(const struct topology *topology, size_t gpus, struct pool *pool)
{
    size_t direct = 0, unsure = 0;
    enum link_kind kind = LINK_NONE;
    FOR_EACH_PAIR (a, b, &topology->all) {
        const struct peer_link *link = topology_link(topology, a, b);
        kind = link_is_direct(link->kind) ? link->kind : kind;
        direct += link_is_direct(link->kind);
        unsure += link->kind == LINK_UNKNOWN;
    }
    if (direct == 0)
        return gpus > 1 && (unsure || topology->fabric == FABRIC_UNKNOWN) ? UNDETERMINED_PART
                                                                          : "none";
    return pool_printf(
        pool, "%s%s, %s", link_kind_title(kind), topology->fabric == FABRIC_SWITCH ? " switch" : "",
        direct == gpus * (gpus - 1) / 2 ? "all pairs" : pool_counted(pool, direct, "pair"));
}

/* "NV18", as nvidia-smi has it; or "8 pairs of NV1, 8 pairs of NV2". */
static const char *describe_widths(const struct topology *topology, struct pool *pool)
{
    size_t pairs[UINT8_MAX] = {0}, all = 0;
    bool is_xgmi = false;
    FOR_EACH_PAIR (a, b, &topology->gpus) {
        const struct peer_link *link = topology_link(topology, a, b);
        if (!link_is_direct(link->kind))
            continue;
        if (link->link_count <= 0 || link->link_count >= UINT8_MAX)
            return UNDETERMINED_PART;
        is_xgmi = link->kind == LINK_XGMI;
        pairs[link->link_count]++;
        all++;
    }
    const char *text = "";
    for (size_t links = 1; links < COUNT_OF(pairs); links++) {
        if (pairs[links] == 0)
            continue;
        const char *width =
            is_xgmi ? pool_counted(pool, links, "link") : pool_printf(pool, "NV%zu", links);
        const char *how_many = pairs[links] < all ? pool_counted(pool, pairs[links], "pair") : "";
        text = pool_join(pool, text, ", ", pool_join(pool, how_many, " of ", width));
    }
    return *text ? text : "none";
}

void summary_describe(struct summary *summary, const struct topology *topology)
{
    struct pool pool = {0};
    const char *parts[PART_COUNT] = {
        [PART_DEVICES] = summary->device_count ? count_devices(summary->counts, &pool) : "none",
        [PART_NODES] = describe_nodes(topology, summary->node_count, &pool),
        [PART_UPLINKS] = describe_uplinks(topology, &pool),
        [PART_LINKS] = describe_links(topology, summary->counts[DEVICE_GPU], &pool),
        [PART_WIDTHS] = describe_widths(topology, &pool),
    };
    for (size_t i = 0; i < PART_COUNT; i++)
        summary->parts[i] = pool_printf(&summary->pool, "%s", parts[i]);
    if (topology->gpudirect.tried == 0)
        summary->no_gpudirect = printable_copy(&summary->pool, gpudirect_untried_reason(topology));
    summary->pool.exhausted |= pool.exhausted;
    pool_free(&pool);
}
