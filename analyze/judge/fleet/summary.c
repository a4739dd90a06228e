#include "analyze/judge/fleet/summary.h"
#include "data/lib/facts.h"

#include <math.h>
#include <string.h>

static const char *commonest_model(const struct machine *machine, enum device_kind kind)
{
    const char *commonest = NULL;
    size_t most = 0;
    for (size_t a = 0; a < machine->device_count; a++) {
        const char *model = machine->devices[a].model;
        size_t count = 0;
        for (size_t b = 0; b < machine->device_count && model && machine->devices[a].kind == kind;
             b++)
            count += machine->devices[b].model && strcmp(model, machine->devices[b].model) == 0;
        if (count > most || (count > 0 && count == most && strcmp(model, commonest) < 0)) {
            commonest = model;
            most = count;
        }
    }
    return commonest;
}

static void identify(struct summary *summary, const struct machine *machine)
{
    static const char *const CPU_FACTS[] = {"cpu_vendor", "cpu_family", "cpu_model"};
    struct pool *pool = &summary->pool;
    const char *sku = machine_fact(machine, "sku"), *tool = machine_fact(machine, "tool");
    summary->source = machine->source;
    summary->tool = printable_copy(pool, tool && machine->source == SOURCE_IMPORTED ? tool : "");
    summary->host = printable_copy(pool, machine_fact(machine, "host"));
    summary->host_key = hash_text(0, summary->host);
    summary->started = printable_copy(pool, machine_fact(machine, "started"));
    summary->launch = printable_copy(pool, machine_fact(machine, FACT_LAUNCH));
    for (enum device_kind kind = DEVICE_GPU; kind <= DEVICE_UNKNOWN; kind++) {
        summary->counts[kind] = machine_count_devices(machine, kind);
        summary->models[kind] = printable_copy(pool, commonest_model(machine, kind));
    }

    /* A topology file gives no name, but its PCI id says as much. */
    for (size_t d = 0; d < machine->device_count && !summary->models[DEVICE_GPU]; d++)
        if (machine->devices[d].kind == DEVICE_GPU && machine->devices[d].pci_device)
            summary->models[DEVICE_GPU] =
                pool_printf(pool, "GPU %s", machine->devices[d].pci_device);

    summary->platform = hash_text(0, summary->models[DEVICE_GPU]);
    for (size_t i = 0; i < COUNT_OF(CPU_FACTS) && machine->source != SOURCE_CLAIMED; i++)
        summary->platform = hash_text(summary->platform, machine_fact(machine, CPU_FACTS[i]));
    if (sku && *sku) {
        summary->sku = printable_copy(pool, sku);
        summary->sku_basis =
            machine_has_fact(machine, "sku_source", "models") ? SKU_MODELS : SKU_NAMED;
    } else {
        summary->sku =
            pool_printf(pool, "%zu x %s", summary->counts[DEVICE_GPU],
                        summary->models[DEVICE_GPU] ? summary->models[DEVICE_GPU] : "GPU");
        summary->sku_basis = SKU_GUESSED;
    }
}

/* One allocation holds a device's three texts, since a fleet has so many. */
static void keep_device(struct summary *summary, const struct topology *topology, size_t index)
{
    const struct device *device = &topology->machine->devices[index];
    const char *name =
        pool_printf(&summary->pool, "%s%c%s%c%s", device->name, 0,
                    device->bus_id ? device->bus_id : "", 0, device->uuid ? device->uuid : "");
    if (summary->pool.exhausted)
        return;
    const char *bus_id = name + strlen(name) + 1;
    summary->names[index] = name;
    summary->devices[index] = (struct summary_device){
        bus_id, bus_id + strlen(bus_id) + 1, device->kind, device_node_id(topology, index)};
    if (device->kind != DEVICE_GPU)
        return;
    /* Without the PCI domain, which Hyper-V draws anew for each VM. */
    summary->slots += hash_text(0, strchr(bus_id, ':'));
    if (hash_text(0, device->uuid) > summary->uuid_key)
        summary->uuid_key = hash_text(0, device->uuid);
}

static void keep_figures(struct summary *summary, const struct figures *figures)
{
    for (size_t i = 0; i < figures->count; i++) {
        struct figure *kept = &summary->figures.items[summary->figures.count++];
        *kept = figures->items[i];
        const bool repeats = i > 0 && kept[-1].kind == kept->kind && kept[-1].value == kept->value;
        kept->text = repeats ? kept[-1].text : printable_copy(&summary->pool, kept->text);
    }
}

