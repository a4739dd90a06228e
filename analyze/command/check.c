/* topo-analyze check: holds a claim against measurements. */
#include "analyze/judge/claims/check.h"
#include "analyze/command/commands.h"
#include "analyze/infer/infer.h"
#include "analyze/write/check/check.h"

#include <string.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
};

static const struct option_spec OPTIONS[] = {
    {"format", 0, OPTION_CHOICE, FIELD(format), "text|json",
     "for people (the default) or for programs", 0, 0},
    {RUN_OPTION},
    {"claim", 0, OPTION_INTEGER, FIELD(claim), "N",
     "of several claims in one text file, take the Nth", 1, INT32_MAX},
    {0},
};

const struct usage CHECK_USAGE = {
    .name = "topo-analyze check",
    .operands = "INPUT [CLAIM]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Holds a claimed topology against measurements, and exits 1 if they contradict it.\n"
               "CLAIM is NCCL's, RCCL's or hwloc's XML, NCCL's graph log, or the output of\n"
               "nvidia-smi topo or rocm-smi --showtopo; without it, the run's own sysfs view is\n"
               "checked. INPUT may be a second claim. Every host in a log is checked.",
    .options = OPTIONS,
    .examples = "  topo-analyze check run.db\n"
                "  topo-analyze check run.db \"$NCCL_TOPO_FILE\"\n"
                "  nvidia-smi topo -m | topo-analyze check run.db -\n"
                "  pdsh -a nvidia-smi topo -m | topo-analyze check golden.db -\n"
                "  topo-analyze check old-topo.xml new-topo.xml --format json\n",
};

struct job {
    struct input_file inputs, separate_claims;
    const struct input_file *claims; /* one of those two, or NULL */
    struct check_tally tally;
};

static int check_and_write(struct job *job, const struct input *input, const struct claim *claim,
                           const char *name, struct error *error)
{
    struct check check = {0};
    struct topology claimed;
    int status = topology_from_claim(claim, &claimed, error);
    if (status == 0)
        status = check_run(&check, input, claim, &claimed, name, error);
    if (status == 0)
        status = check_tally_add(&job->tally, &check, stdout, error);
    pool_free(&check.pool);
    pool_free(&claimed.pool);
    return status;
}

static bool holds_sysfs_view(const struct machine *machine)
{
    for (size_t i = 0; i < machine->device_count; i++) {
        const struct device *device = &machine->devices[i];
        if (device->claimed_path || device->claimed_node != UNKNOWN || device->claimed_link_speed)
            return true;
    }
    return false;
}

static int check_named_claim(struct job *job, const struct input *input,
                             const struct input_file *file, size_t pick, struct error *error)
{
    struct input named;
    const char *name = strcmp(file->path, "-") == 0 ? "standard input" : file->path;
    int status =
        input_file_take(file, (struct load_options){WANT_CLAIM, .pick = pick}, &named, error);
    input_warn_of_choice(&named);
    if (status == 0 && named.claim)
        status = check_and_write(job, input, named.claim, name, error);
    else if (status == 0)
        status = fail(error,
                      "%s holds measurements, not a claim; put the measurements first, or set two "
                      "runs side by side with topo-analyze compare",
                      name);
    input_free(&named);
    return status;
}

static int check_own_claim(struct job *job, const struct input *input, struct error *error)
{
    if (input->claim)
        return fail(error,
                    "%s is a claim, with no measurements to hold it against; name a run first: "
                    "topo-analyze check RUN CLAIM",
                    input->path);
    const size_t beside =
        input->origin.tool ? catalog_claim_beside(&job->inputs.catalog, input->origin.number) : 0;
    for (size_t i = 0; i < input->other_count; i++) {
        const struct other_tool *other = &input->others[i];
        if (other->input.claim && other->input.origin.number != beside)
            fprintf(stderr,
                    "warning: %s: line %zu: %s is not checked; choose it with --claim %zu\n",
                    input->path, other->input.origin.line, other->input.origin.tool,
                    other->input.origin.number);
    }
    if (beside > 0)
        return check_named_claim(job, input, &job->inputs, beside, error);
    if (!holds_sysfs_view(&input->run->machine))
        return fail(error,
                    "%s holds no sysfs view or single readable claim to check; name a CLAIM after "
                    "it, such as NCCL XML or the output of nvidia-smi topo -m",
                    input->path);
    return check_and_write(job, input, &input->system_view,
                           input->run->machine.source == SOURCE_IMPORTED
                               ? "the driver's view in the input"
                               : "the run's own sysfs view",
                           error);
}

/* The machines to check in one file: the chosen one, or each of several hosts. */
struct selection {
    const struct input_file *file;
    enum wanted wanted;
    size_t first; /* 0 leaves the choice to the file */
    bool several;
};

static size_t count_picks(const struct input_file *file, enum wanted wanted)
{
    size_t count = 0;
    for (size_t pick = 0; (pick = input_file_next(file, wanted, pick)) > 0;)
        count++;
    return count;
}

