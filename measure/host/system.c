#include "measure/host/system.h"

#include "data/lib/facts.h"
#include "data/lib/starts_with.h"
#include "measure/host/slot.h"

#include <string.h>

/* From least to most in a transfer's way. */
enum iommu {
    IOMMU_OFF,
    IOMMU_PASSTHROUGH,
    IOMMU_ON, /* an old kernel does not say how */
    IOMMU_TRANSLATING,
};

static const char *const IOMMU_NAMES[] = {"off", "passthrough", "on", "translating"};

static void keep(struct facts *facts, const char *key, const char *value)
{
    if (value && *value)
        facts_set(facts, key, "%s", value);
}

static bool has_word(struct sysfs *sysfs, const char *text, const char *word)
{
    return text &&
           strstr(pool_printf(&sysfs->pool, " %s ", text), pool_printf(&sysfs->pool, " %s ", word));
}

static enum iommu read_iommu(struct sysfs *sysfs, const char *bus_id)
{
    const char *type = sysfs_text(sysfs, PCI_FOLDER "/%s/iommu_group/type", bus_id);
    if (type && strcmp(type, "identity") == 0)
        return IOMMU_PASSTHROUGH;
    if (starts_with(type, "DMA"))
        return IOMMU_TRANSLATING;
    if (!sysfs_resolve(sysfs, PCI_FOLDER "/%s/iommu_group", bus_id))
        return IOMMU_OFF;
    return has_word(sysfs, sysfs_text(sysfs, "/proc/cmdline"), "iommu=pt") ? IOMMU_PASSTHROUGH
                                                                           : IOMMU_ON;
}

/* Only x86 has the flag, so a VM on another CPU passes for bare metal, which is the safe side. */
static bool is_virtual(struct sysfs *sysfs)
{
    return has_word(sysfs, sysfs_field(sysfs, sysfs_text(sysfs, "/proc/cpuinfo"), "flags"),
                    "hypervisor");
}

/* 036b is NVIDIA's code. Its CPUs are made to run with their IOMMU on. */
static bool is_grace(struct sysfs *sysfs)
{
    const char *id = sysfs_text(sysfs, "/sys/devices/soc0/soc_id");
    return id && strstr(id, "jep106:036b:");
}

/* As in NCCL, every second bridge above a device is the upstream port of a switch. */
static void find_top_switch(struct sysfs *sysfs, const char *path, struct device *device)
{
    struct bus_id id;
    for (size_t depth = 1; strrchr(path, '/'); depth++) {
        path = pool_printf(&sysfs->pool, "%.*s", (int)(strrchr(path, '/') - path), path);
        if (!bus_id_parse(&id, path_last_part(path)))
            return;
        if (depth % 2 == 0)
            bus_id_format(&id, device->top_switch);
    }
}

/* NVIDIA numbers its device files by a minor number that need not follow the bus. */
static const char *find_device_file(struct sysfs *sysfs, const char *bus_id)
{
    const char *information = sysfs_text(sysfs, "/proc/driver/nvidia/gpus/%s/information", bus_id);
    const long long minor = sysfs_number(sysfs_field(sysfs, information, "Device Minor"), -1);
    if (minor >= 0)
        return pool_printf(&sysfs->pool, "/dev/nvidia%lld", minor);
    const char *render = *sysfs->platform->match_paths(
        &sysfs->pool, pool_printf(&sysfs->pool, PCI_FOLDER "/%s/drm/renderD*", bus_id));
    return render ? pool_printf(&sysfs->pool, "/dev/dri/%s", path_last_part(render)) : NULL;
}

static void keep_slot(struct sysfs *sysfs, struct device *device)
{
    const struct slot slot = slot_find(sysfs, device->bus_id);
    if (!slot.card)
        return;
    const int above = (int)(path_last_part(slot.card) - slot.card);
    keep(&device->facts, FACT_SLOT_SPEED,
         sysfs_text(sysfs, "%.*smax_link_speed", above, slot.card));
    keep(&device->facts, FACT_SLOT_WIDTH,
         sysfs_text(sysfs, "%.*smax_link_width", above, slot.card));
    const struct pcie_reading most = slot_read_link(sysfs, slot, "max");
    if (slot.has_bridges && most.generation > 0 && most.width > 0) {
        facts_set(&device->facts, FACT_PCIE_MAX_GENERATION, "%d", most.generation);
        facts_set(&device->facts, FACT_PCIE_MAX_WIDTH, "%d", most.width);
    }
}

void system_read_facts(struct sysfs *sysfs, struct inventory *inventory)
{
    struct facts *facts = &inventory->facts;
    keep(facts, FACT_BIOS, sysfs_text(sysfs, "/sys/class/dmi/id/bios_version"));
    keep(facts, FACT_BIOS_DATE, sysfs_text(sysfs, "/sys/class/dmi/id/bios_date"));
    keep(facts, FACT_GPU_KERNEL_DRIVER,
         sysfs_text(sysfs, "/sys/module/%s/version", inventory->hip ? "amdgpu" : "nvidia"));

    enum iommu strongest = IOMMU_OFF;
    for (size_t i = 0; i < inventory->device_count; i++) {
        struct device *device = &inventory->devices[i];
        const char *path =
            device->bus_id[0] ? sysfs_resolve(sysfs, PCI_FOLDER "/%s", device->bus_id) : NULL;
        if (!path)
            continue;
        find_top_switch(sysfs, path, device);
        keep_slot(sysfs, device);
        const enum iommu iommu = read_iommu(sysfs, device->bus_id);
        strongest = iommu > strongest ? iommu : strongest;
        keep(facts, FACT_IOMMU, IOMMU_NAMES[strongest]);
        if (device->kind == DEVICE_GPU && (inventory->hip || inventory->gpu_library.loaded))
            keep(&device->facts, FACT_DEVICE_FILE, find_device_file(sysfs, device->bus_id));
    }
    /* CUDA's guide forbids peer DMA there, and it has crashed hosts. */
    inventory->peer_dma_is_unsafe = strongest >= IOMMU_ON && !is_virtual(sysfs) && !is_grace(sysfs);
}
