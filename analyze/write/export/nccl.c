/*
 * NCCL_TOPO_FILE. NCCL's parser is its own and takes only a narrow kind of XML, and it silently
 * ignores whatever it cannot match. Elements below <pci> are left out, since they would override
 * what NCCL detects.
 */
#include "analyze/write/export/nccl.h"

#include "analyze/model/nics.h"
#include "analyze/write/markup.h"
#include "analyze/write/words/prose.h"
#include "data/lib/starts_with.h"
#include "data/lib/units.h"

#include <math.h>
#include <string.h>

enum {
    SLOTS_ON_A_BUS = 31,       /* invented switches count from device 01 to 1f */
    OLD_CHILD_LIMIT = 32,      /* through NCCL 2.20 */
    CHILD_LIMIT = 128,         /* from 2.21 to 2.29 */
    ELEMENTS_ADDED_TO_GPU = 1, /* gpu; its nvlinks are counted apart */
    ELEMENTS_ADDED_TO_NIC = 2, /* nic and net */
    MOST_NVSWITCHES = 6,       /* a DGX-2 or DGX A100; NCCL adds one nvlink for each */
};

struct dialect {
    const char *library;
    int version;
    size_t element_limit;
    const char *gpu_class;
    bool amd;
};

struct writer {
    struct export_job *job;
    const struct dialect *dialect;
    const struct pci_tree *tree;
    struct nccl_cpus cpus;
    char address[MAX_DEVICES][BUS_ID_SIZE]; /* where NCCL looks for each device */
    bool needs_vfs_apart;
    size_t invented_count, element_count, most_children;
};

/* The devices that NCCL looks for at this address. */
static struct device_set devices_at(const struct writer *writer, const char *address)
{
    struct device_set devices = {0};
    FOR_EACH_DEVICE (i, &writer->job->topology->all)
        if (strcmp(writer->address[i], address) == 0)
            device_set_add(&devices, i);
    return devices;
}

/* The first of them, or NO_INDEX. */
static size_t owner_of(const struct writer *writer, const char *address)
{
    const struct device_set devices = devices_at(writer, address);
    return device_set_is_empty(&devices) ? NO_INDEX : device_set_first(&devices);
}

static int find_address(struct writer *writer, size_t index, struct bus_id id, struct error *error)
{
    const struct device *devices = writer->job->machine->devices, *device = &devices[index];
    if (id.domain > LARGEST_PCI_DOMAIN)
        return fail(error,
                    "%s is at %s, and %s takes only four-digit PCI domains; record the machine "
                    "without such devices (--gpus, --nics), or if the job needs them, use no file",
                    device->name, device->bus_id, writer->dialect->library);
    if (device->kind == DEVICE_NIC && !nic_is_efa(device)) {
        id.function = 0; /* NCCL zeroes it always, and the device digits unless told not to */
        writer->needs_vfs_apart |= id.device != 0;
    }
    bus_id_format(&id, writer->address[index]);
    const struct device *owner = &devices[owner_of(writer, writer->address[index])];
    if (owner != device && (owner->kind == DEVICE_GPU || device->kind == DEVICE_GPU))
        return fail(error,
                    "%s and %s have the same bus id, %s; record the machine with topo-measure",
                    owner->name, device->name, writer->address[index]);
    return 0;
}

/* A device left out would take its place from sysfs, and NCCL 2.21 to 2.26 may then count it as
 * another host. So each needs an address. */
static int find_addresses(struct writer *writer, struct error *error)
{
    struct export_job *job = writer->job;
    struct device_set unaddressed = {0};
    bool lacks_node = false;
    for (size_t i = 0; i < job->machine->device_count; i++) {
        struct bus_id id;
        if (!bus_id_parse(&id, job->machine->devices[i].bus_id))
            device_set_add(&unaddressed, i);
        else if (find_address(writer, i, id, error) != 0)
            return -1;
        lacks_node |= job->topology->devices[i].node == NO_INDEX;
    }
    if (device_set_count(&unaddressed) > 0)
        return fail(error,
                    "there is no bus id for %s%s; record the machine's PCI devices with "
                    "topo-measure",
                    export_names(job, &unaddressed),
                    lacks_node ? ", and NUMA nodes are undetermined too" : "");
    return 0;
}

static void write_comment(struct export_job *job, const char *text)
{
    text = markup_text(text, &job->pool);
    while (strstr(text, "--")) /* XML forbids two in a comment */
        text = text_replace(text, "--", "- -", &job->pool);
    fprintf(job->stream, "<!-- %s -->\n", text);
}