static struct selection select_machines(const struct input_file *file, enum wanted wanted,
                                        int64_t pick, bool needs_names)
{
    if (!file || pick > 0)
        return (struct selection){file, wanted, (size_t)pick, false};
    if (wanted == WANT_MEASUREMENTS && input_file_next(file, wanted, 0) == 0)
        wanted = WANT_CLAIM;
    const size_t count = count_picks(file, wanted);
    const bool several = file->catalog.several_hosts
                             ? count > 1
                             : !needs_names && wanted == WANT_CLAIM && count >= MIN_UNNAMED_HOSTS;
    return (struct selection){file, wanted, several ? input_file_next(file, wanted, 0) : 0,
                              several};
}

static size_t next_machine(const struct selection *selection, size_t pick)
{
    return selection->several ? input_file_next(selection->file, selection->wanted, pick) : 0;
}

static const char *host_of(const struct selection *selection, size_t pick)
{
    return selection->several ? input_file_host(selection->file, pick) : "";
}

static const char *label_of(struct job *job, const struct selection *selection, size_t pick)
{
    if (!selection->several || *host_of(selection, pick))
        return host_of(selection, pick);
    return pool_printf(&job->tally.pool, "at line %zu",
                       selection->file->catalog.entries[pick - 1].line);
}

static bool has_host(const struct selection *selection, const char *host)
{
    for (size_t pick = selection->first; pick > 0; pick = next_machine(selection, pick))
        if (strcmp(host_of(selection, pick), host) == 0)
            return true;
    return false;
}

/* One host that cannot be checked does not stop the others. */
static int go_on_after(struct job *job, int status, const struct error *error)
{
    if (status == 0 || !job->tally.several_hosts)
        return status;
    check_tally_skip(&job->tally, error);
    return 0;
}

static int check_claims(struct job *job, const struct input *input, const struct selection *claims,
                        const char *input_host, struct error *error)
{
    if (!claims->file)
        return check_own_claim(job, input, error);
    if (*input_host && claims->several && !has_host(claims, input_host))
        return fail(error, "%s has no claim from it", claims->file->path);
    size_t pick = claims->first;
    do {
        const char *host = host_of(claims, pick);
        if (*input_host && claims->several && strcmp(host, input_host) != 0)
            continue;
        if (claims->several)
            job->tally.host = label_of(job, claims, pick);
        if (go_on_after(job, check_named_claim(job, input, claims->file, pick, error), error))
            return -1;
    } while ((pick = next_machine(claims, pick)) > 0);
    return 0;
}

/* One input meets every claim, and one claim every input. Several of each pair up by host. */
static int check_machines(struct job *job, const struct request *request, struct error *error)
{
    const struct selection inputs =
        select_machines(&job->inputs, WANT_MEASUREMENTS, request->run,
                        !job->claims || count_picks(job->claims, WANT_CLAIM) > 1);
    const struct selection claims =
        select_machines(job->claims, WANT_CLAIM, request->claim, inputs.several);
    job->tally.several_hosts = inputs.several || claims.several;
    size_t pick = inputs.first;
    do {
        struct input input;
        job->tally.host = label_of(job, &inputs, pick);
        int status =
            input_file_take(&job->inputs, (struct load_options){.pick = pick}, &input, error);
        input_warn_of_choice(&input);
        if (status == 0)
            status = judge_input(&input, error);
        if (status == 0 && input.claim)
            claim_warn_of_damage(input.claim, input.path, stderr);
        if (status == 0)
            status = check_claims(job, &input, &claims, host_of(&inputs, pick), error);
        input_free(&input);
        if (inputs.several ? go_on_after(job, status, error) : status)
            return -1;
    } while ((pick = next_machine(&inputs, pick)) > 0);

    for (pick = inputs.several ? claims.first : 0; claims.several && pick > 0;
         pick = next_machine(&claims, pick)) {
        job->tally.host = host_of(&claims, pick);
        if (!has_host(&inputs, job->tally.host))
            (void)go_on_after(job, fail(error, "%s has nothing from it", job->inputs.path), error);
    }
    return check_tally_finish(&job->tally, stdout, error);
}

int command_check(struct request *request, struct error *error)
{
    const char *input_path = request->operands.items[0];
    const char *claim_path = request->operands.count > 1 ? request->operands.items[1] : NULL;
    if (!claim_path && request->claim)
        claim_path = input_path;

    struct job job = {.tally.as_json = request->format == FORMAT_JSON};
    int status = input_file_open(&job.inputs, input_path, error);
    if (claim_path)
        job.claims = strcmp(claim_path, input_path) == 0 ? &job.inputs : &job.separate_claims;
    if (status == 0 && job.claims == &job.separate_claims)
        status = input_file_open(&job.separate_claims, claim_path, error);
    if (status == 0)
        status = check_machines(&job, request, error);
    if (status == 0)
        status = job.tally.contradicted_count > 0 ? EXIT_FAULT_FOUND
                 : job.tally.skipped_count > 0    ? EXIT_BAD_INPUT
                                                  : EXIT_DONE;
    check_tally_free(&job.tally);
    input_file_close(&job.separate_claims);
    input_file_close(&job.inputs);
    return status;
}
