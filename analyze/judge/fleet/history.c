/* The runs of one machine over time, and what differs between two runs by more than their noise. */
#include "analyze/judge/fleet/fleet.h"
#include "analyze/judge/fleet/match.h"
#include "analyze/judge/fleet/standard.h"
#include "data/lib/units.h"

#include <string.h>

static int by_time(const void *left, const void *right)
{
    const struct summary *a = *(struct summary *const *)left, *b = *(struct summary *const *)right;
    const int order = strcmp(a->started ? a->started : "", b->started ? b->started : "");
    return order ? order : size_compare(a->position, b->position);
}

void fleet_follow_machines(struct fleet *fleet)
{
    for (size_t s = 0; s < fleet->sku_count; s++) {
        struct sku *sku = fleet->skus[s];
        /* Two runs alone are before and after as they were given. */
        if (fleet->runs.count > 2 || sku->runs.count < 2)
            run_list_sort(&sku->runs, by_time);
        else if (sku->runs.items[0]->position > sku->runs.items[1]->position)
            sku->runs.items[0] = fleet->runs.items[0], sku->runs.items[1] = fleet->runs.items[1];
        for (size_t i = 0; i < sku->runs.count; i++) {
            struct summary *run = sku->runs.items[i];
            for (size_t j = i; j-- > 0 && !run->earlier;)
                if (!sku->runs.items[j]->later && summary_same_machine(sku->runs.items[j], run))
                    run->earlier = sku->runs.items[j];
            if (run->earlier)
                run->earlier->later = run;
            sku->machines += !run->earlier;
        }
    }
}

static void add_change(struct fleet *fleet, struct difference *difference, const struct summary *of,
                       struct finding finding)
{
    POOL_APPEND(&fleet->pool, difference->changes, difference->change_count,
                ((struct change){finding, of}));
}

/* A GPU that is lost renames those after it, so names count last. A card's ports share all else. */
static size_t find_same_device(const struct summary *from, size_t device, const struct summary *in)
{
    const struct summary_device *own = &from->devices[device];
    size_t best = NO_INDEX;
    int most = 0;
    for (size_t i = 0; i < in->device_count; i++) {
        const struct summary_device *other = &in->devices[i];
        const bool is_placed = *own->bus_id && *other->bus_id;
        const int likeness = 4 * (*own->uuid && strcmp(own->uuid, other->uuid) == 0) +
                             2 * (is_placed && strcmp(own->bus_id, other->bus_id) == 0);
        const int score = likeness + ((likeness > 0 || !is_placed) &&
                                      strcmp(from->names[device], in->names[i]) == 0);
        if (own->kind == other->kind && score > most) {
            most = score;
            best = i;
        }
    }
    return best;
}

static void follow_devices(struct fleet *fleet, struct difference *difference,
                           const struct summary *from, const struct summary *in, size_t *same)
{
    const bool is_forward = from == difference->before;
    for (size_t i = 0; i < from->device_count; i++) {
        same[i] = find_same_device(from, i, in);
        const int node = same[i] == NO_INDEX ? UNKNOWN : in->devices[same[i]].node;
        if (same[i] == NO_INDEX)
            add_change(fleet, difference, from,
                       (struct finding){.code = is_forward ? CODE_GONE : CODE_NEW, .a = i});
        else if (is_forward && node != UNKNOWN && from->devices[i].node != UNKNOWN &&
                 node != from->devices[i].node)
            add_change(
                fleet, difference, from,
                (struct finding){
                    .code = CODE_MOVED, .a = i, .value = node, .reference = from->devices[i].node});
    }
}

/* What got better is what was worse before. */
static void find_changes(struct fleet *fleet, struct difference *difference)
{
    const struct summary *runs[] = {difference->after, difference->before};
    const bool are_alike = difference->same_machine || difference->counterpart ||
                           runs[0]->shape->sku == runs[1]->shape->sku;
    const bool are_whole = !summary_incomplete(runs[0]) && !summary_incomplete(runs[1]);
    size_t same[2][MAX_DEVICES];
    for (size_t side = 2; difference->same_machine && side-- > 0;)
        follow_devices(fleet, difference, runs[side], runs[!side], same[side]);
    unsigned changed = 0;
    for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT; kind++) {
        const struct figure_traits *traits = &FIGURE_KINDS[kind];
        const bool is_watched = is_stated(kind) && traits->topic == TOPIC_NONE;
        if (!is_watched &&
            (!are_alike || !are_whole || !(is_stated(kind) || traits->tolerance > 0) ||
             is_explained(kind, changed, &runs[0]->figures, &runs[1]->figures)))
            continue;
        for (size_t side = 0; side < (traits->better == BETTER_SAME ? 1U : 2U); side++) {
            const struct standard other = {AGAINST_NOTHING, &runs[!side]->figures, 0,
                                           difference->same_machine ? same[side] : NULL};
            const struct finding worse =
                find_worse(&runs[side]->figures, kind, &other, &(struct device_set){0});
            struct finding change = worse;
            if (worse.code != CODE_WORSE)
                continue;
            if (side == 1) {
                change.value = worse.reference, change.reference = worse.value;
                change.quote = worse.reference_quote, change.reference_quote = worse.quote;
            }
            add_change(fleet, difference, runs[side], change);
            changed |= traits->follows ? 0 : worse.topics;
        }
    }
}

static void add_difference(struct fleet *fleet, const struct summary *before,
                           const struct summary *after)
{
    struct difference difference = {before, after,
                                    .same_machine = summary_same_machine(before, after)};
    uint16_t *counterpart = pool_alloc(&fleet->pool, before->device_count, sizeof *counterpart);
    if (counterpart && match_runs(before, after, counterpart) == MATCH_FOUND)
        difference.counterpart = counterpart;
    find_changes(fleet, &difference);
    if (difference.change_count > 0 || !difference.counterpart || !after->later)
        POOL_APPEND(&fleet->pool, fleet->differences, fleet->difference_count, difference);
}

void fleet_find_differences(struct fleet *fleet)
{
    if (fleet->runs.count == 2) {
        add_difference(fleet, fleet->runs.items[0], fleet->runs.items[1]);
        return;
    }
    for (size_t i = 0; i < fleet->runs.count; i++)
        for (const struct summary *run = fleet->runs.items[i];
             !fleet->runs.items[i]->earlier && run->later; run = run->later)
            add_difference(fleet, run, run->later);
}
