/*
 * hwloc 2 XML. Its parsers allow no comments, want `type` first and <info> before objects, and
 * crash without the complete_* sets. A device whose node is undetermined hangs higher in the tree.
 */
#include "analyze/write/export/export.h"
#include "analyze/write/markup.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>

enum osdev_type {
    OSDEV_GPU = 1,
    OSDEV_OPENFABRICS = 3,
    OSDEV_COPROCESSOR = 5,
};

/* The machine (neither is known), a package (only the socket is) or a node. */
struct place {
    int socket;
    size_t node;
};

struct writer {
    struct export_job *job;
    const struct pci_tree *tree;
    size_t nodes[MAX_NODES]; /* by lowest CPU, as hwloc wants siblings */
    int depth;
    struct device_set unaddressed;
};

/* One line at the writer's depth. */
PRINTF_LIKE(2, 3) static void write_line(const struct writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fprintf(writer->job->stream, "%*s%s\n", 2 * writer->depth, "",
            pool_vprintf(&writer->job->pool, format, arguments));
    va_end(arguments);
}

static void open_object(struct writer *writer, const char *type, const char *attributes)
{
    write_line(writer, "<object type=\"%s\"%s>", type, attributes);
    writer->depth++;
}

static void close_object(struct writer *writer)
{
    writer->depth--;
    write_line(writer, "</object>");
}

static void write_info(const struct writer *writer, const char *name, const char *value)
{
    if (value)
        write_line(writer, "<info name=\"%s\" value=\"%s\"/>", name,
                   markup_text(value, &writer->job->pool));
}

static void write_rate(const struct writer *writer, double gb_per_s)
{
    if (writer->job->input->run && !isnan(gb_per_s))
        write_info(writer, "TopoprobeGBPerS", pool_printf(&writer->job->pool, "%.1f", gb_per_s));
}

static const char *set_attributes(const struct id_set *cpus, const struct id_set *nodes,
                                  struct pool *pool)
{
    const char *cpu_mask = id_set_mask(cpus, 1, "0x", pool);
    const char *node_mask = id_set_mask(nodes, 1, "0x", pool);
    return pool_printf(pool,
                       " cpuset=\"%s\" complete_cpuset=\"%s\" nodeset=\"%s\" "
                       "complete_nodeset=\"%s\"",
                       cpu_mask, cpu_mask, node_mask, node_mask);
}

static const char *place_attributes(struct export_job *job, struct place place)
{
    struct id_set cpus = {0}, nodes = {0};
    for (size_t i = 0; i < job->machine->node_count; i++) {
        const struct node *node = &job->machine->nodes[i];
        if (place.node != NO_INDEX ? i != place.node
                                   : place.socket != UNKNOWN && node->socket != place.socket)
            continue;
        const struct id_set own = node_cpus(node);
        id_set_unite(&cpus, &own);
        id_set_add(&nodes, node->id);
    }
    return set_attributes(&cpus, &nodes, &job->pool);
}

static const char *link_attribute(struct pci_link link, struct pool *pool)
{
    return link.width ? pool_printf(pool, " pci_link_speed=\"%f\"", pci_link_gb_per_s(link)) : "";
}

static void write_os_device(struct writer *writer, const char *name, enum osdev_type type,
                            const char *subtype, size_t index)
{
    struct export_job *job = writer->job;
    const struct device *device = &job->machine->devices[index];
    open_object(writer, "OSDev",
                pool_printf(&job->pool, " name=\"%s\"%s osdev_type=\"%d\"",
                            markup_text(name, &job->pool), subtype, (int)type));
    if (device->kind == DEVICE_GPU)
        write_info(writer, "GPUModel", device->model);
    write_rate(writer, solo_bulk_rate(&job->topology->devices[index].best));
    close_object(writer);
}

/* Programs look a GPU up as cudaN, by its ordinal; people know it by nvidia-smi's name. */
static void write_os_devices(struct writer *writer, size_t index)
{
    static const char CUDA[] = " subtype=\"CUDA\"";
    struct export_job *job = writer->job;
    const struct device *device = &job->machine->devices[index];
    if (device->kind == DEVICE_UNKNOWN)
        return;
    if (device->kind == DEVICE_NIC) {
        write_os_device(writer, device->name, OSDEV_OPENFABRICS, "", index);
    } else if (job->amd) {
        write_os_device(writer, device->name, OSDEV_COPROCESSOR, "", index);
    } else if (device->ordinal < 0) {
        write_os_device(writer, device->name, OSDEV_COPROCESSOR, CUDA, index);
    } else {
        write_os_device(writer, device->name, OSDEV_GPU, "", index);
        write_os_device(writer, pool_printf(&job->pool, "cuda%d", device->ordinal),
                        OSDEV_COPROCESSOR, CUDA, index);
    }
}

