/* What every format needs: remarks, names, and careful readings of the topology. */
#include "analyze/write/export/export.h"

#include "analyze/model/nics.h"
#include "analyze/write/evidence.h"
#include "analyze/write/words/prose.h"
#include "data/lib/starts_with.h"
#include "data/lib/version.h"

#include <string.h>

void export_remark(struct export_job *job, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->remarks = pool_printf(&job->pool, "%stopo-analyze: %s: %s\n", job->remarks, kind,
                               pool_vprintf(&job->pool, format, arguments));
    va_end(arguments);
}

int export_run(struct export_job *job,
               int (*write)(struct export_job *job, const void *data, struct error *error),
               const void *data, struct error *error)
{
    if (output_open(&job->output, error) != 0)
        return -1;
    job->topology = &job->input->topology;
    job->machine = job->topology->machine;
    job->placement = &job->input->placement;
    job->amd = machine_is_amd(job->machine) ||
               (job->input->claim && job->input->claim->xml_version == RCCL_XML_VERSION);
    job->stream = job->output.stream;
    job->remarks = "";
    if (job->machine->source == SOURCE_SIMULATED)
        export_warn(job, "this run is simulated; it describes a model, not a real machine");
    export_warn_of(job, &job->placement->system_nodes,
                   "the NUMA node of %s is the system's, or the first where it gives none, and was "
                   "not measured");
    const bool failed = write(job, data, error) || pool_check(&job->pool, error) ||
                        output_commit(&job->output, job->path, job->executable, error);
    if (!failed)
        fputs(job->remarks, stderr);
    output_discard(&job->output);
    pool_free(&job->pool);
    return failed ? -1 : 0;
}

const char *export_origin(struct export_job *job)
{
    static const char *const SOURCES[] = {
        [SOURCE_MEASURED] = "measurements",
        [SOURCE_SIMULATED] = "a simulated run (not measurements)",
        [SOURCE_IMPORTED] = "another tool's measurements",
        [SOURCE_CLAIMED] = "a claim (not measurements)",
    };
    const char *sku = machine_fact(job->machine, "sku"), *host = machine_fact(job->machine, "host");
    return pool_printf(&job->pool, "Written by topo-analyze %s from %s%s%s%s%s.", TOPO_VERSION,
                       SOURCES[job->machine->source], sku ? ", SKU " : "", sku ? sku : "",
                       host ? ", host " : "", host ? host : "");
}

const char *export_names(struct export_job *job, const struct device_set *devices)
{
    struct name_list names = {"", 0};
    FOR_EACH_DEVICE (device, devices)
        name_list_add(&names, job->machine->devices[device].name, &job->pool);
    return and_more(names.text, MOST_NAMES, names.count, &job->pool);
}

bool export_uses_efa(const struct export_job *job)
{
    FOR_EACH_DEVICE (nic, &job->placement->nics)
        if (nic_is_efa(&job->machine->devices[nic]))
            return true;
    return false;
}

/* A claim that gives no verbs name has its NICs numbered. */
bool export_has_verbs_name(const struct export_job *job, size_t nic)
{
    return !job->input->claim || !starts_with(job->machine->devices[nic].name, "NIC");
}

struct device_set export_named_nics(const struct export_job *job)
{
    struct device_set nics = export_uses_efa(job) ? (struct device_set){0} : job->placement->nics;
    FOR_EACH_DEVICE (i, &nics)
        if (!export_has_verbs_name(job, i))
            device_set_remove(&nics, i);
    return nics;
}

const char *export_ports(struct export_job *job, const struct device_set *nics)
{
    const char *list = "";
    FOR_EACH_DEVICE (i, nics) {
        const struct device *nic = &job->machine->devices[i];
        /* The name of a later port ends in its number. */
        list = pool_join(&job->pool, list, ",",
                         pool_printf(&job->pool, "%.*s:%d", (int)strcspn(nic->name, ":"), nic->name,
                                     nic->port > 0 ? nic->port : 1));
    }
    return list;
}

void export_note_unused_nics(struct export_job *job)
{
    const struct device_set blamed = judgement_blamed(&job->input->judgement);
    struct device_set unused = job->topology->nics, faulty = unused;
    device_set_intersect(&faulty, &blamed);
    export_warn_of(job, &faulty, "no GPU is given %s, which topo-analyze report finds faulty");
    device_set_subtract(&unused, &job->placement->nics);
    device_set_subtract(&unused, &blamed);
    if (job->nics_named == 0 && !device_set_is_empty(&unused))
        export_note(job,
                    "no GPU is given %s, since a NIC that is slower than the others, or on another "
                    "network, is taken to serve management or storage; --nic chooses the NICs",
                    export_names(job, &unused));
}

static const char *node_remedy(struct export_job *job, size_t device)
{
    static const char OPTION[] = "add --system-nodes to take the system's word";
    if (!job->input->run || job->machine->node_count == 0)
        return "record the machine with topo-measure";
    for (size_t i = 0; i < job->machine->node_count; i++)
        if (!node_has_memory(job->machine, i) && *job->machine->nodes[i].cpus)
            return pool_printf(&job->pool, "no trial can try a NUMA node without memory, so %s",
                               OPTION);
    const char *remedy = home_evidence(job->input, device, &job->pool).remedy;
    return pool_printf(&job->pool, "%s; or %s",
                       remedy ? remedy : "topo-analyze report --explain says why", OPTION);
}

int export_fail_no_node(struct export_job *job, const struct device_set *devices,
                        struct error *error)
{
    return fail(error, "the NUMA node of %s is undetermined; %s", export_names(job, devices),
                node_remedy(job, device_set_first(devices)));
}

void export_warn_of_domains(struct export_job *job)
{
    if (topology_uses_domains(job->topology))
        export_warn(job, "the CPUs are those of sockets that the VM hides, which hold only if its "
                         "vCPUs are pinned; an idle host may leave unpinned ones in place");
}

bool export_address(const char *bus_id, char address[BUS_ID_SIZE])
{
    struct bus_id id;
    if (!bus_id_parse(&id, bus_id) || id.domain > LARGEST_PCI_DOMAIN)
        return false;
    bus_id_format(&id, address);
    return true;
}

bool export_is_hex(const char *text, size_t digits)
{
    return starts_with(text, "0x") && strlen(text + 2) == digits &&
           strspn(text + 2, "0123456789abcdef") == digits;
}

int export_gpu_number(const struct export_job *job, size_t gpu, struct error *error)
{
    const struct device *device = &job->machine->devices[gpu];
    if (job->gpu_order == GPU_ORDER_BUS) {
        const int number = gpu_bus_number(device);
        if (number == UNKNOWN)
            return fail(error, "the name %s gives no place in bus order; leave out --gpu-order bus",
                        device->name);
        return number;
    }
    if (device->ordinal < 0)
        return fail(error,
                    "%s has no runtime ordinal; add --gpu-order bus, and run the job with "
                    "CUDA_DEVICE_ORDER=PCI_BUS_ID",
                    device->name);
    return device->ordinal;
}
