/* Each NIC's way into each GPU's memory: broken, slow, refused or sound, and who is to blame. */
#include "analyze/judge/rules.h"

#include "analyze/model/gpu_models.h"
#include "data/lib/facts.h"

#include <math.h>

/* Under one switch a NIC keeps 98% of its rate, and through the root complex at most 63%. */
static const double TOLERANCE = 0.3;

/* Per GPU, the NICs that are so with it. */
struct paths {
    struct judge *judge;
    struct device_set near[MAX_DEVICES], sound[MAX_DEVICES];
};

/* No vendor promises peer DMA between sockets and NCCL avoids it, so a failure there is no fault.
 */
static enum finding_code failure_code(const struct paths *paths, size_t gpu, size_t nic)
{
    const struct topology *topology = paths->judge->topology;
    const struct device_answer *a = &topology->devices[nic], *b = &topology->devices[gpu];
    bool several_sockets = false;
    for (size_t node = 1; node < topology->machine->node_count; node++)
        several_sockets |=
            topology->machine->nodes[node].socket != topology->machine->nodes[0].socket;
    if (sockets_differ(a, b) || gpu_model_is_consumer(topology->machine->devices[gpu].model))
        return sockets_differ(a, b) ? CODE_GPUDIRECT_FAILS_ACROSS_SOCKETS : CODE_COUNT;
    const bool unplaced = may_be_on_different_hidden_sockets(topology, nic, gpu) ||
                          (several_sockets && (a->socket == UNKNOWN || b->socket == UNKNOWN));
    return unplaced && !device_set_has(&paths->near[gpu], nic) ? CODE_GPUDIRECT_FAILS_UNPLACED
                                                               : CODE_GPUDIRECT_FAILS;
}

static const char *error_of(const struct run *run, size_t gpu, size_t nic)
{
    for (const struct failed_flow *flow = run->failed_flows;
         flow < run->failed_flows + run->failed_flow_count; flow++)
        if (flow->device == nic && flow->peer == gpu)
            return flow->error;
    return "";
}

/* Was the pair to be tried, and did a registration fail where others have GPUDirect or need it? */
static bool is_refused(const struct paths *paths, size_t gpu, size_t nic)
{
    const struct topology *topology = paths->judge->topology;
    const char *scope = machine_fact(topology->machine, FACT_GPUDIRECT_SCOPE);
    const bool was_due =
        !scope || machine_has_fact(topology->machine, FACT_GPUDIRECT_SCOPE, SCOPE_ALL) ||
        (machine_has_fact(topology->machine, FACT_GPUDIRECT_SCOPE, SCOPE_SWITCH) &&
         claim_common_switch(&paths->judge->input->system_view, gpu, nic) != NO_INDEX);
    return machine_fact(topology->machine, FACT_NO_GPUDIRECT) && was_due &&
           !topology->gpudirect.cut_off &&
           machine_has_fact(topology->machine, "status", "complete") &&
           !judgement_find(&paths->judge->result, CODE_FAILED) &&
           (topology->gpudirect.tried > 0 ||
            figures_median(&topology->figures, STATED_DIRECT_PAIRS) > 0);
}

/* What is wrong with the pair; its code is CODE_COUNT for nothing. */
static struct finding judge_pair(struct paths *paths, size_t gpu, size_t nic)
{
    struct judge *judge = paths->judge;
    const struct gpudirect *reads = &topology_pair(judge->topology, gpu, nic)->gpudirect;
    const struct figures rates = figures_of(&judge->topology->figures, FIGURE_GPUDIRECT_PAIR);
    const bool is_near = device_set_has(&paths->near[gpu], nic);
    struct finding finding = {.code = CODE_COUNT, .a = nic, .b = gpu};
    if (reads->failed) {
        finding.code = failure_code(paths, gpu, nic);
        finding.quote = error_of(judge->input->run, gpu, nic);
        return finding;
    }
    if (!gpudirect_is_measured(reads)) {
        finding.quote = machine_fact(judge->machine, FACT_NO_GPUDIRECT);
        finding.code = is_near && is_refused(paths, gpu, nic) ? CODE_GPUDIRECT_REFUSED : CODE_COUNT;
        judge->result.open |= is_near ? 1U << TOPIC_GPUDIRECT : 0;
        return finding;
    }
    FOR_EACH_FIGURE (rate, rates) {
        if (!is_near || rate->a != gpu || rate->b != nic)
            continue;
        const struct figure *loop = figure_of_device(&judge->topology->figures, FIGURE_LOOP, nic);
        const struct figure *down = figure_of_device(&judge->topology->figures, FIGURE_H2D, gpu);
        const struct figure *up = figure_of_device(&judge->topology->figures, FIGURE_D2H, gpu);
        finding.figure = FIGURE_GPUDIRECT_PAIR;
        finding.value = rate->value;
        finding.reference =
            loop && down && up ? fminf(loop->value, fminf(down->value, up->value)) : NAN;
        const enum standing standing = figure_against(
            rate, (struct reference){finding.reference, error_across_stages(judge), TOLERANCE, 0});
        if (judge_weigh(judge, rate, standing == STANDING_IN_NOISE ? STANDING_UNSURE : standing))
            finding.code = CODE_GPUDIRECT_SLOW;
    }
    if (finding.code == CODE_COUNT)
        device_set_add(&paths->sound[gpu], nic);
    if (finding.code == CODE_COUNT && reads->path == GPUDIRECT_ROOT_COMPLEX &&
        share_uplink(judge->topology, gpu, nic))
        finding.code = CODE_GPUDIRECT_DETOUR;
    return finding;
}

