#include "analyze/write/export/pick.h"

#include "analyze/write/json.h"
#include "analyze/write/markup.h"
#include "analyze/write/words/prose.h"

#include <math.h>

/* A smaller loss is noise, and names no limit. */
static const double NOTABLE_LOSS = 0.03;

static const char *describe_choice(struct export_job *job, const struct pick *pick)
{
    struct pool *pool = &job->pool;
    const size_t gpus = device_set_count(&pick->gpus);
    const char *merit =
        isnan(pick->host_rate)
            ? "sharing the fewest uplinks"
            : "its rate from the host, and then for having NICs nearby and spanning few sockets";
    if (pick->sets == 1)
        return "There was no other choice.";
    if (pick->sets == 0)
        return "There are too many sets to try them all. This is the best that a search found, "
               "first by its links and then by its rate from the host.";
    if (gpus == 1)
        return pool_printf(
            pool, "None of the %zu GPUs is known to be clearly faster from the host.", pick->sets);
    if (pick->best_linked_sets == 1)
        return pool_printf(pool,
                           "Of the %zu possible sets, this has the best links between its GPUs.",
                           pick->sets);
    if (pick->best_linked_sets == pick->sets)
        return pool_printf(
            pool,
            "The links between GPUs favour none of the %zu possible sets, so this one "
            "was picked for %s.",
            pick->sets, merit);
    return pool_printf(
        pool,
        "Of the %zu possible sets, %zu have the best links between their GPUs. Among "
        "those, this one was picked for %s.",
        pick->sets, pick->best_linked_sets, merit);
}

static const char *describe_links(struct export_job *job, const struct pick *pick)
{
    struct pool *pool = &job->pool;
    const size_t gpus = device_set_count(&pick->gpus), pairs = gpus * (gpus - 1) / 2;
    const char *text =
        pick->direct_pairs == pairs ? "every pair has a direct link"
        : pick->direct_pairs == 0
            ? "no pair is known to have a direct link"
            : pool_printf(pool, "%zu of %zu pairs have a direct link", pick->direct_pairs, pairs);
    if (!isnan(pick->slowest_link))
        text =
            pool_printf(pool, "%s, and the slowest pair gets %.1f GB/s", text, pick->slowest_link);
    return pairs == 0 ? "" : as_sentence(text, pool);
}

static const char *describe_host(struct export_job *job, const struct pick *pick)
{
    const struct topology *topology = job->topology;
    if (isnan(pick->host_rate))
        return "The input has no rates from the host.";
    if (device_set_count(&pick->gpus) == 1)
        return "";
    if (pick->host_rate > (1 - NOTABLE_LOSS) * pick->separate_rate)
        return pick->may_share_unseen
                   ? "Each keeps its own rate from the host unless some share an "
                     "uplink, which is undetermined."
                   : "Each keeps its own rate from the host when all copy.";
    struct device_set sharing = {0};
    FOR_EACH_DEVICE (a, &pick->gpus)
        FOR_EACH_DEVICE (b, &pick->gpus)
            if (topology_pair(topology, a, b)->group != NO_INDEX)
                device_set_add(&sharing, a);
    return pool_printf(&job->pool,
                       "Their rates from the host add up to %.1f GB/s, but at once they get less, "
                       "since %s.",
                       pick->separate_rate,
                       device_set_count(&sharing) == 0 ? "the host limits them"
                                                       : pool_printf(&job->pool, "%s share uplinks",
                                                                     export_names(job, &sharing)));
}

static const char *reason(struct export_job *job, const struct pick *pick, const char *between)
{
    return pool_join(
        &job->pool, describe_choice(job, pick), between,
        pool_join(&job->pool, describe_links(job, pick), between, describe_host(job, pick)));
}

static const char *all_names(struct export_job *job, const struct device_set *set)
{
    return device_set_is_empty(set) ? "none" : device_names(job->machine, set, &job->pool);
}

