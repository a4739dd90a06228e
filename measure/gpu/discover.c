#include "measure/gpu/discover.h"

#include "data/lib/starts_with.h"
#include "measure/gpu/amdgpu.h"
#include "measure/host/sysfs.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The driver's GPUs and the runtime's together: a sandbox may hide the first, a variable the last.
 */
struct bus_list {
    struct bus_id ids[MAX_DEVICES];
    size_t count;
};

static bool has_bus_id(const struct bus_list *list, const struct bus_id *id)
{
    for (size_t i = 0; i < list->count; i++)
        if (bus_id_compare(&list->ids[i], id) == 0)
            return true;
    return false;
}

static void add_bus_id(struct bus_list *list, const struct bus_id *id)
{
    if (list->count == MAX_DEVICES || has_bus_id(list, id))
        return;
    size_t at = list->count++;
    for (; at > 0 && bus_id_compare(&list->ids[at - 1], id) > 0; at--)
        list->ids[at] = list->ids[at - 1];
    list->ids[at] = *id;
}

static void add_driver_gpus(struct bus_list *list, const struct platform *platform, bool hip)
{
    struct pool pool = {0};
    struct bus_id id;
    for (const char *const *path = gpu_driver_paths(platform, &pool, hip); *path; path++)
        if (bus_id_parse(&id, path_last_part(*path)))
            add_bus_id(list, &id);
    pool_free(&pool);
}

/* An AMD function of the VGA class is as a rule the console, and no accelerator. */
static bool is_gpu(struct sysfs *sysfs, const char *path)
{
    const char *vendor = sysfs_text(sysfs, "%s/vendor", path),
               *class = sysfs_text(sysfs, "%s/class", path);
    if (starts_with(vendor, "0x1002"))
        return starts_with(class, "0x0380") || starts_with(class, "0x1200");
    return starts_with(vendor, "0x10de") && starts_with(class, "0x03");
}

/* Those that NVIDIA's driver has and hides from this container are not among them. */
static void add_unserved_gpus(struct bus_list *unserved, const struct bus_list *served,
                              const struct platform *platform)
{
    struct sysfs sysfs = {.platform = platform};
    struct bus_id id;
    for (const char *const *path = platform->match_paths(&sysfs.pool, PCI_FOLDER "/*"); *path;
         path++) {
        const char *name = path_last_part(*path);
        if (is_gpu(&sysfs, *path) && bus_id_parse(&id, name) && !has_bus_id(served, &id) &&
            (served->count == 0 || !sysfs_resolve(&sysfs, "/sys/bus/pci/drivers/nvidia/%s", name)))
            add_bus_id(unserved, &id);
    }
    pool_free(&sysfs.pool);
}

/* They have no number in nvidia-smi, and must not shift those of the others. */
static void omit_unserved(const struct bus_list *unserved, struct inventory *inventory)
{
    for (size_t i = 0; i < unserved->count; i++) {
        char bus_id[BUS_ID_SIZE], name[NAME_SIZE];
        bus_id_format(&unserved->ids[i], bus_id);
        SET_TEXT(name, "the GPU at %s", bus_id);
        inventory_omit(inventory, device_kind_name(DEVICE_GPU), name, bus_id,
                       "it is on the PCI bus, but the other GPUs' driver does not have it; see "
                       "lspci -k and the kernel log");
    }
}

/* Several MIG instances may have their GPU's bus id; they share its link, so the first will do. */
int gpu_find_ordinal(const struct gpu_runtime *runtime, const struct device *device)
{
    struct bus_id wanted, id;
    if (!bus_id_parse(&wanted, device->bus_id))
        return -1;
    for (int ordinal = 0; ordinal < runtime->device_count; ordinal++)
        if (gpu_runtime_bus_id(runtime, ordinal, &id) && bus_id_compare(&id, &wanted) == 0)
            return ordinal;
    return -1;
}