static void write_link(FILE *stream, struct pci_link link)
{
    if (link.width > 0)
        fprintf(stream, " link_speed=\"%s\" link_width=\"%d\"", nccl_spell_speed(link.gt_per_s),
                link.width);
}

/* NCCL takes the class from sysfs; it is here for other readers of the file. */
static const char *class_of(const struct writer *writer, const struct device *device)
{
    const char *const stated = export_is_hex(device->pci_class, 6) ? device->pci_class : "";
    if (device->kind == DEVICE_NIC)
        return strcmp(stated, "0x020000") == 0 ? stated : "0x020700";
    const bool gpu_class = starts_with(stated, "0x03") || strcmp(stated, "0x120000") == 0;
    return gpu_class ? stated : writer->dialect->gpu_class;
}

static void write_device(struct writer *writer, size_t index, struct pci_link link, int depth)
{
    struct export_job *job = writer->job;
    const struct device *device = &job->machine->devices[index];
    const struct device_set ports = devices_at(writer, writer->address[index]);

    fprintf(job->stream, "%*s<pci busid=\"%s\"", 2 * depth, "", writer->address[index]);
    if (device->kind != DEVICE_UNKNOWN)
        fprintf(job->stream, " class=\"%s\"", class_of(writer, device));
    if (export_is_hex(device->pci_vendor, 4) && export_is_hex(device->pci_device, 4))
        fprintf(job->stream, " vendor=\"%s\" device=\"%s\"", device->pci_vendor,
                device->pci_device);
    write_link(job->stream, link);
    fputs("/> ", job->stream);
    write_comment(job, export_names(job, &ports));
    writer->element_count++;
}

/* A switch keeps its address, so that devices which the file does not list still find it. */
static bool shown_address(const struct pci_branch *branch, char address[BUS_ID_SIZE])
{
    return branch->shown && export_address(branch->shown->bus_id, address);
}

static size_t first_switch_at(const struct writer *writer, const char *address)
{
    char other[BUS_ID_SIZE];
    for (size_t i = 0; i < writer->tree->branch_count; i++)
        if (shown_address(&writer->tree->branches[i], other) && strcmp(other, address) == 0)
            return i;
    return NO_INDEX;
}

static void invent_address(struct writer *writer, char address[BUS_ID_SIZE])
{
    do {
        const size_t serial = writer->invented_count++;
        const struct bus_id id = {LARGEST_PCI_DOMAIN, (uint8_t)(0xff - serial / SLOTS_ON_A_BUS),
                                  (uint8_t)(1 + serial % SLOTS_ON_A_BUS), 0};
        bus_id_format(&id, address);
    } while (first_switch_at(writer, address) != NO_INDEX || owner_of(writer, address) != NO_INDEX);
}

/* The ports of one card are one device to NCCL, with no switch between them. */
static bool is_one_card(const struct writer *writer, const struct pci_branch *branch)
{
    const struct device_set ports =
        devices_at(writer, writer->address[device_set_first(&branch->devices)]);
    return !branch->shown && device_set_within(&branch->devices, &ports);
}

static const char *describe(struct export_job *job, const struct pci_branch *branch)
{
    if (!branch->group)
        return job->input->run ? "a switch that sysfs shows" : "a claimed switch";
    if (branch->group->kind == GROUP_CARD)
        return "the link of one card";
    if (isnan(branch->group->gb_per_s))
        return "a switch that limits nothing";
    return pool_printf(&job->pool, "a shared uplink of %.1f GB/s", branch->group->gb_per_s);
}

/* NCCL knows Broadcom's switches by their ids. It reads missing ones from sysfs, where an invented
 * switch is absent. `shown` is NULL for one of those. */
static void write_ids(FILE *stream, const char *address, const struct claimed_switch *shown)
{
    const bool is_invented = starts_with(address, "ffff:");
    for (size_t i = 0; i < PCI_ID_COUNT; i++) {
        const bool is_known = shown && export_is_hex(shown->ids[i], 4);
        if (is_known || is_invented)
            fprintf(stream, " %s=\"%s\"", PCI_ID_NAMES[i], is_known ? shown->ids[i] : "0xffff");
    }
}

static void open_switch(struct writer *writer, const char *address,
                        const struct claimed_switch *shown, struct pci_link link,
                        const char *remark, int depth)
{
    struct export_job *job = writer->job;
    fprintf(job->stream, "%*s<pci busid=\"%s\" class=\"0x060400\"", 2 * depth, "", address);
    write_ids(job->stream, address, shown);
    write_link(job->stream, link);
    fputs("> ", job->stream);
    write_comment(job, remark);
    writer->element_count++;
}

