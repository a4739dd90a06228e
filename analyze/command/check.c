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

struct host {
    size_t pick;       /* 0 leaves the choice to the file */
    const char *name;  /* empty unless it is one of several that are named */
    const char *label; /* its name, or else its line, if it is one of several */
};

/* The machines to check in one file: the chosen one, or each of several hosts. */
struct selection {
    const struct input_file *file;
    struct host *hosts;
    size_t count;
};

static struct selection select_machines(const struct input_file *file, enum wanted wanted,
                                        int64_t pick, bool needs_names, struct pool *pool)
{
    struct selection all = {.file = file}, one = {.file = file};
    POOL_APPEND(pool, one.hosts, one.count, ((struct host){(size_t)pick, "", ""}));
    if (!file || pick > 0)
        return one;
    if (wanted == WANT_MEASUREMENTS && input_file_next(file, wanted, 0) == 0)
        wanted = WANT_CLAIM;
    const bool is_named = file->catalog.several_hosts;
    if (!is_named && (needs_names || wanted != WANT_CLAIM))
        return one;
    for (size_t at = 0; (at = input_file_next(file, wanted, at)) > 0;) {
        const char *name = input_file_host(file, at);
        const struct host host = {
            at, name,
            *name ? name : pool_printf(pool, "at line %zu", file->catalog.entries[at - 1].line)};
        POOL_APPEND(pool, all.hosts, all.count, host);
    }
    return all.count >= (is_named ? 2 : MIN_UNNAMED_HOSTS) ? all : one;
}

static bool has_host(const struct selection *selection, const char *name)
{
    for (size_t i = 0; i < selection->count; i++)
        if (strcmp(selection->hosts[i].name, name) == 0)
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
    const bool by_host = *input_host && claims->count > 1;
    if (by_host && !has_host(claims, input_host))
        return fail(error, "%s has no claim from it", claims->file->path);
    for (const struct host *host = claims->hosts; host < claims->hosts + claims->count; host++) {
        if (by_host && strcmp(host->name, input_host) != 0)
            continue;
        if (claims->count > 1)
            job->tally.host = host->label;
        if (go_on_after(job, check_named_claim(job, input, claims->file, host->pick, error), error))
            return -1;
    }
    return 0;
}

/* One input meets every claim, and one claim every input. Several of each pair up by host. */
static int check_machines(struct job *job, const struct request *request, struct error *error)
{
    struct pool *pool = &job->tally.pool;
    const bool needs_names =
        !job->claims ||
        input_file_next(job->claims, WANT_CLAIM, input_file_next(job->claims, WANT_CLAIM, 0)) > 0;
    const struct selection inputs =
        select_machines(&job->inputs, WANT_MEASUREMENTS, request->run, needs_names, pool);
    const struct selection claims =
        select_machines(job->claims, WANT_CLAIM, request->claim, inputs.count > 1, pool);
    if (pool_check(pool, error))
        return -1;
    job->tally.several_hosts = inputs.count > 1 || claims.count > 1;
    for (const struct host *host = inputs.hosts; host < inputs.hosts + inputs.count; host++) {
        struct input input;
        job->tally.host = host->label;
        int status =
            input_file_take(&job->inputs, (struct load_options){.pick = host->pick}, &input, error);
        input_warn_of_choice(&input);
        if (status == 0)
            status = judge_input(&input, error);
        if (status == 0 && input.claim)
            claim_warn_of_damage(input.claim, input.path, stderr);
        if (status == 0)
            status = check_claims(job, &input, &claims, host->name, error);
        input_free(&input);
        if (inputs.count > 1 ? go_on_after(job, status, error) : status)
            return -1;
    }

    for (size_t i = 0; inputs.count > 1 && claims.count > 1 && i < claims.count; i++) {
        job->tally.host = claims.hosts[i].name;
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
