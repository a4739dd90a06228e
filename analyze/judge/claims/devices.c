/* Matches the input's devices with the claim's, and tells a claim that is of another machine. */
#include "analyze/judge/claims/rules.h"
#include "data/lib/starts_with.h"

#include <string.h>
#include <strings.h>

static const char AMD_GPU_VENDOR[] = "0x1002", NVIDIA_GPU_VENDOR[] = "0x10de";

/* Of GPUs. */
struct census {
    size_t measured, matched;
    size_t absent; /* claimed, but neither measured nor listed as unmeasured */
    bool by_bus_id;
};

static size_t find_bus_id(const struct claim *claim, enum device_kind kind, const struct bus_id *id)
{
    char text[BUS_ID_SIZE];
    bus_id_format(id, text);
    for (size_t i = 0; i < claim->machine.device_count; i++) {
        const struct device *device = &claim->machine.devices[i];
        if ((device->kind == kind || device->kind == DEVICE_UNKNOWN || kind == DEVICE_UNKNOWN) &&
            device->bus_id && strcmp(device->bus_id, text) == 0)
            return i;
    }
    return NO_INDEX;
}

/* NCCL looks a verbs NIC up with its function digit zeroed, and by default its device digits. */
static size_t match_bus_id(const struct claim *claim, const struct device *device)
{
    struct bus_id id;
    if (!bus_id_parse(&id, device->bus_id))
        return NO_INDEX;
    size_t found = find_bus_id(claim, device->kind, &id);
    if (found != NO_INDEX || device->kind != DEVICE_NIC)
        return found;
    id.function = 0;
    found = find_bus_id(claim, DEVICE_NIC, &id);
    id.device = 0;
    return found != NO_INDEX ? found : find_bus_id(claim, DEVICE_NIC, &id);
}

/* Other tools number GPUs as CUDA does, and nvidia-smi in bus order. */
static const char *name_in_bus_order(struct check *check, const struct device *gpu)
{
    const size_t place = gpu_place_on_bus(check->machine, (size_t)(gpu - check->machine->devices));
    return check->machine->source == SOURCE_IMPORTED && place != NO_INDEX
               ? pool_printf(&check->pool, "GPU%zu", place)
               : gpu->name;
}

/* NCCL logs only its job's GPUs, and a GPU may be among the entries of unknown kind. */
static bool may_lack_gpus(const struct claim *claim)
{
    return claim && (claim->format == CLAIM_NCCL_LOG ||
                     machine_count_devices(&claim->machine, DEVICE_UNKNOWN) > 0);
}

bool check_numbers_differ(const struct check *check)
{
    const size_t measured = machine_count_devices(check->machine, DEVICE_GPU);
    const size_t claimed = machine_count_devices(&check->claim->machine, DEVICE_GPU);
    return (claimed < measured && may_lack_gpus(check->claim)) ||
           (measured < claimed && may_lack_gpus(check->input->claim));
}

/* "NIC0" is only a place in a list, which means nothing in a list of another kind. */
static size_t match_name(struct check *check, const struct device *device)
{
    const struct machine *claimed = &check->claim->machine;
    const struct claim *reference = check->input->claim;
    if ((starts_with(device->name, "NIC") && reference &&
         reference->format != check->claim->format) ||
        (device->kind == DEVICE_GPU && check_numbers_differ(check)))
        return NO_INDEX;
    size_t found = machine_find_device(
        claimed, device->kind == DEVICE_GPU ? name_in_bus_order(check, device) : device->name);
    if (found == NO_INDEX) /* a further port, "mlx4_0:2" */
        found = machine_find_device(
            claimed,
            pool_printf(&check->pool, "%.*s", (int)strcspn(device->name, ":"), device->name));
    if (found == NO_INDEX || claimed->devices[found].kind != device->kind)
        return NO_INDEX;
    return device->bus_id && claimed->devices[found].bus_id ? NO_INDEX : found;
}

