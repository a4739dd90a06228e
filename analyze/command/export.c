/* topo-analyze export: writes a topology in another program's format. */
#include "analyze/write/export/export.h"
#include "analyze/command/commands.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The options that only some formats take. */
enum {
    TAKES_RATES = 1, /* --derate and --fabric */
    TAKES_ORDER = 2,
    TAKES_NODES = 4,
    TAKES_NICS = 8,
};

/* In the order of --format's choices. */
static const struct format {
    const char *name;
    int (*write)(struct export_job *job, struct error *error);
    unsigned takes;
    bool executable, raw;
} FORMATS[] = {
    {"nccl", export_nccl, .takes = TAKES_NODES},
    {"rccl", export_rccl, .takes = TAKES_NODES},
    {"smi", .write = export_smi},
    {"ugache", export_ugache, .takes = TAKES_RATES | TAKES_ORDER},
    {"hwloc", .write = export_hwloc},
    {"bind", export_bind, .takes = TAKES_NODES | TAKES_NICS, .executable = true},
    {"inspector", export_inspector, .takes = TAKES_NODES | TAKES_ORDER | TAKES_NICS},
    {"csv", export_csv, .raw = true},
    {"prometheus", export_prometheus, .raw = true},
    {"gres", .write = export_gres},
    {"vllm", export_vllm, .takes = TAKES_NODES | TAKES_NICS},
    {"sglang", export_sglang, .takes = TAKES_NODES | TAKES_ORDER | TAKES_NICS},
    {"mooncake", export_mooncake, .takes = TAKES_NODES | TAKES_ORDER | TAKES_NICS},
    {.name = "anonymous"}, /* a copy of the file, which is not analyzed */
};

static const struct option_spec OPTIONS[] = {
    {"format", 'f', OPTION_CHOICE, FIELD(export.format),
     "nccl|rccl|smi|ugache|hwloc|bind|inspector|csv|prometheus|gres|vllm|sglang|mooncake|anonymous",
     "what to write (required)", 0, 0},
    {"output", 'o', OPTION_TEXT, FIELD(output), "FILE", "write here, not to standard output", 0, 0},
    {"derate", 0, OPTION_NUMBER, FIELD(export.derate), "F",
     "ugache: multiply all rates by F, for random access", 0.01, 1},
    {"fabric", 0, OPTION_CHOICE, FIELD(export.fabric), "switch|mesh",
     "ugache: how the GPUs are linked, if the input cannot say", 0, 0},
    {"gpu-order", 0, OPTION_CHOICE, FIELD(export.gpu_order), "runtime|bus",
     "ugache, inspector, sglang, mooncake: how to number GPUs (default: runtime)", 0, 0},
    {"nic", 0, OPTION_LIST, FIELD(export.nics), "NAME",
     "inspector: the NIC to ask about; bind, vllm, sglang, mooncake: a NIC to use (repeatable)", 0,
     0},
    {"system-nodes", 0, OPTION_FLAG, FIELD(export.system_nodes), NULL,
     "nccl, rccl, bind, inspector, vllm, sglang, mooncake: where a NUMA node is undetermined, take "
     "the system's",
     0, 0},
    {RUN_OPTION},
    {0},
};

const struct usage EXPORT_USAGE = {
    .name = "topo-analyze export",
    .operands = "INPUT",
    .min_operands = 1,
    .max_operands = 1,
    .summary =
        "Writes the topology for other software: NCCL_TOPO_FILE (nccl, rccl), the matrix of\n"
        "nvidia-smi topo -m (smi), COLL_TOPO_FILE (ugache), HWLOC_XMLFILE (hwloc), a wrapper\n"
        "for mpirun, srun and torchrun (bind), inspector-topo's two lines (inspector), the raw\n"
        "samples (csv), a textfile for node_exporter (prometheus), Slurm's gres.conf (gres), and\n"
        "each GPU's NICs for an inference server (vllm, sglang, mooncake); or a copy of\n"
        "a run without host name, UUIDs, GIDs, paths and command line (anonymous).\n"
        "Where the input lacks something, it says less and warns. If the format cannot do\n"
        "without it, it names it, exits 2 and leaves FILE as it was.",
    .options = OPTIONS,
    .examples = "  topo-analyze export run.db --format nccl -o topo.xml\n"
                "  topo-analyze export run.db --format bind -o bind.sh\n"
                "  topo-analyze export run.db --format sglang -o nics.json\n"
                "  topo-analyze export p2p.txt --format ugache --derate 0.8\n",
};