int pick_write_text(struct export_job *job, const struct pick *pick, struct error *error)
{
    (void)error;
    const char *cpus = id_set_list(&pick->cpus, &job->pool);
    fprintf(job->stream, "GPUs  %s\nNICs  %s\nCPUs  %s\n", all_names(job, &pick->gpus),
            all_names(job, &pick->nics), *cpus ? cpus : "undetermined");
    if (!isnan(pick->host_rate))
        fprintf(job->stream, "Rate  %.1f GB/s from the host when all copy, predicted%s\n",
                pick->host_rate,
                job->machine->source == SOURCE_SIMULATED ? " from a simulated run" : "");
    write_wrapped(job->stream, "Why   ", reason(job, pick, "\n"));
    return 0;
}

int pick_write_json(struct export_job *job, const struct pick *pick, struct error *error)
{
    struct pool *pool = &job->pool;
    const char *cpus = id_set_list(&pick->cpus, pool);
    json_t *root =
        json_pack("{si ss so so ss? so so ss}", "format", JSON_FORMAT, "source",
                  source_name(job->machine->source), "gpus",
                  json_device_names(pool, job->machine, &pick->gpus), "nics",
                  json_device_names(pool, job->machine, &pick->nics), "cpus", *cpus ? cpus : NULL,
                  "host_gb_per_s", json_figure(pick->host_rate), "slowest_link_gb_per_s",
                  json_figure(pick->slowest_link), "reason", reason(job, pick, " "));
    json_print(pool, root, job->stream);
    return pool_check(pool, error);
}

static void write_variable(struct export_job *job, const char *name, const char *value)
{
    fprintf(job->stream, "export %s=%s\n", name, shell_word(value, &job->pool));
}

/* A UUID means the same GPU in every order and container; a number, only in this environment. */
static int write_visible_gpus(struct export_job *job, const struct pick *pick, struct error *error)
{
    const bool amd = job->amd;
    bool by_uuid = !job->by_number;
    FOR_EACH_DEVICE (i, &pick->gpus)
        by_uuid &= job->machine->devices[i].uuid != NULL;
    const char *list = "";
    FOR_EACH_DEVICE (i, &pick->gpus) {
        const struct device *gpu = &job->machine->devices[i];
        if (!by_uuid && job->gpu_numbers[i] == UNKNOWN)
            return fail(error, "the number that %s has in this environment is not known; %s",
                        gpu->name,
                        gpu->uuid ? "leave out --numbers"
                                  : "record the machine with topo-measure, without --anonymize");
        list = pool_join(&job->pool, list, ",",
                         by_uuid ? gpu->uuid : pool_printf(&job->pool, "%d", job->gpu_numbers[i]));
    }
    if (amd) /* HIP would choose again among those that are left */
        fputs("unset HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES;\n", job->stream);
    else if (!by_uuid)
        write_variable(job, DEVICE_ORDER_VARIABLE, "PCI_BUS_ID");
    write_variable(job,
                   !amd      ? "CUDA_VISIBLE_DEVICES"
                   : by_uuid ? "ROCR_VISIBLE_DEVICES"
                             : "HIP_VISIBLE_DEVICES",
                   list);
    return 0;
}

/* No comment lines: without quotes around $(...), the first would swallow the rest. */
int pick_write_env(struct export_job *job, const struct pick *pick, struct error *error)
{
    if (write_visible_gpus(job, pick, error) != 0)
        return -1;
    const struct device_set named = export_named_nics(job);
    const size_t nics = device_set_count(&pick->nics);
    if (nics > 0 && device_set_count_common(&pick->nics, &named) == nics)
        write_variable(job, "NCCL_IB_HCA",
                       pool_printf(&job->pool, "=%s", export_ports(job, &pick->nics)));
    write_variable(job, "TOPO_CPUS", id_set_list(&pick->cpus, &job->pool));
    if (!isnan(pick->host_rate))
        export_note(job, "%.1f GB/s from the host is predicted. %s", pick->host_rate,
                    reason(job, pick, " "));
    return 0;
}
