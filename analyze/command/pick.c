/* topo-analyze pick: chooses the best GPUs for a job, with their NICs and CPUs. */
#include "analyze/write/export/pick.h"
#include "analyze/command/commands.h"
#include "analyze/command/visible_gpus.h"
#include "analyze/infer/placement/placement.h"
#include "analyze/write/words/findings.h"

#include <string.h>
#include <strings.h>

/* In the order of --format's choices. */
static int (*const WRITERS[])(struct export_job *, const struct pick *, struct error *) = {
    pick_write_text,
    pick_write_json,
    pick_write_env,
};

static const struct option_spec OPTIONS[] = {
    {"gpus", 0, OPTION_INTEGER, FIELD(pick.count), "N", "how many the job needs (required)", 1,
     MAX_DEVICES},
    {"from", 0, OPTION_TEXT, FIELD(pick.from), "LIST",
     "among these, whatever the environment allows: names, UUIDs, bus ids, or numbers as in the "
     "host's nvidia-smi, such as 0,2-5",
     0, 0},
    {"format", 0, OPTION_CHOICE, FIELD(format), "text|json|env",
     "for people (the default), for programs, or for a shell's eval", 0, 0},
    {"numbers", 0, OPTION_FLAG, FIELD(pick.by_number), NULL,
     "env: name the GPUs by number and not by UUID, as vLLM needs", 0, 0},
    {RUN_OPTION},
    {0},
};

const struct usage PICK_USAGE = {
    .name = "topo-analyze pick",
    .operands = "INPUT",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Chooses the best N healthy GPUs among those that the environment allows, with\n"
               "their NICs and CPUs. It ranks by the links among them, and then by their\n"
               "predicted rate from the host when all copy.",
    .options = OPTIONS,
    .examples = "  topo-analyze pick run.db --gpus 4\n"
                "  eval \"$(topo-analyze pick run.db --gpus 2 --from 2-7 --format env)\"\n",
};

static bool names_gpu(const char *item, const struct device *gpu)
{
    struct id_set numbers;
    if (id_set_parse_list(&numbers, item))
        return id_set_has(&numbers, gpu_bus_number(gpu));
    return same_bus_id(item, gpu->bus_id) || strcasecmp(item, gpu->name) == 0 ||
           (gpu->uuid && strcasecmp(item, gpu->uuid) == 0);
}

/* A scheduler's list may hold a GPU that the run had to leave out. */
static bool names_unmeasured(const struct machine *machine, const char *item)
{
    for (size_t i = 0; i < machine->unmeasured_count; i++) {
        const struct unmeasured *lost = &machine->unmeasured[i];
        const struct device gpu = {.name = lost->name, .bus_id = lost->bus_id};
        if (lost->kind == DEVICE_GPU && names_gpu(item, &gpu))
            return true;
    }
    return false;
}

static int parse_list(struct export_job *job, const char *list, struct device_set *gpus,
                      struct error *error)
{
    const struct machine *machine = job->machine;
    *gpus = (struct device_set){0};
    for (const char *rest = list;; rest++) {
        const size_t length = strcspn(rest, ",");
        const char *item = pool_printf(&job->pool, "%.*s", (int)length, rest);
        item += strspn(item, " ");
        bool found = names_unmeasured(machine, item);
        FOR_EACH_DEVICE (i, &job->topology->gpus) {
            if (names_gpu(item, &machine->devices[i])) {
                device_set_add(gpus, i);
                found = true;
            }
        }
        if (!found)
            return fail(error, "--from: there is no GPU '%s'; topo-analyze report lists them",
                        item);
        rest += length;
        if (!*rest)
            return 0;
    }
}

static int find_candidates(struct export_job *job, const struct request *request,
                           struct device_set *gpus, struct error *error)
{
    const size_t all = device_set_count(&job->topology->gpus);
    if (all == 0)
        return fail(error, "it holds no GPU; record a machine that has some with topo-measure");
    const int unknown = find_visible_gpus(job->machine, job->amd, gpus, job->gpu_numbers, error);
    if (request->pick.from ? parse_list(job, request->pick.from, gpus, error) : unknown)
        return -1;
    const bool is_confined = !request->pick.from && device_set_count(gpus) < all;
    if (is_confined)
        export_note(job, "the environment allows only %s", export_names(job, gpus));
    const struct device_set blamed = judgement_blamed(&job->input->judgement);
    struct device_set unhealthy = blamed;
    device_set_intersect(&unhealthy, gpus);
    device_set_subtract(gpus, &blamed);
    const char *why = pool_printf(&job->pool, "leaving out %s, which topo-analyze report finds %s",
                                  export_names(job, &unhealthy), "faulty or in use");
    if (device_set_count(gpus) < (size_t)request->pick.count)
        return fail(error, "there are too few healthy GPUs to pick from (%zu)%s%s; ask for fewer%s",
                    device_set_count(gpus), device_set_count(&unhealthy) > 0 ? ", " : "",
                    device_set_count(&unhealthy) > 0 ? why : "",
                    request->pick.from ? ", or name more in --from"
                    : is_confined ? ", or look beyond those that the environment allows with --from"
                                  : "");
    if (device_set_count(&unhealthy) > 0)
        export_note(job, "%s", why);
    return 0;
}

static void warn(struct export_job *job, const struct pick *pick)
{
    const enum machine_verdict verdict = judgement_verdict(&job->input->judgement);
    if (verdict != VERDICT_HEALTHY)
        export_warn(job, "the machine's verdict is %s: %s", verdict_name(verdict),
                    verdict_reason(job->input, &job->pool));
    if (pick->slow_pairs > 0)
        export_warn(job,
                    "a slow link lies between the GPUs picked, and no set without one was found");
    export_warn_of_domains(job);
}

static int write_pick(struct export_job *job, const void *data, struct error *error)
{
    const struct request *request = data;
    struct device_set candidates;
    struct pick pick;
    if (find_candidates(job, request, &candidates, error) != 0 ||
        pick_gpus(job->input, &candidates, (size_t)request->pick.count, &pick, error) != 0)
        return fail_within(error, "%s: ", job->input->path);
    warn(job, &pick);
    return WRITERS[request->format](job, &pick, error);
}

int command_pick(struct request *request, struct error *error)
{
    if (request->pick.count == 0)
        return fail(error, "no number of GPUs was given; add --gpus N");
    if (request->pick.by_number && WRITERS[request->format] != pick_write_env)
        return fail(error, "--numbers applies only to --format env; leave it out");
    if (request_load(request, LOAD_ANSWER, error))
        return -1;
    struct export_job job = {.input = &request->input, .by_number = request->pick.by_number};
    return export_run(&job, write_pick, request, error) ? -1 : EXIT_DONE;
}