/* An option that would be ignored is an error, or the user would trust that it was applied. */
static const char *stray_option(const struct request *request, const struct format *format)
{
    if (!(format->takes & TAKES_RATES) && !isnan(request->export.derate))
        return "derate";
    if (!(format->takes & TAKES_RATES) && request->export.fabric != UNKNOWN)
        return "fabric";
    if (!(format->takes & TAKES_ORDER) && request->export.gpu_order != UNKNOWN)
        return "gpu-order";
    if (!(format->takes & TAKES_NODES) && request->export.system_nodes)
        return "system-nodes";
    return !(format->takes & TAKES_NICS) && request->export.nics.count > 0 ? "nic" : NULL;
}

static bool same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* A file made from a faulty machine or a poor run would carry the fault to every job. */
static void repeat_findings(struct export_job *job)
{
    for (size_t i = 0; i < job->input->judgement.finding_count; i++) {
        const struct finding *finding = &job->input->judgement.findings[i];
        if (finding->is.kind != FINDING_NOTE && finding->is.kind != FINDING_HOST_LIMIT)
            export_warn(job, "%s", finding->text);
    }
}

static int write_file(struct export_job *job, const void *data, struct error *error)
{
    const struct format *format = data;
    if (!format->raw)
        repeat_findings(job);
    if (format->write(job, error) != 0)
        return fail_within(error, "%s: cannot export %s: ", job->input->path, format->name);
    return 0;
}

static int write_anonymous(struct input_file *file, const char *path, struct error *error)
{
    struct output output;
    const char *unknown;
    if (output_open(&output, error) != 0)
        return -1;
    if (input_file_anonymize(file, output.stream, &unknown, error) != 0) {
        output_discard(&output);
        return input_file_fail(file, error);
    }
    if (output_commit(&output, path, false, error) != 0)
        return -1;
    if (*unknown) {
        struct error note; /* which makes the file's text safe to print */
        error_set(&note, "these facts are not known to be anonymous, and were left out: %s",
                  unknown);
        fprintf(stderr, "topo-analyze: note: %s\n", note.text);
    }
    return 0;
}

static int export_anonymous(const char *path, const char *output, struct error *error)
{
    if (!output && isatty(STDOUT_FILENO))
        return fail(error, "the copy is a database, and not for a terminal; add -o FILE");
    struct input_file file;
    const bool failed =
        input_file_open(&file, path, error) || write_anonymous(&file, output, error);
    input_file_close(&file);
    return failed ? -1 : EXIT_DONE;
}

int command_export(struct request *request, struct error *error)
{
    if (request->export.format == UNKNOWN)
        return fail(error, "no format was given; add --format %s", OPTIONS[0].value);
    const struct format *format = &FORMATS[request->export.format];
    const char *path = request->operands.items[0], *stray = stray_option(request, format);
    if (stray)
        return fail(error, "--%s does not apply to the format %s; leave it out", stray,
                    format->name);
    if (request->output && same_file(request->output, path))
        return fail(error, "%s is the input; give -o another name", request->output);
    if (!format->write)
        return export_anonymous(path, request->output, error);
    if (request_load(request, format->write == export_csv ? LOAD_SAMPLES : LOAD_ANSWER, error))
        return -1;

    static const enum fabric FABRICS[] = {FABRIC_SWITCH, FABRIC_MESH};
    struct export_job job = {
        .input = &request->input,
        .derate = isnan(request->export.derate) ? 1 : request->export.derate,
        .fabric =
            request->export.fabric == UNKNOWN ? FABRIC_UNKNOWN : FABRICS[request->export.fabric],
        .gpu_order = request->export.gpu_order == GPU_ORDER_BUS ? GPU_ORDER_BUS : GPU_ORDER_RUNTIME,
        .nics_named = request->export.nics.count,
        .path = request->output,
        .executable = format->executable,
    };
    return export_run(&job, write_file, format, error) ? -1 : EXIT_DONE;
}