static const char *pci_type(const struct device *device, struct pool *pool)
{
    static const char *const USUAL_CLASSES[DEVICE_KIND_COUNT] = {"0302", "0207", "0000"};
    return pool_printf(pool, "%.4s [%s:%s] [0000:0000] 00",
                       export_is_hex(device->pci_class, 6) ? device->pci_class + 2
                                                           : USUAL_CLASSES[device->kind],
                       export_is_hex(device->pci_vendor, 4) ? device->pci_vendor + 2 : "0000",
                       export_is_hex(device->pci_device, 4) ? device->pci_device + 2 : "0000");
}

/* The ports of one PCI function are written together, with the first. */
static void write_device(struct writer *writer, size_t index)
{
    struct export_job *job = writer->job;
    const struct device *devices = job->machine->devices;
    char address[BUS_ID_SIZE];
    if (!export_address(devices[index].bus_id, address)) {
        device_set_add(&writer->unaddressed, index);
        write_os_devices(writer, index);
        return;
    }
    for (size_t i = 0; i < index; i++)
        if (same_bus_id(devices[i].bus_id, address))
            return;
    open_object(writer, "PCIDev",
                pool_printf(&job->pool, " pci_busid=\"%s\" pci_type=\"%s\"%s", address,
                            pci_type(&devices[index], &job->pool),
                            link_attribute(writer->tree->link_of[index], &job->pool)));
    for (size_t i = index; i < job->machine->device_count; i++)
        if (same_bus_id(devices[i].bus_id, address))
            write_os_devices(writer, i);
    close_object(writer);
}

static void write_branch(struct writer *writer, size_t index)
{
    const struct pci_tree *tree = writer->tree;
    const struct pci_branch *branch = &tree->branches[index];
    struct pool *pool = &writer->job->pool;
    const bool bridge = !branch->group || branch->group->kind != GROUP_CARD;
    if (bridge) {
        open_object(
            writer, "Bridge",
            pool_printf(pool, " bridge_type=\"1-1\" pci_type=\"0604 [0000:0000] [0000:0000] 00\"%s",
                        link_attribute(branch->link, pool)));
        write_rate(writer, branch->group ? branch->group->gb_per_s : NAN);
    }
    for (size_t i = index + 1; i < tree->branch_count; i++)
        if (tree->branches[i].parent == index)
            write_branch(writer, i);
    for (size_t i = 0; i < writer->job->machine->device_count; i++)
        if (tree->branch_of[i] == index)
            write_device(writer, i);
    if (bridge)
        close_object(writer);
}

static size_t count_nodes(const struct machine *machine, int socket)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->node_count; i++)
        count += machine->nodes[i].socket == socket;
    return count;
}

static bool belongs(const struct machine *machine, struct place found, struct place place)
{
    if (found.node != NO_INDEX || place.node != NO_INDEX)
        return found.node == place.node;
    return place.socket == (count_nodes(machine, found.socket) > 0 ? found.socket : UNKNOWN);
}

/* Each outermost branch and each lone device gets a host bridge, since they share nothing. */
static void write_io(struct writer *writer, struct place place)
{
    const struct export_job *job = writer->job;
    const struct pci_tree *tree = writer->tree;
    for (size_t i = 0; i < job->machine->device_count; i++) {
        const size_t top = pci_tree_outermost(tree, i);
        const struct pci_branch *branch = top == NO_INDEX ? NULL : &tree->branches[top];
        const struct place found = branch ? (struct place){branch->socket, branch->node}
                                          : (struct place){job->topology->devices[i].socket,
                                                           job->topology->devices[i].node};
        if (!belongs(job->machine, found, place) ||
            (branch && device_set_first(&branch->devices) != i))
            continue;
        open_object(writer, "Bridge", " bridge_type=\"0-1\"");
        if (branch)
            write_branch(writer, top);
        else
            write_device(writer, i);
        close_object(writer);
    }
}

