/* The tables of which NIC serves which GPU, for vLLM, SGLang and Mooncake. */
#include "analyze/write/export/export.h"
#include "analyze/write/json.h"
#include "analyze/write/markup.h"

#include <string.h>

enum {
    FIRST_PORT = 1, /* the only one that Mooncake opens, also under SGLang */
};

static const struct nic_choice *choice_of(const struct export_job *job, size_t gpu)
{
    return &job->placement->devices[gpu].nics;
}

static int port_number(const struct device *nic)
{
    return nic->port > 0 ? nic->port : FIRST_PORT;
}

static struct device_set on_port(const struct export_job *job, struct device_set nics, int port)
{
    FOR_EACH_DEVICE (nic, &nics)
        if (port_number(&job->machine->devices[nic]) != port)
            device_set_remove(&nics, nic);
    return nics;
}

static int refuse_unserved(struct export_job *job, size_t gpu, struct error *error)
{
    struct device_set usable = job->placement->nics, unplaced = {0};
    device_set_subtract(&usable, &job->placement->devices[gpu].failed_nics);
    if (device_set_is_empty(&usable))
        return fail(error,
                    "every NIC that %s could use is faulty or failed with it; mend what "
                    "topo-analyze report finds, and record again",
                    job->machine->devices[gpu].name);
    device_set_add(&usable, gpu);
    FOR_EACH_DEVICE (device, &usable)
        if (job->topology->devices[device].node == NO_INDEX)
            device_set_add(&unplaced, device);
    export_fail_no_node(job, &unplaced, error);
    return fail_within(error, "the nearest NIC of %s is not known, since ",
                       job->machine->devices[gpu].name);
}

static int refuse_guess(struct export_job *job, size_t gpu, struct error *error)
{
    struct device_set nics = choice_of(job, gpu)->rivals;
    device_set_unite(&nics, &choice_of(job, gpu)->card);
    return fail(error, "the nearest NIC of %s is undetermined among %s; %s",
                job->machine->devices[gpu].name, export_names(job, &nics),
                job->input->claim ? "record the machine with topo-measure"
                : job->topology->gpudirect.why == UNTRIED_UNAVAILABLE
                    ? "topo-analyze report --explain says how to settle which share an uplink"
                    : "topo-measure --gpudirect would settle it, but can halt a badly configured "
                      "host");
}

/* A server stops at a GPU that its table lacks, and runs slowly with a wrong entry. */
static int check_table(struct export_job *job, struct error *error)
{
    if (device_set_is_empty(&job->topology->gpus) || device_set_is_empty(&job->topology->nics))
        return fail(error, "it holds no measured %s; record a machine with GPUs and RDMA NICs",
                    device_set_is_empty(&job->topology->gpus) ? "GPU" : "NIC");
    for (size_t i = 0; i < job->machine->unmeasured_count; i++) {
        const struct unmeasured *item = &job->machine->unmeasured[i];
        if (!is_left_out(item) || item->kind != DEVICE_GPU)
            continue;
        if (item->cause != UNMEASURED_LEFT_OUT)
            return fail(error,
                        "%s was not measured, so its nearest NIC is undetermined; record again "
                        "when it is idle and works, or leave it out with topo-measure --gpus",
                        item->name);
        export_warn(job, "the table lacks %s, so the server must not use it", item->name);
    }
    FOR_EACH_DEVICE (gpu, &job->topology->gpus) {
        if (device_set_is_empty(&choice_of(job, gpu)->card))
            return refuse_unserved(job, gpu, error);
        if (!device_set_is_empty(&choice_of(job, gpu)->rivals))
            return refuse_guess(job, gpu, error);
    }
    export_note_unused_nics(job);
    return export_check_tree(job, error);
}

