/* The tables of a run file that describe the machine. */
#include "analyze/read/run/run_tables.h"

#include "data/lib/facts.h"
#include "data/lib/starts_with.h"

#include <stdlib.h>
#include <string.h>

/* Tools that import CSV write '' for NULL. Two empty cards or UUIDs must not pass for equal. */
static const char *keep_column(struct machine *machine, const struct row *row, int column)
{
    const char *text = row_optional_text(row, column);
    return text && *text ? machine_keep_text(machine, text) : NULL;
}

static const char *const FACT_COLUMNS[] = {"key", "value", NULL};

static int visit_fact(void *context, struct row *row, struct error *error)
{
    const struct loader *loader = context;
    return machine_add_fact(loader->machine, row_text(row, 0), row_text(row, 1), error);
}

static const char *const NODE_COLUMNS[] = {"id",     "cpus",      "memory_bytes",
                                           "socket", "placement", NULL};

static int visit_node(void *context, struct row *row, struct error *error)
{
    struct machine *machine = ((const struct loader *)context)->machine;
    struct node *node = machine_add_node(machine, row_small_number(row, 0), error);
    if (!node)
        return -1;
    node->cpus = machine_keep_text(machine, row_text(row, 1));
    node->memory_bytes = row_integer(row, 2);
    node->socket = row_small_number(row, 3);
    const char *placement = row_optional_text(row, 4);
    node->unverified = placement && strcmp(placement, "verified") != 0;

    struct id_set cpus;
    if (!id_set_parse_list(&cpus, node->cpus))
        return fail(error, "'%.40s' is not a CPU list; write it as 0-19,40-59", node->cpus);
    if (node->memory_bytes < 0)
        return fail(error, "memory_bytes is negative; write 0 when it is unknown");
    return 0;
}

static const char *const DEVICE_COLUMNS[] = {
    "id",
    "kind",
    "name",
    "model",
    "bus_id",
    "uuid",
    "ordinal",
    "port",
    "card",
    "claimed_node",
    "claimed_path",
    "claimed_link_speed",
    "claimed_link_width",
    "claimed_max_link_speed",
    "claimed_max_link_width",
    "pci_class",
    "pci_vendor",
    "pci_device",
    NULL,
};

/* In the order of DEVICE_COLUMNS, from the model on. */
static void read_device_details(struct machine *machine, struct row *row, struct device *device)
{
    int column = 3;
    device->model = keep_column(machine, row, column++);
    device->bus_id = row_bus_id(row, column++, &machine->pool);
    device->uuid = keep_column(machine, row, column++);
    device->ordinal = row_small_number(row, column++);
    device->port = row_small_number(row, column++);
    device->card = keep_column(machine, row, column++);
    device->claimed_node = row_small_number(row, column++);
    device->claimed_path = keep_column(machine, row, column++);
    device->claimed_link_speed = keep_column(machine, row, column++);
    device->claimed_link_width = row_small_number(row, column++);
    device->claimed_max_link_speed = keep_column(machine, row, column++);
    device->claimed_max_link_width = row_small_number(row, column++);
    device->pci_class = keep_column(machine, row, column++);
    device->pci_vendor = keep_column(machine, row, column++);
    device->pci_device = keep_column(machine, row, column);
}

static int visit_device(void *context, struct row *row, struct error *error)
{
    struct loader *loader = context;
    if (loader->device_count == MAX_DEVICES)
        return fail(error, "more than %d devices; give one machine at a time", MAX_DEVICES);
    struct device_row *entry = &loader->devices[loader->device_count++];
    *entry = (struct device_row){row_integer(row, 0), NO_INDEX};
    if (loader->device_count > 1 && entry[-1].id >= entry->id)
        row_reject(row, "its id is used twice");

    const enum device_kind kind = device_kind_from_name(row_text(row, 1));
    if (kind == DEVICE_UNKNOWN)
        return 0;
    entry->index = loader->machine->device_count;
    struct device *device = machine_add_device(loader->machine, kind, row_text(row, 2), error);
    if (!device)
        return -1;
    read_device_details(loader->machine, row, device);
    return 0;
}

static const char *const BRIDGE_COLUMNS[] = {"bus_id",           "vendor",           "device",
                                             "subsystem_vendor", "subsystem_device", NULL};

static int visit_bridge(void *context, struct row *row, struct error *error)
{
    struct machine *machine = ((const struct loader *)context)->machine;
    struct bridge bridge = {.bus_id = machine_keep_text(machine, row_text(row, 0))};
    for (int i = 0; i < PCI_ID_COUNT; i++)
        bridge.ids[i] = keep_column(machine, row, 1 + i);
    POOL_APPEND(&machine->pool, machine->bridges, machine->bridge_count, bridge);
    return pool_check(&machine->pool, error);
}

