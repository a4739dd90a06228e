#include "analyze/write/network/network.h"
#include "analyze/command/commands.h"
#include "analyze/command/fleet_files.h"
#include "analyze/read/network/launch.h"

#include <string.h>
#include <sys/stat.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_SLURM,
};

static const struct option_spec OPTIONS[] = {
    {"format", 0, OPTION_CHOICE, FIELD(format), "text|json|slurm",
     "for people (the default), for programs, or Slurm's topology.conf", 0, 0},
    {"output", 'o', OPTION_TEXT, FIELD(output), "DIR",
     "also draw charts and write network.html in this folder", 0, 0},
    {CHART_OPTION("chart-format")},
    {0},
};

const struct usage NETWORK_USAGE = {
    .name = "topo-analyze network",
    .operands = "DIR|RUN...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary =
        "Maps the network from the runs of one launch of topo-measure --network: which port\n"
        "reaches which, and which is dead, miscabled or slow. Exits 0 if it is healthy,\n"
        "1 if it is faulty, and 2 if that is unknown or a run cannot be read.",
    .options = OPTIONS,
    .examples = "  topo-analyze network runs/ -o charts\n"
                "  topo-analyze network runs/ --format slurm >topology.conf\n",
};

/* A folder may also hold logs and charts, and a rank that dies at once leaves an empty file. */
static bool may_be_skipped(const struct file *file, const struct operands *operands)
{
    const char *ending = strrchr(file->path, '.');
    struct stat status;
    return strcmp(file->path, operands->items[file->operand]) != 0 &&
           (!ending || strcmp(ending, ".db") != 0 ||
            (stat(file->path, &status) == 0 && status.st_size == 0));
}

static int load(struct network *network, const struct operands *operands, struct error *error)
{
    struct files files = {0};
    const char *other = NULL;
    size_t others = 0;
    if (files_list(&files, operands, &(struct option_list){0}, &network->pool, error) < 0)
        return -1;
    for (const struct file *file = files.items; file < files.items + files.count; file++) {
        const int added = file->is_empty_folder ? 0 : launch_add_host(network, file->path, error);
        if (added == LAUNCH_MISMATCH || (added < 0 && !may_be_skipped(file, operands)))
            return -1;
        if (added <= 0 && others++ == 0)
            other = file->path;
    }
    if (network->host_count == 0)
        return fail(error,
                    "%s holds no run of a launch; record with srun --mpi=pmix --ntasks-per-node=1 "
                    "topo-measure --network",
                    operands->items[0]);
    if (others > 0)
        fprintf(stderr, "warning: left out %s of no launch, such as %s\n",
                pool_counted(&network->pool, others, "file"),
                printable_copy(&network->pool, other));
    return judge_launch(network, error);
}

int command_network(struct request *request, struct error *error)
{
    static network_writer *const WRITERS[] = {[FORMAT_TEXT] = network_write_text,
                                              [FORMAT_JSON] = network_write_json,
                                              [FORMAT_SLURM] = network_write_slurm};
    static const int STATUSES[] = {[VERDICT_HEALTHY] = EXIT_DONE,
                                   [VERDICT_UNKNOWN] = EXIT_BAD_INPUT,
                                   [VERDICT_FAULTY] = EXIT_FAULT_FOUND};
    if (request->chart_formats.count > 0 && !request->output)
        return fail(error, "--chart-format needs a folder for the charts; add -o DIR");

    struct network network = {0};
    bool failed = gallery_choose_formats(&request->gallery, &request->chart_formats, error) ||
                  load(&network, &request->operands, error) ||
                  WRITERS[request->format](&network, stdout, error);
    fflush(stdout); /* before the words below; main reports a failure */
    if (!failed && request->format == FORMAT_SLURM && network.verdict != VERDICT_HEALTHY)
        fprintf(stderr, "warning: the network is %s: %s\n", verdict_name(network.verdict),
                network_reason(&network, &network.pool));
    failed = failed ||
             (request->output && network_draw(&network, &request->gallery, request->output, error));
    const int status = failed ? -1 : STATUSES[network.verdict];
    pool_free(&network.pool);
    return status;
}