static void close_switch(const struct writer *writer, int depth)
{
    fprintf(writer->job->stream, "%*s</pci>\n", 2 * depth, "");
}

/*
 * An AMD GPU has a switch of its own, so its path to a NIC is PXB. RCCL finds its tuned rings by
 * the kinds of path, and with PIX it matches none of its machines.
 */
static void write_leaf(struct writer *writer, size_t device, struct pci_link link, int depth)
{
    const struct pci_tree *tree = writer->tree;
    const struct pci_branch *above =
        tree->branch_of[device] == NO_INDEX ? NULL : &tree->branches[tree->branch_of[device]];
    /* A switch without a speed would count as Gen3. */
    const struct pci_link switch_link = link.width == 0 && above ? above->link : link;
    if (!writer->dialect->amd || writer->job->machine->devices[device].kind != DEVICE_GPU ||
        (above ? device_set_count(&above->devices) == 1 : link.width == 0)) {
        write_device(writer, device, link, depth);
        return;
    }
    char address[BUS_ID_SIZE];
    invent_address(writer, address);
    open_switch(writer, address, NULL, switch_link, "the GPU's own switch", depth);
    write_device(writer, device, link, depth + 1);
    close_switch(writer, depth);
}

static void write_children(struct writer *writer, const struct device_set *devices, size_t parent,
                           int depth);

static void write_switch(struct writer *writer, size_t index, int depth)
{
    const struct pci_branch *branch = &writer->tree->branches[index];
    char address[BUS_ID_SIZE];
    if (!shown_address(branch, address) || first_switch_at(writer, address) != index ||
        owner_of(writer, address) != NO_INDEX)
        invent_address(writer, address);
    open_switch(writer, address, branch->shown, branch->link, describe(writer->job, branch), depth);
    write_children(writer, &branch->devices, index, depth + 1);
    close_switch(writer, depth);
}

/* Each child is written where its first device comes, so the file follows the devices' order. */
static void write_children(struct writer *writer, const struct device_set *devices, size_t parent,
                           int depth)
{
    const struct pci_tree *tree = writer->tree;
    size_t children = 0;
    FOR_EACH_DEVICE (i, devices) {
        size_t child = NO_INDEX;
        for (size_t up = tree->branch_of[i]; up != parent; up = tree->branches[up].parent)
            child = up;
        const struct pci_branch *branch = child == NO_INDEX ? NULL : &tree->branches[child];
        if (branch && device_set_first(&branch->devices) != i)
            continue;
        if (branch && !is_one_card(writer, branch))
            write_switch(writer, child, depth);
        else if (owner_of(writer, writer->address[i]) == i)
            write_leaf(writer, i, branch ? branch->link : tree->link_of[i], depth);
        children++;
    }
    writer->most_children = size_max(writer->most_children, children);
}

static void write_cpus(struct writer *writer)
{
    struct export_job *job = writer->job;
    for (size_t i = 0; i < writer->cpus.count; i++) {
        fprintf(job->stream, "  <cpu%s>\n", nccl_cpu_attributes(job, &writer->cpus.items[i]));
        write_children(writer, &writer->cpus.items[i].devices, NO_INDEX, 2);
        fputs("  </cpu>\n", job->stream);
        writer->element_count++;
    }
}

static size_t count_direct_links(const struct topology *topology, size_t gpu)
{
    size_t links = 0;
    FOR_EACH_DEVICE (peer, &topology->all)
        links += link_is_direct(topology_link(topology, gpu, peer)->kind);
    return topology->fabric != FABRIC_MESH && links > MOST_NVSWITCHES ? MOST_NVSWITCHES : links;
}

static int check_limits(const struct writer *writer, struct error *error)
{
    struct export_job *job = writer->job;
    const struct dialect *dialect = writer->dialect;
    size_t elements = writer->element_count, links = 0;
    for (size_t i = 0; i < job->machine->device_count; i++) {
        elements += is_gpu(job->machine, i) ? ELEMENTS_ADDED_TO_GPU : ELEMENTS_ADDED_TO_NIC;
        links += count_direct_links(job->topology, i);
    }
    if (elements >= dialect->element_limit || writer->most_children > CHILD_LIMIT)
        return fail(error,
                    "the file would be too large for %s: %zu elements with those that it adds "
                    "(limit %zu), %zu below one (limit %d); record fewer devices (--gpus, --nics)",
                    dialect->library, elements, dialect->element_limit, writer->most_children,
                    CHILD_LIMIT);
    if (elements + links >= dialect->element_limit)
        export_warn(job, "with the GPU links that it adds, %s may pass its limit of %zu elements",
                    dialect->library, dialect->element_limit);
    if (writer->most_children > OLD_CHILD_LIMIT)
        export_warn(job, "an element has %zu children, which needs %s 2.21 or later",
                    writer->most_children, dialect->library);
    return 0;
}

