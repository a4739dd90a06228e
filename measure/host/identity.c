#include "measure/host/identity.h"

#include <stdlib.h>
#include <string.h>

/* What hypervisors and unfinished firmware put where the product's name belongs. */
static const char *const EMPTY_NAMES[] = {
    "virtual",        "compute engine", "standard pc",    "kvm",           "qemu",
    "domu",           "openstack",      "vmware",         "bochs",         "hypervisor",
    "to be filled",   "product name",   "default string", "not specified", "super server",
    "not applicable", "droplet",        "alibaba cloud",  "none",          "unknown",
};

static bool names_a_product(const char *product)
{
    for (size_t i = 0; product && i < COUNT_OF(EMPTY_NAMES); i++)
        if (strcasestr(product, EMPTY_NAMES[i]))
            return false;
    return product && *product;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted and without counts, so that a renumbered VM, or one that lost a device, keeps its SKU. */
static const char *append_models(struct pool *pool, const char *sku,
                                 const struct inventory *inventory, enum device_kind kind)
{
    const char *models[MAX_DEVICES];
    size_t count = 0;
    for (size_t i = 0; i < inventory->device_count; i++)
        if (inventory->devices[i].kind == kind)
            models[count++] = inventory->devices[i].model;
    qsort(models, count, sizeof models[0], compare_texts);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(models[i], models[i - 1]) != 0)
            sku = pool_join(pool, sku, " + ", models[i]);
    return sku;
}

/* Each core's CPUs, package by package: "0,4 1,5 2,6 3,7". NULL where sysfs lists no CPU. */
static const char *list_cores(struct sysfs *sysfs)
{
    struct id_set online, done = {0}, threads;
    long long packages[ID_SET_LIMIT];
    const char *cores = "";
    sysfs_ids(&online, sysfs_text(sysfs, CPU_FOLDER "/online"));
    FOR_EACH_ID (cpu, &online)
        packages[cpu] = sysfs_package_of(sysfs, cpu);
    FOR_EACH_ID (first, &online) {
        FOR_EACH_ID (cpu, &online) {
            if (packages[cpu] != packages[first] || id_set_has(&done, cpu))
                continue;
            sysfs_ids(&threads,
                      sysfs_text(sysfs, CPU_FOLDER "/cpu%d/topology/thread_siblings_list", cpu));
            id_set_add(&threads, cpu);
            cores = pool_join(&sysfs->pool, cores, " ", id_set_list(&threads, &sysfs->pool));
            id_set_unite(&done, &threads);
        }
    }
    return *cores ? cores : NULL;
}

/* The other key is Arm's or POWER's. */
static const char *either_field(struct sysfs *sysfs, const char *text, const char *key,
                                const char *other_key)
{
    const char *value = sysfs_field(sysfs, text, key);
    return value ? value : sysfs_field(sysfs, text, other_key);
}

struct identity identity_read(struct sysfs *sysfs, const struct inventory *inventory,
                              const char *chosen_sku)
{
    struct pool *pool = &sysfs->pool;
    const struct utsname names = sysfs->platform->uname();
    const char *cpuinfo = sysfs_text(sysfs, "/proc/cpuinfo");
    const char *product = sysfs_text(sysfs, "/sys/class/dmi/id/product_name");
    const char *cpu_name = either_field(sysfs, cpuinfo, "model name", "cpu");
    const char *sku = chosen_sku ? chosen_sku : product, *source = chosen_sku ? "option" : "dmi";
    if (!chosen_sku && !names_a_product(product)) {
        const char *gpus = append_models(pool, "", inventory, DEVICE_GPU);
        sku = pool_join(pool, append_models(pool, gpus, inventory, DEVICE_NIC), " + ",
                        cpu_name ? cpu_name : names.machine);
        source = "models";
    }
    return (struct identity){
        .host = pool_printf(pool, "%s", names.nodename),
        .sku = sku,
        .facts = {{"sku", sku},
                  {"sku_source", source},
                  {"product", product},
                  {"kernel", sysfs_text(sysfs, "/proc/sys/kernel/osrelease")},
                  {"cpu_arch", pool_printf(pool, "%s", names.machine)},
                  {"cpu_vendor", either_field(sysfs, cpuinfo, "vendor_id", "CPU implementer")},
                  {"cpu_family", either_field(sysfs, cpuinfo, "cpu family", "CPU architecture")},
                  {"cpu_model", either_field(sysfs, cpuinfo, "model", "CPU part")},
                  {"cpu_name", cpu_name},
                  {"cpu_cores", list_cores(sysfs)}},
    };
}
