#include "analyze/model/machine.h"

#include "analyze/model/gpu_models.h"
#include "data/lib/facts.h"
#include "data/lib/starts_with.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The length of the printable UTF-8 character at `text`, or 0. */
static size_t printable_length(const unsigned char *text)
{
    /* Below these a sequence is overlong; 0xa0 also keeps out the C1 control characters. */
    static const uint32_t SMALLEST[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= ' ' && *text != 0x7f;
    const size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    if (*text < 0xc0 || *text > 0xf4)
        return 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    const bool barred_from_xml = (code >= 0xd800 && code <= 0xdfff) || (code | 1) == 0xffff;
    return code >= SMALLEST[length] && code <= 0x10ffff && !barred_from_xml ? length : 0;
}

const char *printable_copy(struct pool *pool, const char *text)
{
    if (!text)
        return NULL;
    const size_t size = strlen(text) + 1;
    char *copy = pool_alloc(pool, size, 1);
    if (!copy)
        return "";
    memcpy(copy, text, size);
    for (char *at = copy; *at;) {
        const size_t length = printable_length((const unsigned char *)at);
        if (length == 0)
            *at++ = '?';
        at += length;
    }
    return copy;
}

const char *machine_keep_text(struct machine *machine, const char *text)
{
    return printable_copy(&machine->pool, text);
}

struct node *machine_add_node(struct machine *machine, int id, struct error *error)
{
    if (id < 0 || machine_find_node(machine, id) != NO_INDEX) {
        error_set(error, "NUMA node %d is negative or listed twice; use an undamaged copy", id);
        return NULL;
    }
    if (machine->node_count == MAX_NODES) {
        error_set(error, "more than %d NUMA nodes; give one machine at a time", MAX_NODES);
        return NULL;
    }
    POOL_APPEND(&machine->pool, machine->nodes, machine->node_count,
                ((struct node){.id = id, .socket = UNKNOWN, .cpus = ""}));
    return pool_check(&machine->pool, error) ? NULL : &machine->nodes[machine->node_count - 1];
}

struct device *machine_add_device(struct machine *machine, enum device_kind kind, const char *name,
                                  struct error *error)
{
    name = machine_keep_text(machine, name);
    if (machine_find_device(machine, name) != NO_INDEX) {
        error_set(error, "device %s is listed twice; use an undamaged copy", name);
        return NULL;
    }
    if (machine->device_count == MAX_DEVICES) {
        error_set(error, "more than %d devices; give one machine at a time", MAX_DEVICES);
        return NULL;
    }
    const struct device device = {
        .kind = kind,
        .name = name,
        .ordinal = UNKNOWN,
        .port = UNKNOWN,
        .claimed_node = UNKNOWN,
        .claimed_link_width = UNKNOWN,
        .claimed_max_link_width = UNKNOWN,
    };
    POOL_APPEND(&machine->pool, machine->devices, machine->device_count, device);
    return pool_check(&machine->pool, error) ? NULL : &machine->devices[machine->device_count - 1];
}

int machine_add_fact(struct machine *machine, const char *key, const char *value,
                     struct error *error)
{
    const struct fact fact = {machine_keep_text(machine, key), machine_keep_text(machine, value)};
    POOL_APPEND(&machine->pool, machine->facts, machine->fact_count, fact);
    return pool_check(&machine->pool, error);
}

int machine_add_device_fact(struct machine *machine, size_t device, const char *key,
                            const char *value, struct error *error)
{
    struct device *own = &machine->devices[device];
    const struct fact fact = {machine_keep_text(machine, key), machine_keep_text(machine, value)};
    POOL_APPEND(&machine->pool, own->facts, own->fact_count, fact);
    return pool_check(&machine->pool, error);
}

/* A report asks 10,000 times, and the first letter saves most calls. */
static const char *find_fact(const struct fact *facts, size_t count, const char *key)
{
    for (size_t i = 0; i < count; i++)
        if (*facts[i].key == *key && strcmp(facts[i].key, key) == 0)
            return facts[i].value;
    return NULL;
}

const char *machine_fact(const struct machine *machine, const char *key)
{
    return find_fact(machine->facts, machine->fact_count, key);
}

const char *device_fact(const struct device *device, const char *key)
{
    return find_fact(device->facts, device->fact_count, key);
}

int device_fact_number(const struct device *device, const char *key)
{
    const char *text = device_fact(device, key);
    if (!text)
        return UNKNOWN;
    char *end;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < 0)
        return UNKNOWN;
    return number < INT_MAX ? (int)number : INT_MAX;
}

size_t machine_find_node(const struct machine *machine, int id)
{
    for (size_t i = 0; i < machine->node_count; i++)
        if (machine->nodes[i].id == id)
            return i;
    return NO_INDEX;
}

size_t machine_find_device(const struct machine *machine, const char *name)
{
    for (size_t i = 0; i < machine->device_count; i++)
        if (strcmp(machine->devices[i].name, name) == 0)
            return i;
    return NO_INDEX;
}