static void warn_of_links(struct writer *writer)
{
    struct export_job *job = writer->job;
    struct device_set unknown = {0};
    for (size_t i = 0; i < job->machine->device_count; i++)
        if (writer->tree->link_of[i].width == 0)
            device_set_add(&unknown, i);
    if (device_set_count(&unknown) > 0)
        export_warn(job, "no PCIe link speed is known for %s, so %s will take it from sysfs",
                    export_names(job, &unknown), writer->dialect->library);
}

static void warn_of_unlisted(struct writer *writer)
{
    struct export_job *job = writer->job;
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < job->machine->unmeasured_count; i++) {
        const struct unmeasured *device = &job->machine->unmeasured[i];
        if (device->bus_id && owner_of(writer, device->bus_id) == NO_INDEX && count++ == 0)
            first = device->name;
    }
    if (first)
        export_warn(job,
                    "the file leaves out what was not measured (%s), which %s places by sysfs; "
                    "on a flat bus that turns its GPUDirect off",
                    and_more(first, 1, count, &job->pool), writer->dialect->library);
}

static bool any_gpu_beside_a_nic(const struct writer *writer)
{
    FOR_EACH_DEVICE (gpu, &writer->job->topology->gpus)
        FOR_EACH_DEVICE (nic, &writer->job->topology->nics)
            if (pci_tree_common(writer->tree, gpu, nic) != NO_INDEX)
                return true;
    return false;
}

static void advise(struct writer *writer)
{
    struct export_job *job = writer->job;
    const struct machine *machine = job->machine;
    const bool has_gpus = machine_count_devices(machine, DEVICE_GPU) > 0;
    warn_of_links(writer);
    warn_of_unlisted(writer);
    if (has_gpus && job->amd && !writer->dialect->amd)
        export_warn(job, "these are AMD GPUs, and RCCL refuses NCCL's file; use --format rccl");
    export_warn(job,
                "sharing an uplink does not prove that peer-to-peer traffic is allowed "
                "through it (ACS or an IOMMU may block it); try the file with %s-tests",
                writer->dialect->amd ? "rccl" : "nccl");
    if (has_gpus && machine_count_devices(machine, DEVICE_NIC) > 0 && !any_gpu_beside_a_nic(writer))
        export_note(job, "no GPU shares a switch with a NIC, so GPUDirect RDMA stays off unless "
                         "NCCL_NET_GDR_LEVEL allows it");
    export_note(job, "set NCCL_TOPO_FILE to the file's full path%s",
                writer->needs_vfs_apart
                    ? ", and NCCL_IB_MERGE_VFS=0, without which the NICs in it are not found"
                    : "");
}

static int write_file(struct export_job *job, const struct dialect *dialect, struct error *error)
{
    struct writer writer = {
        .job = job, .tree = &job->input->tree, .dialect = dialect, .element_count = 1};
    if (job->machine->device_count == 0)
        return fail(error, "it holds no GPU or NIC; record the machine with topo-measure");
    if (find_addresses(&writer, error) != 0 || export_check_tree(job, error) != 0 ||
        nccl_refuse_harm(writer.tree, error) != 0 || nccl_cpus_find(job, &writer.cpus, error) != 0)
        return -1;

    fprintf(job->stream, "<system version=\"%d\">\n  ", dialect->version);
    write_comment(job, export_origin(job));
    if (writer.needs_vfs_apart)
        fputs("  <!-- Use this file with NCCL_IB_MERGE_VFS=0 -->\n", job->stream);
    write_cpus(&writer);
    fputs("</system>\n", job->stream);
    advise(&writer);
    return check_limits(&writer, error);
}

int export_nccl(struct export_job *job, struct error *error)
{
    static const struct dialect NCCL = {"NCCL", NCCL_XML_VERSION, 256, "0x030200", false};
    return write_file(job, &NCCL, error);
}

int export_rccl(struct export_job *job, struct error *error)
{
    static const struct dialect RCCL = {"RCCL", RCCL_XML_VERSION, 8192, "0x038000", true};
    return write_file(job, &RCCL, error);
}