/* A GPU that none of its own NICs reaches well, and a NIC that reaches no GPU though others do. */
static struct device_set find_culprits(const struct paths *paths, size_t gpu, size_t nic)
{
    struct device_set culprits = {0};
    bool nic_works = false;
    FOR_EACH_DEVICE (other, &paths->judge->topology->gpus)
        nic_works |= device_set_has(&paths->sound[other], nic);
    if (!nic_works && !device_set_is_empty(&paths->sound[gpu]))
        device_set_add(&culprits, nic);
    const struct device_set *own =
        device_set_is_empty(&paths->near[gpu]) ? &paths->judge->topology->nics : &paths->near[gpu];
    if (device_set_count_common(own, &paths->sound[gpu]) == 0)
        device_set_add(&culprits, gpu);
    return culprits;
}

/* One finding for all the pairs of a code. It blames nobody unless one of them has a culprit. */
static void report_pairs(const struct paths *paths, const struct finding *pairs, size_t count,
                         enum finding_code code)
{
    struct finding finding = {.code = CODE_COUNT};
    struct device_set ends = {0};
    for (const struct finding *pair = pairs; pair < pairs + count; pair++) {
        if (pair->code != code)
            continue;
        const struct device_set culprits = find_culprits(paths, pair->b, pair->a);
        finding = finding.code == code ? finding : *pair;
        finding.count++;
        device_set_add(&ends, pair->a);
        device_set_add(&ends, pair->b);
        device_set_unite(&finding.devices, &culprits);
    }
    finding.is.between =
        FINDING_TRAITS[code].verdict != VERDICT_FAULTY || device_set_is_empty(&finding.devices);
    if (finding.is.between)
        finding.devices = ends;
    judge_report(paths->judge, finding);
}

void judge_gpudirect(struct judge *judge)
{
    struct paths paths = {.judge = judge};
    struct finding *pairs = NULL;
    size_t count = 0;
    FOR_EACH_DEVICE (gpu, &judge->topology->gpus) {
        FOR_EACH_DEVICE (nic, &judge->topology->nics) {
            if (under_one_switch(judge, gpu, nic) &&
                !gpu_model_is_consumer(judge->machine->devices[gpu].model))
                device_set_add(&paths.near[gpu], nic);
            const struct finding finding = judge_pair(&paths, gpu, nic);
            if (finding.code != CODE_COUNT)
                POOL_APPEND(judge->pool, pairs, count, finding);
        }
    }
    for (enum finding_code code = CODE_GPUDIRECT_FAILS; count > 0 && code <= CODE_GPUDIRECT_DETOUR;
         code++)
        report_pairs(&paths, pairs, count, code);
    const char *refusal = machine_fact(judge->machine, FACT_NO_GPUDIRECT);
    if (refusal && !judgement_find(&judge->result, CODE_GPUDIRECT_REFUSED))
        judge_add(judge, (struct finding){.code = CODE_GPUDIRECT_UNAVAILABLE, .quote = refusal});
    if (judge->topology->gpudirect.cut_off)
        judge_add(judge, (struct finding){.code = CODE_GPUDIRECT_CUT_OFF});
    pool_release(judge->pool, pairs);
}