static void keep_judgement(struct summary *summary, const struct judgement *judgement)
{
    struct judgement *kept = &summary->judgement;
    *kept = (struct judgement){.good = judgement->good,
                               .open = judgement->open,
                               .is_claim = judgement->is_claim,
                               .slow = judgement->slow};
    for (size_t i = 0; i < judgement->finding_count; i++) {
        struct finding finding = judgement->findings[i];
        if (finding.is.kind == FINDING_NOTE && finding.is.verdict == VERDICT_HEALTHY)
            continue;
        finding.text = printable_copy(&summary->pool, finding.text);
        finding.quote = printable_copy(&summary->pool, finding.quote);
        finding.reference_quote = printable_copy(&summary->pool, finding.reference_quote);
        judgement_add(kept, finding, &summary->pool);
    }
}

static struct summary *begin(const char *path)
{
    struct pool pool = {0};
    struct summary *summary = pool_alloc(&pool, 1, sizeof *summary);
    if (summary) {
        summary->pool = pool;
        summary->name = summary->path = printable_copy(&summary->pool, path);
    }
    return summary;
}

static struct summary *finish(struct summary *summary)
{
    if (!summary->pool.exhausted)
        return summary;
    pool_free(&summary->pool);
    return NULL;
}

struct summary *summary_make(const struct input *input, const char *path)
{
    const struct topology *topology = &input->topology;
    const struct machine *machine = topology->machine;
    const size_t count = machine->device_count;
    struct summary *summary = begin(path);
    if (!summary)
        return NULL;
    struct pool *pool = &summary->pool;
    summary->device_count = count;
    summary->node_count = input->run ? machine->node_count : 0;
    summary->names = pool_alloc(pool, count, sizeof *summary->names);
    summary->devices = pool_alloc(pool, count, sizeof *summary->devices);
    summary->relations = pool_alloc(pool, count * count, sizeof *summary->relations);
    summary->counterpart = pool_alloc(pool, count, sizeof *summary->counterpart);
    summary->figures.items = pool_alloc(pool, topology->figures.count, sizeof(struct figure));
    if (pool->exhausted)
        return finish(summary);
    identify(summary, machine);
    for (size_t i = 0; i < count; i++)
        keep_device(summary, topology, i);
    keep_figures(summary, &topology->figures);
    keep_judgement(summary, &input->judgement);
    summary_relate(summary, input);
    for (const struct unmeasured *item = machine->unmeasured;
         item < machine->unmeasured + machine->unmeasured_count; item++)
        summary->left_out[item->kind] = pool_printf(pool, "%s: %s", item->name, item->reason);
    summary->gpudirect_pairs = topology->gpudirect.tried;
    for (const struct group *group = topology->groups;
         group < topology->groups + topology->group_count; group++) {
        summary->uplink_from_loopback |= group->parent == NO_INDEX && group->rate_from_loopback;
        summary->has_idle_switch |= group->has_direct_paths && isnan(group->gb_per_s);
    }
    return finish(summary);
}

struct summary *summary_of_unreadable(const char *path, const char *host, const char *reason)
{
    struct summary *summary = begin(path);
    if (!summary)
        return NULL;
    summary->host = printable_copy(&summary->pool, host);
    judgement_add(
        &summary->judgement,
        (struct finding){.code = CODE_UNREADABLE, .text = printable_copy(&summary->pool, reason)},
        &summary->pool);
    return finish(summary);
}

bool summary_same_machine(const struct summary *a, const struct summary *b)
{
    if (!a->uuid_key || !b->uuid_key || a->uuid_key == b->uuid_key)
        return a->uuid_key && b->uuid_key ? true : a->host_key && a->host_key == b->host_key;
    /* That one GPU may have been replaced. */
    for (size_t i = 0; a->host_key == b->host_key && i < a->device_count; i++)
        for (size_t j = 0; j < b->device_count && *a->devices[i].uuid; j++)
            if (strcmp(a->devices[i].uuid, b->devices[j].uuid) == 0)
                return true;
    return false;
}

const struct finding *summary_incomplete(const struct summary *summary)
{
    for (size_t i = 0; i < summary->judgement.finding_count; i++)
        if (summary->judgement.findings[i].is.kind == FINDING_INCOMPLETE)
            return &summary->judgement.findings[i];
    return NULL;
}
