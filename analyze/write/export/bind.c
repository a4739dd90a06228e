/* A POSIX shell wrapper that binds each local rank near its GPU, then runs its arguments. */
#include "analyze/write/export/export.h"
#include "analyze/write/markup.h"
#include "analyze/write/words/prose.h"
#include "data/lib/embedded.h"
#include "data/lib/facts.h"

#include <string.h>

static const char USAGE[] =
    "# Gives each local rank the CPUs, memory and NIC nearest its GPU, then runs the command:\n"
    "#   mpirun -np 8 --bind-to none ./bind.sh COMMAND...\n"
    "#   srun --ntasks-per-node=8 --gpus-per-node=8 --cpu-bind=none ./bind.sh COMMAND...\n"
    "#   torchrun --nproc-per-node=8 --no-python ./bind.sh python SCRIPT...\n\n";

struct script {
    struct export_job *job;
    struct device_set nics;
    bool by_bus; /* only bus order is known, so the script asks the runtime for it */
};

static int find_numbering(struct script *script, struct error *error)
{
    const struct machine *machine = script->job->machine;
    script->by_bus =
        !script->job->amd && is_bus_order(machine_fact(machine, DEVICE_ORDER_VARIABLE));
    FOR_EACH_DEVICE (i, &script->job->topology->gpus) {
        const struct device *gpu = &machine->devices[i];
        if (gpu->ordinal >= 0)
            continue;
        if (script->job->amd || gpu_bus_number(gpu) == UNKNOWN)
            return fail(error, "%s has no runtime ordinal; record the machine with topo-measure",
                        gpu->name);
        script->by_bus = true;
    }
    return 0;
}

static void write_default(struct export_job *job, const char *variable, const char *value)
{
    fprintf(job->stream, "[ -n \"${%s+set}\" ] || export %s=%s\n", variable, variable,
            shell_word(value, &job->pool));
}

static void write_settings(const struct script *script)
{
    struct export_job *job = script->job;
    fprintf(job->stream, "topo_amd=%s topo_gpu_count=%zu\n", script->job->amd ? "yes" : "''",
            machine_count_all_gpus(job->machine));
    if (script->by_bus)
        write_default(job, DEVICE_ORDER_VARIABLE, "PCI_BUS_ID");
    for (const char *const *filter = recorded_gpu_filters(job->machine, job->amd); *filter;
         filter++) {
        const char *visible = machine_fact(job->machine, *filter);
        if (visible && strcmp(visible, HIDDEN_UUIDS) != 0)
            write_default(job, *filter, visible);
    }

    /*
     * Every rank gets the same list: NCCL numbers the NICs that a rank may use from 0, and merges
     * those of one number. Without the =, it would take mlx5_1 to mean mlx5_10 as well.
     */
    const size_t used = device_set_count(&script->nics);
    if (used > 0 && used < machine_count_devices(job->machine, DEVICE_NIC))
        write_default(job, "NCCL_IB_HCA",
                      pool_printf(&job->pool, "=%s", export_ports(job, &script->nics)));
}

static const char *list_option(const char *name, const struct id_set *ids, struct pool *pool)
{
    return id_set_count(ids) > 0 ? pool_printf(pool, "%s=%s", name, id_set_list(ids, pool)) : "";
}

static void write_gpu(const struct script *script, size_t index)
{
    struct export_job *job = script->job;
    struct pool *pool = &job->pool;
    const struct device *gpu = &job->machine->devices[index];
    const struct locality near = job->placement->devices[index];
    struct device_set ports = near.nics.card;
    device_set_intersect(&ports, &script->nics);
    const char *const fields[] = {
        id_text(script->by_bus ? UNKNOWN : gpu_runtime_number(job->machine, gpu, job->amd), "",
                pool),
        id_text(script->job->amd ? UNKNOWN : gpu_bus_number(gpu), "", pool),
        gpu->uuid ? gpu->uuid : "",
        gpu->bus_id ? gpu->bus_id : "",
        /* Without --all, numactl refuses a list of which the job has only a part. */
        near.kind == LOCALITY_DOMAIN ? list_option("--all --physcpubind", &near.cpus, pool)
                                     : list_option("--cpunodebind", &near.cpu_nodes, pool),
        /* Bound memory would get a rank killed when its node is full. Among several nodes, Linux
         * prefers the running CPU's by itself. */
        id_set_count(&near.memory_nodes) == 1 ? list_option("--preferred", &near.memory_nodes, pool)
                                              : "",
        export_ports(job, &ports),
    };
    fputs("    \"$1\"", job->stream);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fprintf(job->stream, " %s", shell_word(fields[i], pool));
    fprintf(job->stream, " # %s\n", gpu->name);
}

static int check_places(struct export_job *job, struct error *error)
{
    const struct device_set *located = job->placement->gpus_located;
    if (device_set_equal(&located[LOCALITY_UNKNOWN], &job->topology->gpus))
        return export_fail_no_node(job, &job->topology->gpus, error);
    export_warn_of(job, &located[LOCALITY_UNKNOWN],
                   "the NUMA node of %s is undetermined, so those ranks are not bound");
    export_warn_of(job, &located[LOCALITY_SOCKET],
                   "the NUMA node of %s is undetermined, so those ranks get a whole socket");
    export_warn_of_domains(job);
    return 0;
}

static void remark_on_nics(const struct script *script)
{
    struct export_job *job = script->job;
    if (export_uses_efa(job)) {
        export_note(job, "no NIC is set, since libfabric chooses among EFAs itself");
        return;
    }
    struct device_set no_nic = {0};
    FOR_EACH_DEVICE (gpu, &job->topology->gpus)
        if (device_set_count_common(&job->placement->devices[gpu].nics.card, &script->nics) == 0)
            device_set_add(&no_nic, gpu);
    if (!device_set_is_empty(&job->topology->nics))
        export_warn_of(
            job, &no_nic,
            "no NIC is set for %s: the nearest NIC or its verbs name is not known, or none works");
    export_note_unused_nics(job);
}

int export_bind(struct export_job *job, struct error *error)
{
    struct script script = {.job = job, .nics = export_named_nics(job)};
    if (device_set_is_empty(&job->topology->gpus))
        return fail(error, "it holds no GPU, and ranks go by GPU; record a machine that has some");
    if (find_numbering(&script, error) != 0 || check_places(job, error) != 0 ||
        export_check_tree(job, error) != 0)
        return -1;
    remark_on_nics(&script);
    if (script.by_bus)
        export_note(job, "GPUs go by bus order, so the script sets CUDA_DEVICE_ORDER=PCI_BUS_ID");

    fprintf(job->stream, "#!/bin/sh\n# %s\n%s", export_origin(job), USAGE);
    write_settings(&script);
    fputs(
        "\n# Gives a function each GPU's number in the runtime's order and in bus order, its UUID "
        "and bus id,\n# numactl's options for its CPUs and memory, and its NIC's ports.\n"
        "each_gpu() {\n",
        job->stream);
    FOR_EACH_DEVICE (i, &job->topology->gpus)
        write_gpu(&script, i);
    /* The first line of bind.sh is only for the linter. */
    fprintf(job->stream, "}%s", strchr(embedded_scripts[0].text, '\n'));
    return 0;
}
