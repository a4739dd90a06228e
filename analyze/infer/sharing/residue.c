/* The model's check on itself: the trials that it leaves unexplained, and the host's drift. */
#include "analyze/infer/sharing/fit.h"

#include <math.h>

/* At 3.7 standard errors, noise slows hardly one flow in a whole run. */
static const double CLEAR_MISFIT = 2.5;
/* Dips and bad luck leave far less than this share of a device's experiments unexplained. */
static const double MUCH_UNEXPLAINED = 0.2;
/* Where the model fails on this share of the devices, its success on the rest may be luck. */
static const double MANY_DEVICES = 1.0 / 3;
/* Dips that agree by chance leave less than this share of all trials unexplained. */
static const double CHANCE_UNEXPLAINED = 0.01;
/* And less than this mean misfit for a trial. A small step shows only here (2 wrong, drifting). */
static const double CHANCE_MISFIT = 0.1;
/* Beyond this share of unexplained experiments, the host does something that the model lacks. All
 * sharing is then withheld if drift may have been misjudged (2 wrong), or if hidden sockets keep
 * the model from telling which traffic is far (1.5 wrong). */
static const double OFTEN_UNEXPLAINED = 0.02;

/* More than noise, and more than one round's dip can account for. */
static bool is_unexplained(const struct fit *fit, const struct fit_flow *flow)
{
    return flow->misfit > CLEAR_MISFIT && fit->misfits[flow - fit->flows] == flow->misfit &&
           rates_are_repeated(fit->rates, flow->experiment->source->trial_count);
}

/* Without a solo a flow has no rate to expect, and one slowed round may be a dip. */
static bool is_unchecked(const struct fit *fit, const struct fit_experiment *experiment)
{
    for (const struct fit_flow *flow = experiment->flows;
         flow < experiment->flows + experiment->flow_count; flow++)
        if (isnan(flow->alone) || (flow->far_below && experiment->source->trial_count == 1 &&
                                   fit->misfits[flow - fit->flows] == flow->misfit))
            return true;
    return false;
}

void fit_find_unexplained(struct fit *fit)
{
    double all[MAX_DEVICES] = {0}, unexplained[MAX_DEVICES] = {0};
    size_t failed = 0;
    fit_gain(fit, &fit->model);
    for (size_t i = 0; i < fit->experiment_count; i++) {
        struct fit_experiment *experiment = &fit->experiments[i];
        experiment->unexplained = false;
        for (size_t j = 0; j < experiment->flow_count && experiment->flow_count > 1; j++) {
            const struct fit_flow *flow = &experiment->flows[j];
            all[flow->device]++;
            unexplained[flow->device] += is_unexplained(fit, flow);
            experiment->unexplained |= is_unexplained(fit, flow);
        }
        failed += experiment->unexplained;
    }
    fit->fails_often = (double)failed > OFTEN_UNEXPLAINED * (double)fit->experiment_count;
    fit->unexplained = (struct device_set){0};
    FOR_EACH_DEVICE (device, &fit->devices)
        if (unexplained[device] > fmax(1, MUCH_UNEXPLAINED * all[device]))
            device_set_add(&fit->unexplained, device);
    const double failures = (double)device_set_count(&fit->unexplained);
    const bool may_be_misled =
        fit->rates->drifts_notably ||
        may_hide_sockets(fit->topology->machine, &fit->topology->cpu_domains);
    if (failures >= MANY_DEVICES * (double)device_set_count(&fit->devices) ||
        (may_be_misled && fit->fails_often))
        fit->unexplained = fit->devices;
    for (size_t i = 0; i < fit->model.count; i++) {
        const struct resource *card = &fit->model.resources[i];
        if (card->kind == RESOURCE_CARD &&
            device_set_count_common(&card->members, &fit->unexplained) > 0)
            device_set_unite(&fit->unexplained, &card->members);
    }
}