/* AMD's UUID is sixteen hex digits already; NVIDIA's is sixteen bytes. */
static void set_uuid(struct device *device, const unsigned char uuid[GPU_UUID_BYTES])
{
    size_t digits = 0, zeros = 0;
    for (size_t i = 0; i < GPU_UUID_BYTES; i++) {
        digits += isxdigit(uuid[i]) != 0;
        zeros += uuid[i] == 0;
    }
    if (digits == GPU_UUID_BYTES) {
        SET_TEXT(device->uuid, "GPU-%.16s", (const char *)uuid);
    } else if (zeros < GPU_UUID_BYTES) {
        char *end = stpcpy(device->uuid, "GPU");
        for (size_t i = 0; i < GPU_UUID_BYTES; i++) {
            const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
            end += sprintf(end, "%s%02x", starts_group ? "-" : "", uuid[i]);
        }
    }
}

static void identify(const struct gpu_runtime *runtime, struct device *device)
{
    struct cuda_properties properties = {0};
    if (!runtime->hip)
        (void)GPU_ANSWERS(runtime, GetDeviceProperties, &properties, device->ordinal);
    (void)GPU_ANSWERS(runtime, DeviceGetName, properties.name, GPU_NAME_BYTES - 1, device->ordinal);
    (void)GPU_ANSWERS(runtime, DeviceGetUuid, &properties.uuid, device->ordinal);
    SET_TEXT(device->model, "%.*s", GPU_NAME_BYTES, properties.name);
    set_uuid(device, properties.uuid.bytes);
}

/* AMD GPUs have atomics over plain PCIe too, so there the link's type is asked instead. */
static signed char has_direct_link(const struct gpu_runtime *runtime, int from, int to)
{
    int atomics;
    unsigned type, hops;
    if (GPU_ANSWERS(runtime, DeviceGetP2PAttribute, &atomics, CUDA_P2P_NATIVE_ATOMICS, from, to))
        return atomics ? 1 : 0;
    if (GPU_ANSWERS(runtime, ExtGetLinkTypeAndHopCount, from, to, &type, &hops))
        return type == HIP_LINK_TYPE_XGMI ? 1 : 0;
    return -1;
}

static void find_peers(const struct gpu_runtime *runtime, struct inventory *inventory)
{
    for (size_t a = 0; a < inventory->device_count; a++) {
        for (size_t b = 0; b < inventory->device_count; b++) {
            const int from = inventory->devices[a].ordinal, to = inventory->devices[b].ordinal;
            int accessible = 0;
            if (a == b || from < 0 || to < 0)
                continue;
            (void)GPU_ANSWERS(runtime, DeviceCanAccessPeer, &accessible, from, to);
            inventory->peers[a][b] = (struct peer_access){
                .accessible = accessible != 0, .direct = has_direct_link(runtime, from, to)};
        }
    }
}

/* HIP shows an MI300's partitions as further functions of the card, which the bus does not have. */
static void join_partitions(const struct platform *platform, const struct bus_list *list,
                            struct inventory *inventory)
{
    struct bus_list on_bus = {0};
    add_driver_gpus(&on_bus, platform, true);
    for (size_t i = 0; i < inventory->device_count; i++) {
        struct bus_id card = list->ids[i];
        if (card.function == 0 || has_bus_id(&on_bus, &card))
            continue;
        card.function = 0;
        bus_id_format(&card, inventory->devices[i].card);
        for (size_t first = 0; first < i; first++)
            if (bus_id_compare(&list->ids[first], &card) == 0)
                bus_id_format(&card, inventory->devices[first].card);
    }
}

static const char *filter_in_force(bool hip)
{
    static const char *const filters[] = {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                          "ROCR_VISIBLE_DEVICES"};
    for (size_t i = 0; i < (hip ? COUNT_OF(filters) : 1); i++)
        if (getenv(filters[i]))
            return filters[i];
    return NULL;
}