/* A node that is all of its package, or of the machine, needs no group around it. */
static void write_node(struct writer *writer, size_t index, bool alone)
{
    struct export_job *job = writer->job;
    const struct node *node = &job->machine->nodes[index];
    const struct place place = {node->socket, index};
    const char *memory =
        node->memory_bytes > 0
            ? pool_printf(&job->pool, " local_memory=\"%" PRId64 "\"", node->memory_bytes)
            : "";
    if (!alone)
        open_object(writer, "Group", place_attributes(job, place));
    write_line(writer, "<object type=\"NUMANode\" os_index=\"%d\"%s%s/>", node->id,
               place_attributes(job, place), memory);

    const struct id_set cpus = node_cpus(node);
    struct id_set nodes = {0};
    id_set_add(&nodes, node->id);
    FOR_EACH_ID (cpu, &cpus) {
        struct id_set own = {0};
        id_set_add(&own, cpu);
        write_line(writer, "<object type=\"PU\" os_index=\"%d\"%s/>", cpu,
                   set_attributes(&own, &nodes, &job->pool));
    }
    write_io(writer, place);
    if (!alone)
        close_object(writer);
}

static void write_package(struct writer *writer, int socket)
{
    struct export_job *job = writer->job;
    const struct place place = {socket, NO_INDEX};
    open_object(
        writer, "Package",
        pool_printf(&job->pool, " os_index=\"%d\"%s", socket, place_attributes(job, place)));
    for (size_t i = 0; i < job->machine->node_count; i++)
        if (job->machine->nodes[writer->nodes[i]].socket == socket)
            write_node(writer, writer->nodes[i], count_nodes(job->machine, socket) == 1);
    write_io(writer, place);
    close_object(writer);
}

static void write_machine(struct writer *writer)
{
    struct export_job *job = writer->job;
    const struct machine *machine = job->machine;
    const struct place whole = {UNKNOWN, NO_INDEX};
    open_object(writer, "Machine",
                pool_printf(&job->pool, " os_index=\"0\"%s", place_attributes(job, whole)));
    write_info(writer, "HostName", machine_fact(machine, "host"));
    write_info(writer, "TopoprobeSKU", machine_fact(machine, "sku"));
    write_info(writer, "TopoprobeSource", source_name(machine->source));
    write_info(writer, "lstopoLegend", export_origin(job)); /* lstopo draws it */
    for (size_t i = 0; i < machine->node_count; i++) {
        const int socket = machine->nodes[writer->nodes[i]].socket;
        size_t first = 0;
        while (machine->nodes[writer->nodes[first]].socket != socket)
            first++;
        if (socket == UNKNOWN)
            write_node(writer, writer->nodes[i], machine->node_count == 1);
        else if (first == i)
            write_package(writer, socket);
    }
    write_io(writer, whole);
    close_object(writer);
}

static int sort_nodes(struct writer *writer, struct error *error)
{
    const struct machine *machine = writer->job->machine;
    struct id_set all = {0};
    unsigned lowest[MAX_NODES]; /* a node without CPUs has the largest */
    for (size_t node = 0; node < machine->node_count; node++) {
        const struct id_set cpus = node_cpus(&machine->nodes[node]);
        const size_t expected = id_set_count(&all) + id_set_count(&cpus);
        id_set_unite(&all, &cpus);
        if (id_set_count(&all) != expected)
            return fail(error,
                        "NUMA node %d has CPUs that another has too; record the machine with "
                        "topo-measure",
                        machine->nodes[node].id);
        if (machine->nodes[node].id < 0 || machine->nodes[node].id >= ID_SET_LIMIT)
            return fail(error, "no system has a NUMA node %d; record the machine with topo-measure",
                        machine->nodes[node].id);
        lowest[node] = id_set_count(&cpus) > 0 ? (unsigned)id_set_next(&cpus, -1) : UINT_MAX;
        size_t at = node;
        for (; at > 0 && lowest[writer->nodes[at - 1]] > lowest[node]; at--)
            writer->nodes[at] = writer->nodes[at - 1];
        writer->nodes[at] = node;
    }
    if (id_set_count(&all) == 0)
        return fail(error, "it lists no NUMA node's CPUs; record the machine with topo-measure");
    return 0;
}

int export_hwloc(struct export_job *job, struct error *error)
{
    struct writer writer = {.job = job, .tree = &job->input->tree, .depth = 1};
    if (sort_nodes(&writer, error) != 0 || export_check_tree(job, error) != 0)
        return -1;
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n"
          "<topology version=\"2.0\">\n",
          job->stream);
    write_machine(&writer);
    fputs("</topology>\n", job->stream);

    struct device_set without_node = {0};
    for (size_t i = 0; i < job->machine->device_count; i++)
        if (job->topology->devices[i].node == NO_INDEX)
            device_set_add(&without_node, i);
    export_warn_of(job, &without_node,
                   "the NUMA node of %s is undetermined, so the file gives only the socket, if "
                   "that is known");
    export_warn_of(job, &writer.unaddressed,
                   "there is no bus id that hwloc takes for %s, so they have only names");
    return 0;
}
