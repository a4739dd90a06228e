/* Which runs are peers: those of one SKU. Simulated runs are never peers of measured ones. */
#include "analyze/judge/fleet/fleet.h"

#include <string.h>

enum {
    /* A SKU made of models changes when a device goes missing. Such runs rejoin a SKU that has
     * this many times as many runs; any more of them are more likely a SKU of their own. */
    REJOIN_MAJORITY = 2,
};

/* "PATH#1" and "PATH#2" */
static bool same_log(const struct summary *a, const struct summary *b)
{
    const char *mark = strrchr(a->path, '#');
    return mark && mark[1 + strspn(mark + 1, "0123456789")] == '\0' &&
           strncmp(a->path, b->path, (size_t)(mark - a->path) + 1) == 0;
}

/* "4 GPUs" is no SKU. Only the user makes such inputs peers, by one label or one log. */
static bool may_be_peers(const struct summary *a, const struct summary *b)
{
    return a->sku_basis != SKU_GUESSED || a->models[DEVICE_GPU] ||
           (a->labelled && b->labelled && strcmp(a->name, b->name) == 0) || same_log(a, b);
}

static bool same_origin(const struct summary *a, const struct summary *b)
{
    return a->source == b->source && a->sku_basis == b->sku_basis &&
           strcmp(a->tool, b->tool) == 0 && may_be_peers(a, b);
}

static bool same_sku(const struct summary *a, const struct summary *b)
{
    return same_origin(a, b) && strcmp(a->sku, b->sku) == 0 &&
           (a->sku_basis == SKU_NAMED || a->counts[DEVICE_GPU] == b->counts[DEVICE_GPU]);
}

/* Half the GPUs or fewer is how vendors size their SKUs, not how machines break. */
static bool is_remnant_of(const struct summary *part, const struct summary *whole)
{
    const char *nic = part->models[DEVICE_NIC], *usual_nic = whole->models[DEVICE_NIC];
    return part->sku_basis != SKU_NAMED && same_origin(part, whole) &&
           part->platform == whole->platform && part->device_count < whole->device_count &&
           part->counts[DEVICE_GPU] <= whole->counts[DEVICE_GPU] &&
           2 * part->counts[DEVICE_GPU] > whole->counts[DEVICE_GPU] &&
           part->counts[DEVICE_NIC] <= whole->counts[DEVICE_NIC] &&
           (!nic || (usual_nic && strcmp(nic, usual_nic) == 0));
}

static void add_run(struct fleet *fleet, struct summary *run)
{
    size_t at = 0;
    while (at < fleet->sku_count && !same_sku(fleet->skus[at]->runs.items[0], run))
        at++;
    if (at == fleet->sku_count) {
        struct sku *added = pool_alloc(&fleet->pool, 1, sizeof *added);
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
        POOL_APPEND(&fleet->pool, fleet->skus, fleet->sku_count, added);
        if (fleet->pool.exhausted)
            return;
        added->name = run->sku;
    }
    run_list_add(&fleet->skus[at]->runs, run, &fleet->pool);
}

/* The largest SKU that these runs are damaged members of, or NULL. */
static struct sku *find_origin(const struct fleet *fleet, const struct sku *sku)
{
    const struct summary *run = sku->runs.items[0];
    struct sku *origin = NULL;
    for (size_t i = 0; i < fleet->sku_count; i++) {
        struct sku *other = fleet->skus[i];
        if (other->runs.count == 0 || !is_remnant_of(run, other->runs.items[0]))
            continue;
        if ((other->runs.count >= REJOIN_MAJORITY * sku->runs.count ||
             summary_same_machine(run, other->runs.items[0])) &&
            (!origin || other->runs.count > origin->runs.count))
            origin = other;
    }
    return origin;
}

void fleet_name_sku(const struct fleet *fleet, const char *name)
{
    for (size_t i = 0; i < fleet->runs.count; i++) {
        struct summary *run = fleet->runs.items[i];
        if (run->sku_basis != SKU_NAMED) {
            run->sku = name;
            run->sku_basis = SKU_NAMED;
        }
    }
}

void fleet_group_skus(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->runs.count && !fleet->pool.exhausted; i++)
        add_run(fleet, fleet->runs.items[i]);
    if (fleet->pool.exhausted)
        return;

    for (size_t i = 0; i < fleet->sku_count; i++) {
        struct sku *sku = fleet->skus[i], *origin = find_origin(fleet, sku);
        for (size_t r = 0; origin && r < sku->runs.count; r++)
            run_list_add(&origin->runs, sku->runs.items[r], &fleet->pool);
        if (origin)
            sku->runs.count = 0;
    }
    size_t kept = 0;
    for (size_t i = 0; i < fleet->sku_count; i++)
        if (fleet->skus[i]->runs.count > 0)
            fleet->skus[kept++] = fleet->skus[i];
    fleet->sku_count = kept;
}
