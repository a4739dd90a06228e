#include "measure/nic/discover.h"

#include "data/lib/facts.h"
#include "measure/host/sysfs.h"
#include "measure/model/journal.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define NIC_FOLDER "/sys/class/infiniband"

/* No card has more. A ConnectX in switchdev mode shows up to 255: its uplink, then one for each
 * function that it could have. */
static const int MOST_REAL_PORTS = 4;

struct finder {
    const struct verbs *verbs;
    struct sysfs sysfs;
    struct inventory *inventory;
    const char *names[MAX_DEVICES];
    size_t name_count;
    struct device_set nvswitch_managers; /* by index in `names` */
    uint64_t
        images[MAX_DEVICES]; /* by device: its card's GUID, where only that tells cards apart */
};

static void add_name(struct finder *finder, const char *name)
{
    for (size_t i = 0; i < finder->name_count; i++)
        if (strcmp(finder->names[i], name) == 0)
            return;
    if (finder->name_count < MAX_DEVICES)
        finder->names[finder->name_count++] = name;
}

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Soft-RoCE has no device of its own, but names the network interface that it rides on. */
static const char *device_path(struct sysfs *sysfs, const char *name)
{
    const char *path = sysfs_resolve(sysfs, NIC_FOLDER "/%s/device", name);
    const char *parent = path ? NULL : sysfs_text(sysfs, NIC_FOLDER "/%s/parent", name);
    return parent ? sysfs_resolve(sysfs, "/sys/class/net/%s/device", parent) : path;
}

/* The last bus id in a path: virtio and subfunctions add levels below it. */
static bool last_bus_id(const char *path, struct bus_id *found)
{
    bool any = false;
    for (const char *slash = path ? strchr(path, '/') : NULL; slash;
         slash = strchr(slash + 1, '/')) {
        char part[2 * BUS_ID_SIZE];
        struct bus_id id;
        SET_TEXT(part, "%.*s", (int)strcspn(slash + 1, "/"), slash + 1);
        if (bus_id_parse(&id, part)) {
            *found = id;
            any = true;
        }
    }
    return any;
}

/* A card is named after its physical function, without the function's number. */
static void locate(struct sysfs *sysfs, const char *path, struct device *device)
{
    struct bus_id id;
    SET_TEXT(device->card, "%s", device->verbs_name);
    if (!last_bus_id(path, &id))
        return;
    bus_id_format(&id, device->bus_id);
    last_bus_id(sysfs_resolve(sysfs, PCI_FOLDER "/%s/physfn", device->bus_id), &id);
    bus_id_format(&id, device->card);
    device->card[strcspn(device->card, ".")] = '\0';
}

/* Hyper-V gives every function a PCI domain of its own. Elsewhere the GUID would mislead: the two
 * halves of a Socket Direct card have one GUID and two links. */
static void join_by_guid(struct finder *finder, struct device *device, uint64_t image)
{
    const size_t index = (size_t)(device - finder->inventory->devices);
    finder->images[index] = image;
    for (size_t other = 0; image != 0 && other < index; other++)
        if (finder->images[other] == image)
            SET_TEXT(device->card, "%s", finder->inventory->devices[other].card);
}