static bool drifted(const struct rates *rates, const struct fit_experiment *experiment,
                    size_t trial)
{
    for (size_t i = 0; i < rates->drift_count; i++) {
        const struct drift *drift = &rates->drifts[i];
        if (!drift_holds(drift, trial) || !drift->notable)
            continue;
        for (size_t j = 0; j < experiment->flow_count; j++)
            if (drift_hits(drift, &experiment->source->flows[j]))
                return true;
    }
    return false;
}

static double seconds_at(const struct run *run, size_t trial)
{
    return (double)(run->trials[trial].started_ns - run->trials[0].started_ns) / 1e9;
}

static struct trial_fit fit_of_trial(const struct fit *fit, const struct fit_experiment *experiment,
                                     size_t trial)
{
    const struct rates *rates = fit->rates;
    const double *observed = &rates->observed[rates->run->trials[trial].first_flow];
    double got = 0, due = 0;
    for (size_t i = 0; i < experiment->flow_count; i++) {
        const struct fit_flow *flow = &experiment->flows[i];
        got += exp(observed[i]);
        due += is_unexplained(fit, flow) ? flow->alone : flow->rate;
    }
    return (struct trial_fit){seconds_at(rates->run, trial), fmax(0, 1 - got / due),
                              experiment->unexplained || drifted(rates, experiment, trial)};
}

static int list_trials(struct fit *fit, struct error *error)
{
    const size_t count = fit->rates->run->trial_count;
    struct fit_summary *summary = &fit->topology->fit;
    summary->trials = pool_alloc(&fit->topology->pool, count, sizeof *summary->trials);
    if (!summary->trials)
        return fail_no_memory(error);
    for (size_t trial = 0; trial < count; trial++)
        summary->trials[trial].loss = NAN;
    fit_gain(fit, &fit->model);
    for (size_t i = 0; i < fit->experiment_count; i++) {
        const struct fit_experiment *experiment = &fit->experiments[i];
        for (size_t round = 0; round < experiment->source->trial_count; round++) {
            const size_t trial = experiment->source->trials[round];
            summary->trials[trial] = fit_of_trial(fit, experiment, trial);
            summary->unexplained_count += summary->trials[trial].unexplained;
            summary->unchecked_count +=
                !summary->trials[trial].unexplained && is_unchecked(fit, experiment);
            summary->drifted_count +=
                summary->trials[trial].unexplained && !experiment->unexplained;
        }
    }
    for (size_t trial = 0; trial < count; trial++)
        if (!isnan(summary->trials[trial].loss))
            summary->trials[summary->trial_count++] = summary->trials[trial];
    for (size_t i = 0; i < fit->flow_count; i++)
        summary->misfit += fit->misfits[i] / (double)summary->trial_count;
    return 0;
}

static void report_drift(const struct fit *fit)
{
    const struct rates *rates = fit->rates;
    const struct drift *worst = NULL;
    size_t count = 0;
    for (size_t i = 0; i < rates->drift_count; i++) {
        const struct drift *drift = &rates->drifts[i];
        if (!drift->notable)
            continue;
        count++;
        worst = !worst || drift->evidence > worst->evidence ? drift : worst;
    }
    if (worst)
        topology_add_finding(
            fit->topology,
            (struct finding){
                .code = CODE_DRIFT,
                .count = count,
                .node = worst->node == NO_INDEX ? UNKNOWN
                                                : fit->topology->machine->nodes[worst->node].id,
                .drift = {seconds_at(rates->run, worst->first),
                          seconds_at(rates->run, worst->end - 1), worst->size, worst->in_latency}});
}

int fit_report_residue(struct fit *fit, struct error *error)
{
    if (list_trials(fit, error))
        return -1;
    report_drift(fit);
    topology_add_finding_if_any(
        fit->topology, (struct finding){.code = CODE_UNEXPLAINED, .devices = fit->unexplained});
    return 0;
}

bool model_fails(const struct topology *topology)
{
    const struct fit_summary *fit = &topology->fit;
    return fit->misfit > CHANCE_MISFIT || (double)(fit->unexplained_count - fit->drifted_count) >
                                              CHANCE_UNEXPLAINED * (double)fit->trial_count;
}