size_t machine_count_devices(const struct machine *machine, enum device_kind kind)
{
    const struct device_set devices = machine_devices(machine, kind);
    return device_set_count(&devices);
}

const char *source_name(enum source source)
{
    static const char *const NAMES[] = {"measured", "simulated", "imported", "claimed"};
    return NAMES[source];
}

struct device_set machine_devices(const struct machine *machine, enum device_kind kind)
{
    struct device_set devices = {0};
    for (size_t i = 0; i < machine->device_count; i++)
        if (machine->devices[i].kind == kind)
            device_set_add(&devices, i);
    return devices;
}

struct device_set machine_all_devices(const struct machine *machine)
{
    struct device_set devices = {0};
    for (size_t i = 0; i < machine->device_count; i++)
        device_set_add(&devices, i);
    return devices;
}

size_t machine_count_all_gpus(const struct machine *machine)
{
    size_t count = machine_count_devices(machine, DEVICE_GPU);
    for (size_t i = 0; i < machine->unmeasured_count; i++)
        count += machine->unmeasured[i].kind == DEVICE_GPU && is_left_out(&machine->unmeasured[i]);
    return count;
}

bool equal_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

bool machine_has_fact(const struct machine *machine, const char *key, const char *value)
{
    return equal_texts(machine_fact(machine, key), value);
}

bool machine_is_amd(const struct machine *machine)
{
    const char *runtime = machine_fact(machine, "gpu_runtime");
    bool amd = runtime && (strstr(runtime, "HIP") || strstr(runtime, "hip"));
    for (size_t i = 0; i < machine->device_count; i++)
        amd |= is_gpu(machine, i) && (equal_texts(machine->devices[i].pci_vendor, "0x1002") ||
                                      gpu_model_is_amd(machine->devices[i].model));
    return amd;
}

bool same_bus_id(const char *a, const char *b)
{
    struct bus_id first, second;
    return bus_id_parse(&first, a) && bus_id_parse(&second, b) &&
           bus_id_compare(&first, &second) == 0;
}

size_t gpu_place_on_bus(const struct machine *machine, size_t gpu)
{
    struct bus_id own, other;
    size_t place = 0;
    if (gpu >= machine->device_count || !bus_id_parse(&own, machine->devices[gpu].bus_id))
        return NO_INDEX;
    for (size_t i = 0; i < machine->device_count; i++) {
        if (i == gpu || !is_gpu(machine, i))
            continue;
        if (!bus_id_parse(&other, machine->devices[i].bus_id) || bus_id_compare(&other, &own) == 0)
            return NO_INDEX;
        place += bus_id_compare(&other, &own) < 0;
    }
    return place;
}

bool device_is_soft_roce(const struct device *device)
{
    static const char MODEL[] = "rxe "; /* its port's rate follows */
    return starts_with(device->model, MODEL);
}

bool device_is_mi300a(const struct device *device)
{
    return equal_texts(device->pci_device, "0x74a0");
}

/* A topology file names no model, but gives its PCI id. */
bool devices_are_siblings(const struct device *a, const struct device *b)
{
    return a->kind == b->kind && equal_texts(a->model, b->model) &&
           equal_texts(a->pci_device, b->pci_device) &&
           device_fact_number(a, FACT_PORT_MBIT_PER_S) ==
               device_fact_number(b, FACT_PORT_MBIT_PER_S);
}

struct device_set take_siblings(const struct machine *machine, struct device_set *rest)
{
    struct device_set siblings = {0};
    FOR_EACH_DEVICE (device, rest)
        if (devices_are_siblings(&machine->devices[device_set_first(rest)],
                                 &machine->devices[device]))
            device_set_add(&siblings, device);
    device_set_subtract(rest, &siblings);
    return siblings;
}

struct id_set node_cpus(const struct node *node)
{
    struct id_set cpus;
    return node->cpus && id_set_parse_list(&cpus, node->cpus) ? cpus : (struct id_set){0};
}

/* A claim gives no sizes, so a node lacks memory only beside others that are known to have it. */
bool node_has_memory(const struct machine *machine, size_t node)
{
    bool sizes_known = false;
    for (size_t i = 0; i < machine->node_count; i++)
        sizes_known |= machine->nodes[i].memory_bytes > 0;
    return !sizes_known || machine->nodes[node].memory_bytes > 0;
}

const char *device_names(const struct machine *machine, const struct device_set *devices,
                         struct pool *pool)
{
    size_t size = 1;
    FOR_EACH_DEVICE (device, devices)
        size += strlen(machine->devices[device].name) + strlen(", ");
    char *text = pool_alloc(pool, size, 1), *end = text;
    if (!text)
        return "";
    FOR_EACH_DEVICE (device, devices)
        end = stpcpy(stpcpy(end, end > text ? ", " : ""), machine->devices[device].name);
    return text;
}