/* vLLM takes one port number for all NICs: the lowest that every GPU's card has, or UNKNOWN. */
static int common_port(const struct export_job *job)
{
    FOR_EACH_DEVICE (nic, &job->placement->nics) {
        const int port = port_number(&job->machine->devices[nic]);
        bool serves_all = true;
        FOR_EACH_DEVICE (gpu, &job->topology->gpus) {
            const struct device_set ports = on_port(job, choice_of(job, gpu)->card, port);
            serves_all &= !device_set_is_empty(&ports);
        }
        if (serves_all)
            return port;
    }
    return UNKNOWN;
}

/* vLLM looks a NIC up by its bus id. NCCL's files give several the same, with the end zeroed. */
static bool bus_id_names_nic(const struct export_job *job, const struct device *nic)
{
    struct bus_id id;
    FOR_EACH_DEVICE (i, &job->topology->nics) {
        const struct device *other = &job->machine->devices[i];
        if (other != nic && same_bus_id(other->bus_id, nic->bus_id) &&
            port_number(other) == port_number(nic))
            return false;
    }
    return bus_id_parse(&id, nic->bus_id);
}

int export_vllm(struct export_job *job, struct error *error)
{
    if (export_uses_efa(job))
        return fail(error, "on EFA, naming one NIC to UCX shuts out the others and TCP; leave "
                           "VLLM_GPU_NIC_PCIE_MAPPING unset, since libfabric chooses by itself");
    if (check_table(job, error) != 0)
        return -1;
    const int port = common_port(job);
    if (port == UNKNOWN)
        return fail(error, "vLLM takes one port number for all NICs, and the working ports have "
                           "none in common; choose ports of one number with --nic");
    if (job->amd)
        export_warn(job, "on AMD, a vLLM that cannot look up its GPUs' bus ids stops with "
                         "NotImplementedError; then leave these variables unset");
    const char *mapping = "", *legend = "";
    size_t users[MAX_DEVICES] = {0};
    FOR_EACH_DEVICE (i, &job->topology->gpus) {
        /* The GPUs of one card take turns at its functions. */
        const struct device_set functions = on_port(job, choice_of(job, i)->card, port);
        size_t best = device_set_first(&functions);
        FOR_EACH_DEVICE (function, &functions)
            best = users[function] < users[best] ? function : best;
        users[best]++;
        const struct device *gpu = &job->machine->devices[i], *nic = &job->machine->devices[best];
        struct bus_id id;
        if (!bus_id_parse(&id, gpu->bus_id) || !bus_id_names_nic(job, nic))
            return fail(error,
                        "vLLM goes by bus ids, and the input lacks that of %s or %s; record the "
                        "machine with topo-measure",
                        gpu->name, nic->name);
        mapping = pool_join(&job->pool, mapping, ",",
                            pool_printf(&job->pool, "%s=%s", gpu->bus_id, nic->bus_id));
        legend = pool_printf(&job->pool, "%s# %s uses %s\n", legend, gpu->name, nic->name);
    }
    fprintf(job->stream,
            "# %s\n%sexport VLLM_GPU_NIC_PCIE_MAPPING=%s\n"
            "export VLLM_NIC_SELECTION_VARS=UCX_NET_DEVICES:%d\n",
            export_origin(job), legend, shell_word(mapping, &job->pool), port);
    return 0;
}

static struct device_set named_share(const struct export_job *job, size_t gpu)
{
    return on_port(job, choice_of(job, gpu)->share, FIRST_PORT);
}

/* SGLang and Mooncake go by verbs names and by the runtime's numbers. */
static int check_names(struct export_job *job, struct error *error)
{
    if (check_table(job, error) != 0)
        return -1;
    FOR_EACH_DEVICE (gpu, &job->topology->gpus) {
        const struct device_set nics = named_share(job, gpu);
        if (export_gpu_number(job, gpu, error) < 0)
            return -1;
        if (device_set_is_empty(&nics))
            return fail(error,
                        "Mooncake opens only port 1 of a NIC, and the nearest port of %s is %s; "
                        "choose others with --nic",
                        job->machine->devices[gpu].name,
                        export_names(job, &choice_of(job, gpu)->card));
        FOR_EACH_DEVICE (nic, &nics)
            if (!export_has_verbs_name(job, nic))
                return fail(error,
                            "the input lacks the verbs name of %s; record the machine with "
                            "topo-measure",
                            job->machine->devices[nic].name);
    }
    export_note(
        job, "the table goes by GPU numbers, so start the server with %s",
        job->gpu_order == GPU_ORDER_BUS ? "every GPU visible, and CUDA_DEVICE_ORDER=PCI_BUS_ID"
        : job->amd                      ? "the *_VISIBLE_DEVICES variables that the recording had"
                   : "the CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER that the recording had");
    return 0;
}

