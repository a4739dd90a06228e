#include "measure/cli/list.h"

#include "data/lib/facts.h"
#include "data/lib/units.h"

static void print_libraries(const struct inventory *inventory, FILE *out)
{
    const struct library *gpu = &inventory->gpu_library, *verbs = &inventory->verbs_library;
    fputs("\nLibraries\n", out);
    if (gpu->loaded && inventory->gpu_runtime_version == 0)
        fprintf(out, "  GPUs  %s (CUDA driver %d, without a runtime)\n", gpu->name,
                inventory->gpu_driver_version);
    else if (gpu->loaded)
        fprintf(out, "  GPUs  %s (%s runtime %d, driver %d)\n", gpu->name,
                inventory->hip ? "HIP" : "CUDA", inventory->gpu_runtime_version,
                inventory->gpu_driver_version);
    else
        fprintf(out, "  GPUs  none: %s\n", gpu->absence);
    if (verbs->absence[0] || !verbs->loaded)
        fprintf(out, "  NICs  none: %s\n", verbs->absence[0] ? verbs->absence : "see below");
    else
        fprintf(out, "  NICs  %s\n", verbs->name);
}

static void print_nodes(const struct recorder *recorder, FILE *out)
{
    static const char *const placements[] = {
        [PLACEMENT_NONE] = "no buffer placed",
        [PLACEMENT_UNVERIFIED] = "placement unverified",
        [PLACEMENT_VERIFIED] = "placement verified",
    };
    struct pool *pool = &recorder->sysfs->pool;
    fputs("\nNUMA nodes\n", out);
    for (size_t i = 0; i < recorder->inventory->node_count; i++) {
        const struct node *node = &recorder->inventory->nodes[i];
        const char *cpus = id_set_list(&node->cpus, pool);
        fprintf(out, "  node %-3d  socket %-2s  CPUs %-16s  %6.1f GiB  %s\n", node->id,
                node->socket < 0 ? "?" : pool_printf(pool, "%d", node->socket),
                *cpus ? cpus : "none", (double)node->memory_bytes / (double)GIB,
                node->usable ? placements[node->placement] : "not used");
    }
}

static void print_devices(const struct inventory *inventory, FILE *out)
{
    fputs(inventory->device_count > 0 ? "\nDevices\n" : "\nDevices\n  none\n", out);
    for (size_t i = 0; i < inventory->device_count; i++) {
        const struct device *device = &inventory->devices[i];
        fprintf(out, "  %-12s  %-13s  ", device->name, device->bus_id[0] ? device->bus_id : "-");
        if (!device->usable)
            fprintf(out, "%-12s", "not measured");
        else if (device->kind == DEVICE_GPU)
            fprintf(out, "ordinal %-4d", device->ordinal);
        else
            fprintf(out, "port %-7d", device->port);
        fprintf(out, "  %s\n", device->model[0] ? device->model : "-");
    }
}

/* The longest copy that the smallest arena holds; a NIC needs both ends in it. */
static size_t longest_copy(const struct inventory *inventory)
{
    size_t bytes = SIZE_MAX;
    for (size_t i = 0; i < inventory->node_count; i++)
        if (inventory->nodes[i].usable)
            bytes = size_min(bytes, inventory->nodes[i].arena_bytes);
    return inventory_usable_devices(inventory, DEVICE_NIC) > 0 ? bytes / 2 : bytes;
}

/* The first GPU's reason, or NULL: as a rule it is the same for all. */
static const char *why_no_kernel(const struct inventory *inventory)
{
    const char *reason = NULL;
    for (size_t i = 0; i < inventory->device_count && !reason; i++)
        reason = facts_get(&inventory->devices[i].facts, FACT_NO_CHASE);
    return reason;
}

static bool lacks_persistence(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->device_count; i++)
        if (sysfs_number(facts_get(&inventory->devices[i].facts, FACT_PERSISTENCE), -1) == 0)
            return true;
    return false;
}

const char *list_shortfalls(const struct recorder *recorder, const char *prefix)
{
    const struct inventory *inventory = recorder->inventory;
    struct pool *pool = &recorder->sysfs->pool;
    const char *text = "";
    if (lacks_persistence(inventory))
        text = pool_printf(
            pool,
            "%spersistence mode is off, so the driver can take half a minute to start on a large "
            "machine; run nvidia-persistenced, or nvidia-smi -pm 1\n",
            prefix);
    if (why_no_kernel(inventory))
        text = pool_printf(pool, "%s%s" NO_CHASE_NOTICE ": %s\n", text, prefix,
                           why_no_kernel(inventory));
    if (given_or(recorder->settings->length, 0) > longest_copy(inventory))
        text = pool_printf(
            pool,
            "%s%s--length does not fit in a NUMA node's memory; some copies are cut to %zu MiB\n",
            text, prefix, longest_copy(inventory) / MIB);
    if (inventory->nic_buffer_bytes > 0 && inventory_usable_devices(inventory, DEVICE_NIC) > 0)
        text = pool_printf(
            pool,
            "%s%sthe locked-memory limit, RLIMIT_MEMLOCK, leaves each NIC %zu KiB a NUMA node, "
            "which may lower its rate and hide where it is; raise it (ulimit -l unlimited)\n",
            text, prefix, inventory->nic_buffer_bytes / KIB);
    return text;
}

void list_print(const struct recorder *recorder, FILE *out)
{
    const struct inventory *inventory = recorder->inventory;
    fprintf(out, "%s: %s%s\n",
            recorder->settings->anonymize ? "This host" : recorder->identity.host,
            recorder->identity.sku, recorder->settings->simulate ? " (simulated)" : "");
    print_libraries(inventory, out);
    print_nodes(recorder, out);
    print_devices(inventory, out);
    const char *shortfalls = list_shortfalls(recorder, "  ");
    if (inventory->omission_count > 0 || *shortfalls)
        fputs("\nObstacles\n", out);
    inventory_print_omissions(inventory, 0, true, "  ", out);
    fputs(shortfalls, out);
}