static void match_devices(struct check *check)
{
    /* POWER9 and Grace reach their GPUs over NVLink, beside a PCIe link that carries no data. */
    const char *own = machine_fact(check->machine, "cpu_arch");
    const char *arch = own ? own : machine_fact(&check->claim->machine, "cpu_arch");
    if (arch && strcmp(arch, "x86_64") != 0)
        check->off_pcie = check->measured->gpus;
    FOR_EACH_DEVICE (i, &check->measured->all) {
        const struct device *device = &check->machine->devices[i];
        size_t found = check->claim->format == CLAIM_SYSFS ? i : match_bus_id(check->claim, device);
        found = check->counterpart[i] = found != NO_INDEX ? found : match_name(check, device);
        if (found != NO_INDEX)
            device_set_add(&check->listed, i);
        if (found != NO_INDEX && check->claim->details[found].host_link_gb_per_s > 0)
            device_set_add(&check->off_pcie, i);
    }
}

/* A claim's ports may share a bus id. */
static bool is_matched(const struct check *check, size_t claimed)
{
    const struct device *devices = check->claim->machine.devices;
    FOR_EACH_DEVICE (i, &check->listed)
        if (check->counterpart[i] == claimed ||
            same_bus_id(devices[check->counterpart[i]].bus_id, devices[claimed].bus_id))
            return true;
    return false;
}

static bool is_unmeasured(const struct machine *machine, const struct device *claimed)
{
    for (size_t i = 0; i < machine->unmeasured_count; i++) {
        const struct unmeasured *entry = &machine->unmeasured[i];
        if (entry->bus_id && claimed->bus_id ? strcmp(entry->bus_id, claimed->bus_id) == 0
                                             : strcmp(entry->name, claimed->name) == 0)
            return true;
    }
    return false;
}

static struct census count_gpus(const struct check *check)
{
    const struct machine *claimed = &check->claim->machine;
    struct census census = {.by_bus_id = true};
    FOR_EACH_DEVICE (i, &check->measured->gpus) {
        census.measured++;
        census.matched += check->counterpart[i] != NO_INDEX;
        census.by_bus_id &= check->machine->devices[i].bus_id != NULL;
    }
    for (size_t i = 0; i < claimed->device_count; i++) {
        const struct device *device = &claimed->devices[i];
        if (device->kind == DEVICE_NIC)
            continue;
        census.absent += !is_matched(check, i) && !is_unmeasured(check->machine, device);
        census.by_bus_id &= device->bus_id || check->claim->format == CLAIM_SYSFS;
    }
    return census;
}

/* Was the recorder told to leave GPUs out? */
static bool saw_only_some_gpus(const struct machine *machine)
{
    for (size_t i = 0; i < machine->fact_count; i++)
        if (strstr(machine->facts[i].key, "_VISIBLE_DEVICES") ||
            strstr(machine->facts[i].value, "--gpus"))
            return true;
    return false;
}

static const char *architecture_family(const char *name)
{
    if (strcmp(name, "aarch64") == 0)
        return "arm64";
    return strcmp(name, "ppc64le") == 0 ? "ppc64" : name;
}

/* The fact in which the CPUs differ, or NULL. NCCL names vendors of x86 alone. */
static const char *differing_cpu_fact(const struct check *check)
{
    const char *arch = machine_fact(check->machine, "cpu_arch");
    const char *claimed_arch = machine_fact(&check->claim->machine, "cpu_arch");
    const char *vendor = machine_fact(check->machine, "cpu_vendor");
    const char *claimed_vendor = machine_fact(&check->claim->machine, "cpu_vendor");
    if (arch && claimed_arch &&
        strcmp(architecture_family(arch), architecture_family(claimed_arch)) != 0)
        return "cpu_arch";
    if (vendor && claimed_vendor && claimed_arch && strcmp(claimed_arch, "x86_64") == 0 &&
        strcmp(vendor, claimed_vendor) != 0)
        return "cpu_vendor";
    return NULL;
}