int export_sglang(struct export_job *job, struct error *error)
{
    if (check_names(job, error) != 0)
        return -1;
    const char *ending =
        job->path && strcmp(job->path, "-") != 0 ? strrchr(job->path, '.') : ".json";
    if (!ending || strcmp(ending, ".json") != 0)
        export_warn(job, "SGLang reads the file only if its name ends in .json");
    json_t *root = json_object();
    FOR_EACH_DEVICE (gpu, &job->topology->gpus) {
        const struct device_set nics = named_share(job, gpu);
        const char *list = "";
        FOR_EACH_DEVICE (nic, &nics)
            list = pool_join(&job->pool, list, ",", job->machine->devices[nic].name);
        json_put(&job->pool, root,
                 pool_printf(&job->pool, "%d", export_gpu_number(job, gpu, error)),
                 json_string(list));
    }
    json_print(&job->pool, root, job->stream);
    return 0;
}

/* Mooncake retries a failed transfer on the second list. */
static json_t *mooncake_lists(struct export_job *job, struct device_set preferred,
                              struct device_set others)
{
    device_set_subtract(&others, &preferred);
    return json_pack("[oo]", json_device_names(&job->pool, job->machine, &preferred),
                     json_device_names(&job->pool, job->machine, &others));
}

/* Those of `nics` on the NUMA node; else on its socket; else all. */
static struct device_set nics_near_node(const struct export_job *job, const struct device_set *nics,
                                        size_t node)
{
    struct device_set on_node = {0}, on_socket = {0};
    FOR_EACH_DEVICE (nic, nics) {
        const struct device_answer *home = &job->topology->devices[nic];
        if (home->node == node)
            device_set_add(&on_node, nic);
        if (home->socket != UNKNOWN && home->socket == job->machine->nodes[node].socket)
            device_set_add(&on_socket, nic);
    }
    return !device_set_is_empty(&on_node)     ? on_node
           : !device_set_is_empty(&on_socket) ? on_socket
                                              : *nics;
}

int export_mooncake(struct export_job *job, struct error *error)
{
    if (check_names(job, error) != 0)
        return -1;
    const struct topology *topology = job->topology;
    struct device_set serving = {0};
    FOR_EACH_DEVICE (gpu, &topology->gpus) {
        const struct device_set nics = named_share(job, gpu);
        device_set_unite(&serving, &nics);
    }
    json_t *root = json_object();
    for (size_t node = 0; node < job->machine->node_count; node++)
        json_put(&job->pool, root, pool_printf(&job->pool, "cpu:%d", job->machine->nodes[node].id),
                 mooncake_lists(job, nics_near_node(job, &serving, node), serving));
    FOR_EACH_DEVICE (gpu, &topology->gpus) {
        /* No vendor promises peer DMA between sockets. */
        struct device_set others = {0};
        FOR_EACH_DEVICE (nic, &serving)
            if (!sockets_differ(&topology->devices[gpu], &topology->devices[nic]) &&
                !device_set_has(&job->placement->devices[gpu].failed_nics, nic))
                device_set_add(&others, nic);
        json_put(&job->pool, root,
                 pool_printf(&job->pool, "%s:%d", job->amd ? "hip" : "cuda",
                             export_gpu_number(job, gpu, error)),
                 mooncake_lists(job, named_share(job, gpu), others));
    }
    json_print(&job->pool, root, job->stream);
    return 0;
}