static void identify(struct sysfs *sysfs, const struct ibv_device_attr *attributes,
                     struct device *device)
{
    const char *type = sysfs_text(sysfs, NIC_FOLDER "/%s/hca_type", device->verbs_name);
    if (type && *type)
        SET_TEXT(device->model, "%s", type);
    else if (attributes->vendor_part_id != 0)
        SET_TEXT(device->model, "%04x:%04x", attributes->vendor_id, attributes->vendor_part_id);
    else /* a software device: "rxe0" is an "rxe" */
        SET_TEXT(device->model, "%.*s", (int)strcspn(device->verbs_name, "_0123456789"),
                 device->verbs_name);
    const uint64_t guid = be64toh(attributes->node_guid);
    if (guid != 0)
        SET_TEXT(device->uuid, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
                 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
}

static struct device *add_port(struct finder *finder, const char *name, int port,
                               const struct ibv_device_attr *attributes)
{
    const char *full = port == 1 ? name : pool_printf(&finder->sysfs.pool, "%s:%d", name, port);
    struct device *device = inventory_add_device(finder->inventory, DEVICE_NIC, full);
    if (!device)
        return NULL;
    device->port = port;
    const char *rate = sysfs_text(&finder->sysfs, NIC_FOLDER "/%s/ports/%d/rate", name, port);
    device->port_gbit_per_s = rate ? strtod(rate, NULL) : 0; /* "200 Gb/sec (4X HDR)" */
    if (device->port_gbit_per_s > 0)
        facts_set(&device->facts, FACT_PORT_MBIT_PER_S, "%.0f", 1000 * device->port_gbit_per_s);
    if (attributes->fw_ver[0])
        facts_set(&device->facts, FACT_FIRMWARE, "%.*s", (int)sizeof attributes->fw_ver,
                  attributes->fw_ver);
    SET_TEXT(device->verbs_name, "%s", name);
    identify(&finder->sysfs, attributes, device);
    const char *path = device_path(&finder->sysfs, name);
    locate(&finder->sysfs, path, device);
    if (path && (strcasestr(path, "vmbus") || strstr(path, "MSFT1000")))
        join_by_guid(finder, device, attributes->sys_image_guid);
    return device;
}

static const char *link_layer(const struct ibv_device_attr *card, const struct ibv_port_attr *port)
{
    if (card->vendor_id == EFA_VENDOR)
        return "EFA";
    return port->link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand";
}

static int check_port(const struct verbs *verbs, struct ibv_context *context,
                      const struct ibv_device_attr *card, struct device *device,
                      struct error *error)
{
    if (context->device->transport_type == IBV_TRANSPORT_IWARP)
        return fail(error, "it speaks iWARP, whose queue pairs connect only through rdma_cm; "
                           "switch it to RoCE, if it has that");
    struct ibv_port_attr port;
    if (verbs_query_port(verbs, context, device->port, &port, error) < 0)
        return -1;
    facts_set(&device->facts, FACT_LINK_LAYER, "%s", link_layer(card, &port));
    if (port.state == IBV_PORT_DOWN)
        return fail(error, "its port is down; bring the link up");
    if (port.state != IBV_PORT_ACTIVE)
        return fail(error, "its port is up but not active; start a subnet manager");
    return 0;
}

static const char *card_of(struct sysfs *sysfs, const char *name)
{
    struct device device = {0};
    SET_TEXT(device.verbs_name, "%s", name);
    locate(sysfs, device_path(sysfs, name), &device);
    return pool_printf(&sysfs->pool, "%s", device.card);
}

/* Only root can read a VPD, and only some functions of such a card bear the mark. */
static void find_nvswitch_managers(struct finder *finder)
{
    for (size_t i = 0; i < finder->name_count; i++) {
        const char *vpd = sysfs_text(&finder->sysfs, NIC_FOLDER "/%s/device/vpd", finder->names[i]);
        if (!vpd || !strstr(vpd, "SMDL=SW_MNG"))
            continue;
        const char *card = card_of(&finder->sysfs, finder->names[i]);
        for (size_t other = 0; other < finder->name_count; other++)
            if (strcmp(card_of(&finder->sysfs, finder->names[other]), card) == 0)
                device_set_add(&finder->nvswitch_managers, other);
    }
}

static void add_ports(struct finder *finder, const char *name, bool is_manager, const char *absence)
{
    if (is_manager)
        absence = REASON_NVSWITCH_MANAGER;
    struct error error;
    struct ibv_device_attr attributes = {0};
    struct ibv_context *context = *absence ? NULL : verbs_open(finder->verbs, name, &error);
    if (context)
        journal_errno("ibv_query_device", finder->verbs->query_device(context, &attributes));
    const int ports = attributes.phys_port_cnt <= MOST_REAL_PORTS ? attributes.phys_port_cnt : 1;
    for (int port = 1; port == 1 || port <= ports; port++) {
        struct device *device = add_port(finder, name, port, &attributes);
        if (!device)
            continue;
        device->off_network = is_manager;
        if (!context || check_port(finder->verbs, context, &attributes, device, &error) < 0)
            inventory_omit_device(finder->inventory, device, *absence ? absence : error.text);
    }
    if (context)
        VERBS_RELEASE(finder->verbs, close_device, context);
}

void nics_discover(const struct verbs *verbs, const struct platform *platform, const char *absence,
                   struct inventory *inventory)
{
    struct finder finder = {.verbs = verbs, .sysfs.platform = platform, .inventory = inventory};
    for (int i = 0; i < verbs->device_count; i++)
        add_name(&finder, verbs->get_device_name(verbs->devices[i]));
    for (const char *const *path = platform->match_paths(&finder.sysfs.pool, NIC_FOLDER "/*");
         *path; path++)
        add_name(&finder, path_last_part(*path));
    qsort(finder.names, finder.name_count, sizeof finder.names[0], compare_names);
    find_nvswitch_managers(&finder);
    for (size_t i = 0; i < finder.name_count; i++)
        add_ports(&finder, finder.names[i], device_set_has(&finder.nvswitch_managers, i), absence);

    struct library *library = &inventory->verbs_library;
    library->loaded = !*absence;
    SET_TEXT(library->name, "%s", *absence ? "" : VERBS_SONAME);
    if (finder.name_count == 0)
        SET_TEXT(library->absence, "the kernel has no RDMA device, and %s",
                 *absence ? absence : VERBS_SONAME " lists none");
    pool_free(&finder.sysfs.pool);
}