static const char *gpu_in_mig_mode(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->device_count; i++)
        if (strstr(inventory->devices[i].model, "MIG"))
            return inventory->devices[i].name;
    return NULL;
}

/* Why a GPU that the driver has is not among the runtime's. */
static void explain_hidden(const struct gpu_runtime *runtime, const char *absence,
                           const struct inventory *inventory, struct error *reason)
{
    const char *filter = filter_in_force(inventory->hip), *partitioned = gpu_in_mig_mode(inventory);
    if (*absence && !runtime->works)
        error_set(reason, "%s", absence);
    else if (filter)
        error_set(reason, "%s hides it; unset that to measure every GPU", filter);
    else if (partitioned)
        error_set(reason,
                  "%s is in MIG mode, so CUDA shows only its instance; turn that off (nvidia-smi "
                  "-mig 0), or name the other GPUs' UUIDs in CUDA_VISIBLE_DEVICES",
                  partitioned);
    else if (inventory->hip)
        error_set(reason, "the driver has it, but HIP does not show it; check rocminfo, and access "
                          "to the kfd and render devices");
    else
        error_set(reason,
                  "the driver has it, but CUDA does not show it: it is in MIG mode (turn that off "
                  "with nvidia-smi -mig 0), or this job or container was not given it");
}

static void describe_runtime(const struct gpu_runtime *runtime, const char *absence,
                             struct inventory *inventory)
{
    inventory->gpu_library.loaded = runtime->device_count > 0;
    SET_TEXT(inventory->gpu_library.name, "%s", runtime->device_count > 0 ? runtime->name : "");
    SET_TEXT(inventory->gpu_library.absence, "%s", absence);
    inventory->hip = runtime->hip && runtime->device_count > 0;
    inventory->gpu_runtime_version = runtime->version;
    inventory->gpu_driver_version = runtime->driver_version;
}

void gpus_discover(const struct gpu_runtime *runtime, const struct platform *platform,
                   const char *absence, struct inventory *inventory)
{
    describe_runtime(runtime, absence, inventory);
    struct bus_list list = {0};
    struct bus_id id;
    for (int ordinal = 0; ordinal < runtime->device_count; ordinal++)
        if (gpu_runtime_bus_id(runtime, ordinal, &id))
            add_bus_id(&list, &id);
    add_driver_gpus(&list, platform, inventory->hip);
    if (list.count == 0) {
        add_driver_gpus(&list, platform, true);
        inventory->hip = list.count > 0;
    }
    const bool driverless = list.count == 0;
    struct bus_list unserved = {0};
    add_unserved_gpus(&unserved, &list, platform);
    if (driverless)
        list = unserved;
    else
        omit_unserved(&unserved, inventory);

    for (size_t i = 0; i < list.count; i++) {
        char name[NAME_SIZE];
        SET_TEXT(name, "GPU%zu", i);
        struct device *device = inventory_add_device(inventory, DEVICE_GPU, name);
        if (!device)
            continue;
        bus_id_format(&list.ids[i], device->bus_id);
        device->ordinal = gpu_find_ordinal(runtime, device);
        if (device->ordinal >= 0)
            identify(runtime, device);
    }
    if (inventory->hip)
        join_partitions(platform, &list, inventory);
    struct error reason;
    if (driverless)
        error_set(&reason,
                  "it is on the PCI bus, but no NVIDIA driver or amdgpu serves it; install one (in "
                  "Docker, add --gpus all)");
    else
        explain_hidden(runtime, absence, inventory, &reason);
    for (size_t i = 0; i < inventory->device_count; i++)
        if (inventory->devices[i].ordinal < 0)
            inventory_omit_device(inventory, &inventory->devices[i], reason.text);
    find_peers(runtime, inventory);
    if (!inventory->hip)
        return;
    amdgpu_read_links(platform, inventory);
    for (size_t i = 0; i < inventory->device_count; i++)
        amdgpu_read_before(platform, &inventory->devices[i]);
}