static bool is_of_another_machine(const struct check *check, const struct census *census,
                                  bool cpus_differ)
{
    const size_t unlisted = census->measured - census->matched;
    const struct machine *claimed = &check->claim->machine;
    if (census->measured == 0 ||
        machine_count_devices(claimed, DEVICE_NIC) == claimed->device_count)
        return cpus_differ;
    if (!census->by_bus_id && check_numbers_differ(check))
        return cpus_differ;
    /* A job uses some GPUs only, but seldom mostly others than were measured. */
    if (census->by_bus_id && check->claim->format == CLAIM_NCCL_LOG && !check->input->claim)
        return census->absent > census->matched && unlisted > census->matched;
    if (census->by_bus_id && (may_lack_gpus(check->claim) || may_lack_gpus(check->input->claim)))
        return census->matched == 0 && census->absent > 0;
    if (!census->by_bus_id)
        return unlisted > 0 || (census->absent > 0 && !saw_only_some_gpus(check->machine));
    if (cpus_differ)
        return unlisted > 0 || census->absent > 0;
    /* One mistyped bus id leaves the others worth checking. */
    return census->absent > 0 && unlisted >= census->matched;
}

static struct claim_line unlisted_line(const struct check *check, const struct device *device)
{
    const bool is_gpu = device->kind == DEVICE_GPU, is_xml = check->claim->format == CLAIM_NCCL_XML;
    if (check->claim->format == CLAIM_NCCL_LOG)
        return (struct claim_line){.code = LINE_NOT_IN_JOB};
    if (is_gpu && (!device->bus_id || !is_xml) && check_numbers_differ(check))
        return (struct claim_line){.code = device->bus_id ? LINE_NO_BUS_IDS : LINE_KIND_UNKNOWN};
    if (!is_gpu && (!is_xml || !device->bus_id || device->kind == DEVICE_UNKNOWN))
        return (struct claim_line){.code = device->kind == DEVICE_NIC ? LINE_NO_SUCH_NAME
                                                                      : LINE_ONLY_IN_INPUT};
    return (struct claim_line){is_gpu ? LINE_UNLISTED_GPU : LINE_UNLISTED_NIC,
                               .quote = device->bus_id};
}

static void report_unmatched(struct check *check)
{
    const struct machine *claimed = &check->claim->machine;
    for (size_t i = 0; i < check->machine->device_count; i++) {
        struct claim_line line = unlisted_line(check, &check->machine->devices[i]);
        line.devices = device_set_of(i);
        if (check->counterpart[i] == NO_INDEX)
            check_add(check, line);
    }

    const char *names = "";
    for (size_t i = 0; i < claimed->device_count; i++) {
        const struct device *device = &claimed->devices[i];
        const char *name = device->bus_id ? device->bus_id : device->name;
        if (!is_matched(check, i))
            names = pool_join(&check->pool, names, ", ", name);
    }
    if (*names)
        check_add(check, (struct claim_line){LINE_ONLY_IN_CLAIM, .quote = names});
}

static void check_xml_version(struct check *check)
{
    const int version = check->claim->xml_version;
    const char *wrong_vendor = version == NCCL_XML_VERSION ? AMD_GPU_VENDOR : NVIDIA_GPU_VENDOR;
    FOR_EACH_DEVICE (i, &check->measured->gpus) {
        const char *vendor = check->machine->devices[i].pci_vendor;
        if (version > 0 && vendor && strcasecmp(vendor, wrong_vendor) == 0)
            check_add(check, (struct claim_line){.code = LINE_WRONG_VERSION});
    }
}

bool check_devices(struct check *check)
{
    match_devices(check);
    const struct census census = count_gpus(check);
    const char *cpu_fact = differing_cpu_fact(check);
    const bool wholly = is_of_another_machine(check, &census, cpu_fact != NULL);
    if (wholly || cpu_fact)
        check_add(check, (struct claim_line){wholly ? LINE_OTHER_MACHINE : LINE_OTHER_CPU,
                                             .found = census.by_bus_id, census.matched,
                                             census.measured, .quote = cpu_fact});
    if (wholly)
        return false;
    report_unmatched(check);
    check_xml_version(check);
    return true;
}