static const char *const UNMEASURED_COLUMNS[] = {"kind", "name", "bus_id", "reason", NULL};

static enum unmeasured_cause cause_of(const char *reason)
{
    return starts_with(reason, REASON_LEFT_OUT)           ? UNMEASURED_LEFT_OUT
           : strcmp(reason, REASON_NVSWITCH_MANAGER) == 0 ? UNMEASURED_SWITCH_MANAGER
           : strstr(reason, REASON_PORT_DOWN)             ? UNMEASURED_PORT_DOWN
                                                          : UNMEASURED_FAILED;
}

static void drop_node(struct machine *machine, size_t node)
{
    if (node != NO_INDEX)
        memmove(&machine->nodes[node], &machine->nodes[node + 1],
                (--machine->node_count - node) * sizeof *machine->nodes);
}

static int visit_unmeasured(void *context, struct row *row, struct error *error)
{
    struct machine *machine = ((const struct loader *)context)->machine;
    const char *kind = row_text(row, 0);
    struct unmeasured item = {
        .name = machine_keep_text(machine, row_text(row, 1)),
        .bus_id = row_bus_id(row, 2, &machine->pool),
        .reason = machine_keep_text(machine, row_text(row, 3)),
        .kind = DEVICE_UNKNOWN,
        .node = UNKNOWN,
    };
    item.cause = cause_of(item.reason);
    item.device = machine_find_device(machine, item.name);
    if (item.cause != UNMEASURED_SWITCH_MANAGER)
        item.kind = device_kind_from_name(kind);
    if (strcmp(kind, "node") == 0) /* its name is "node 8" */
        item.node = (int)strtol(item.name + strcspn(item.name, " "), NULL, 10);
    /* On Grace each GPU's memory is listed as NUMA nodes, which are no part of the host. */
    if (strcmp(item.reason, REASON_GPU_MEMORY) == 0)
        drop_node(machine, machine_find_node(machine, item.node));
    else
        POOL_APPEND(&machine->pool, machine->unmeasured, machine->unmeasured_count, item);
    return pool_check(&machine->pool, error);
}

static const char *const ACCESS_COLUMNS[] = {"device",         "peer",  "accessible",
                                             "native_atomics", "links", NULL};

enum {
    MOST_LINKS = 64, /* a B200 has 18 */
};

static int visit_access(void *context, struct row *row, struct error *error)
{
    const struct loader *loader = context;
    const int links = row_small_number(row, 4);
    struct peer_access access = {.accessible = row_integer(row, 2) != 0,
                                 .native_atomics = row_small_number(row, 3),
                                 .links = links > 0 && links <= MOST_LINKS ? links : 0,
                                 .relayed = links == 0};
    access.device = row_device(loader, row, 0);
    access.peer = row_device(loader, row, 1);
    if (access.device == NO_INDEX || access.peer == NO_INDEX)
        return 0;
    return run_add_peer_access(loader->run, access, error);
}

static const char *const DEVICE_FACT_COLUMNS[] = {"device", "key", "value", NULL};

static int visit_device_fact(void *context, struct row *row, struct error *error)
{
    const struct loader *loader = context;
    const size_t device = row_device(loader, row, 0);
    if (device == NO_INDEX)
        return 0;
    return machine_add_device_fact(loader->machine, device, row_text(row, 1), row_text(row, 2),
                                   error);
}

static int read_source(struct machine *machine, struct error *error)
{
    const char *source = machine_fact(machine, "source");
    if (!machine_fact(machine, "status"))
        return fail(error, "table run has no status; add running, complete or interrupted");
    for (enum source each = SOURCE_MEASURED; source && each < SOURCE_CLAIMED; each++) {
        if (strcmp(source, source_name(each)) == 0) {
            machine->source = each;
            return 0;
        }
    }
    return fail(error, "table run has no known source; give measured, simulated or imported");
}

int read_machine_tables(struct database *database, struct loader *loader, struct error *error)
{
    static const struct table_reader TABLES[] = {
        {"run", FACT_COLUMNS, 2, NULL, visit_fact},
        {"node", NODE_COLUMNS, 3, "id", visit_node},
        {"device", DEVICE_COLUMNS, 3, "id", visit_device},
        {"bridge", BRIDGE_COLUMNS, 0, NULL, visit_bridge},
        {"unmeasured", UNMEASURED_COLUMNS, 0, NULL, visit_unmeasured},
        {"peer_access", ACCESS_COLUMNS, 0, NULL, visit_access},
        {"device_fact", DEVICE_FACT_COLUMNS, 0, NULL, visit_device_fact},
    };
    if (database_read_tables(database, TABLES, COUNT_OF(TABLES), loader, error))
        return -1;
    return read_source(loader->machine, error);
}
