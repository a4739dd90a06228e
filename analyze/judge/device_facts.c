/* What the drivers say of each device against what they say of its siblings; and what is absent. */
#include "analyze/judge/rules.h"

#include "data/lib/facts.h"

#include <math.h>
#include <string.h>

enum {
    MAX_REPLAYS = 80, /* in one run: the limit of DCGM's own PCIe test */
};

static struct device_link link_of(const struct judge *judge, size_t device)
{
    return device_link_of(&judge->machine->devices[device]);
}

static bool is_degraded(const struct judge *judge, size_t device)
{
    const struct device_link link = link_of(judge, device);
    return pcie_state_is_below(link.now, link.max) && !device_outruns_link(judge->topology, device);
}

enum role {
    ROLE_UNKNOWN, /* no GPU has one of the usual NICs under its switch */
    ROLE_SPARE,
    ROLE_NEEDED,
};

/* Storage and management NICs differ by design, but no GPU depends on one: under its switch there
 * are as many of the usual NICs as under the others. */
static enum role role_of(const struct judge *judge, size_t nic, const struct device_set *usual)
{
    size_t own = SIZE_MAX, most = 0;
    FOR_EACH_DEVICE (gpu, &judge->topology->gpus) {
        size_t surely = 0, possibly = 0;
        FOR_EACH_DEVICE (other, usual) {
            const bool is_beside = under_one_switch(judge, gpu, other);
            surely += is_beside;
            possibly +=
                is_beside || topology_pair(judge->topology, gpu, other)->sharing != SHARING_APART;
        }
        most = surely > most ? surely : most;
        if (under_one_switch(judge, gpu, nic) && possibly < own)
            own = possibly;
    }
    return most == 0 ? ROLE_UNKNOWN : own < most ? ROLE_NEEDED : ROLE_SPARE;
}

bool link_is_as_designed(const struct judge *judge, size_t device)
{
    const struct pcie_state now = link_of(judge, device).now;
    if (!is_degraded(judge, device))
        return !device_outruns_link(judge->topology, device);
    struct device_set usual = {0};
    FOR_EACH_DEVICE (i, &judge->topology->nics)
        if (are_siblings(judge, device, i) && pcie_state_is_below(now, link_of(judge, i).now))
            device_set_add(&usual, i);
    return role_of(judge, device, &usual) == ROLE_SPARE;
}

/* Healthy clouds have links below what they can do, so only siblings show a fault. */
static void judge_pcie_links(struct judge *judge, const struct device_set *siblings)
{
    struct finding below = {.code = CODE_PCIE_BELOW_SIBLINGS}, narrow = {.code = CODE_NARROW_SLOT};
    struct pcie_state best = {0};
    bool all_degraded = true;
    FOR_EACH_DEVICE (device, siblings) {
        const struct pcie_state now = link_of(judge, device).now;
        best.generation = now.generation > best.generation ? now.generation : best.generation;
        best.width = now.width > best.width ? now.width : best.width;
        all_degraded &= is_degraded(judge, device) && !device_set_has(&judge->result.slow, device);
    }
    below.pcie = narrow.pcie = best;
    FOR_EACH_DEVICE (device, siblings) {
        /* A slow device has a finding already, which names its link. */
        if (pcie_state_is_below(link_of(judge, device).now, best) &&
            !device_outruns_link(judge->topology, device) &&
            !device_set_has(&judge->result.slow, device))
            device_set_add(link_is_as_designed(judge, device) ? &narrow.devices : &below.devices,
                           device);
    }
    below.topics =
        1U << (is_gpu(judge->machine, device_set_first(siblings)) ? TOPIC_DEVICES : TOPIC_NICS);
    device_set_unite(&judge->result.slow, &below.devices);
    judge_report(judge, below);
    judge_report(judge, narrow);
    if (all_degraded)
        judge_report(judge, (struct finding){.code = CODE_PCIE_ALL_REDUCED, .devices = *siblings});
}

static bool share_fact(const struct judge *judge, enum figure_kind kind, size_t a, size_t b)
{
    const struct figure *first = figure_of_device(&judge->topology->figures, kind, a);
    const struct figure *second = figure_of_device(&judge->topology->figures, kind, b);
    return !first || !second || first->value == second->value;
}

/* NCCL's log names no model at all. */
static bool are_one_model(const struct judge *judge, size_t a, size_t b)
{
    const char *first = judge->machine->devices[a].pci_device,
               *second = judge->machine->devices[b].pci_device;
    return first && second ? strcmp(first, second) == 0 : judge->input->claim && !first && !second;
}

/* A port against those of its model that are like it in the `other` fact, if most of them agree. */
static void judge_ports(struct judge *judge, enum figure_kind kind, enum figure_kind other)
{
    const struct figures ports = figures_of(&judge->topology->figures, kind);
    FOR_EACH_FIGURE (port, ports) {
        const struct figure *like[MAX_DEVICES];
        size_t count = 0;
        FOR_EACH_FIGURE (sibling, ports)
            if (sibling == port || (are_one_model(judge, port->a, sibling->a) &&
                                    share_fact(judge, other, port->a, sibling->a)))
                like[count++] = sibling;
        const struct figure *median = count > 0 ? like[count / 2] : port;
        struct device_set usual = {0};
        for (size_t i = 0; i < count; i++)
            if (like[i]->value == median->value)
                device_set_add(&usual, like[i]->a);
        if (2 * device_set_count(&usual) <= count ||
            figure_against(port, (struct reference){median->value, 0, 0, 0}) != STANDING_BELOW)
            continue;
        /* Without switches to tell, a slower port may well be for storage. */
        const enum role role = role_of(judge, port->a, &usual);
        const bool is_fault =
            role == ROLE_NEEDED || (role == ROLE_UNKNOWN && kind == STATED_LINK_LAYER);
        judge_report(judge, (struct finding){!is_fault                   ? CODE_SPARE_NIC
                                             : kind == STATED_LINK_LAYER ? CODE_OTHER_LINK_LAYER
                                                                         : CODE_SLOW_PORT,
                                             device_set_of(port->a), .figure = kind,
                                             .value = port->value, .reference = median->value,
                                             .quote = port->text, .reference_quote = median->text});
    }
}

/* One link of 18 costs less than the noise can hide. On a mesh, GPUs may differ by design. */
static void judge_switch_links(struct judge *judge, const struct device_set *siblings)
{
    struct finding finding = {.code = CODE_NVLINKS_DOWN, .figure = STATED_NVLINKS};
    const struct device_set known = judgement_failing(&judge->result, 1U << TOPIC_GPU_LINKS);
    FOR_EACH_DEVICE (gpu, siblings)
        finding.reference =
            fmax(finding.reference,
                 device_fact_number(&judge->machine->devices[gpu], FACT_NVLINKS_TO_SWITCH));
    FOR_EACH_DEVICE (gpu, siblings) {
        const int up = device_fact_number(&judge->machine->devices[gpu], FACT_NVLINKS_UP);
        if (up != UNKNOWN && up < finding.reference && !device_set_has(&known, gpu)) {
            device_set_add(&finding.devices, gpu);
            finding.value = up;
        }
    }
    judge_report(judge, finding);
}

/* What befell each device during the run. */
static void judge_events(struct judge *judge)
{
    struct finding replays = {.code = CODE_PCIE_REPLAYS, .count = MAX_REPLAYS};
    for (size_t i = 0; i < judge->machine->device_count; i++) {
        const struct device *device = &judge->machine->devices[i];
        const struct device_link link = device_link_of(device);
        if (pcie_state_is_below(link.final, link.now)) {
            const enum topic topic = device->kind == DEVICE_GPU ? TOPIC_DEVICES : TOPIC_NICS;
            device_set_add(&judge->result.slow, i);
            judge_report(judge,
                         (struct finding){CODE_PCIE_FELL, device_set_of(i), .topics = 1U << topic});
        }
        if (device_fact_number(device, FACT_PCIE_REPLAYS) > MAX_REPLAYS)
            device_set_add(&replays.devices, i);
    }
    judge_report(judge, replays);
    judge_report(judge, (struct finding){CODE_BUSY, .devices = judge->busy});
}

/* One finding for an item and all that are like it, unless an earlier one has made it. */
static void report_unmeasured(struct judge *judge, size_t first)
{
    static const enum finding_code CODES[] = {[VERDICT_HEALTHY] = CODE_LEFT_OUT,
                                              [VERDICT_UNKNOWN] = CODE_NOT_MEASURED,
                                              [VERDICT_FAULTY] = CODE_FAILED};
    const struct unmeasured *items = judge->machine->unmeasured;
    struct finding finding = {.code = CODES[unmeasured_verdict(judge->topology, &items[first])],
                              .a = first};
    for (size_t i = 0; i < judge->machine->unmeasured_count; i++) {
        if (!unmeasured_are_alike(judge->topology, &items[first], &items[i]))
            continue;
        if (i < first)
            return;
        if (items[i].device != NO_INDEX)
            device_set_add(&finding.devices, items[i].device);
    }
    judge_add(judge, finding);
}

static void judge_presence(struct judge *judge)
{
    const struct machine *machine = judge->machine;
    const struct run *run = judge->input->run;
    struct finding silent = {.code = CODE_NO_TRIALS, .devices = judge->topology->all};
    for (size_t i = 0; i < machine->unmeasured_count; i++) {
        if (machine->unmeasured[i].cause != UNMEASURED_SWITCH_MANAGER)
            report_unmeasured(judge, i);
        if (machine->unmeasured[i].device != NO_INDEX)
            device_set_remove(&silent.devices, machine->unmeasured[i].device);
    }
    for (size_t i = 0; i < run->flow_count; i++) {
        device_set_remove(&silent.devices, run->flows[i].device);
        if (run->flows[i].peer != NO_INDEX)
            device_set_remove(&silent.devices, run->flows[i].peer);
    }
    judge_report(judge, silent);
    /* Another tool does not say which devices it could not use. */
    if (machine->source != SOURCE_IMPORTED && machine->device_count > 0)
        judge->result.good |= 1U << TOPIC_DEVICES;
}

void judge_device_facts(struct judge *judge)
{
    for (struct device_set rest = judge->topology->all; !device_set_is_empty(&rest);) {
        const struct device_set siblings = take_siblings(judge->machine, &rest);
        judge_pcie_links(judge, &siblings);
        judge_switch_links(judge, &siblings);
    }
    judge_ports(judge, STATED_PORT_RATE, STATED_LINK_LAYER);
    judge_ports(judge, STATED_LINK_LAYER, STATED_PORT_RATE);
    judge_events(judge);
    judge_presence(judge);
}

/* As in a run, GPUDirect is due under a GPU's switch where another port has it or NVLink or xGMI
 * joins the GPUs. A GeForce may have a bridge and yet no GPUDirect, which only the XML says. */
void judge_claimed_ports(struct judge *judge)
{
    const struct topology *topology = judge->topology;
    struct finding off = {.code = CODE_GPUDIRECT_OFF};
    bool is_due = topology->fabric == FABRIC_SWITCH;
    FOR_EACH_DEVICE (gpu, &topology->gpus) {
        const int able = device_fact_number(&judge->machine->devices[gpu], FACT_GPUDIRECT_ENABLED);
        is_due |= able > 0 && topology->fabric == FABRIC_MESH;
        FOR_EACH_DEVICE (nic, &topology->nics) {
            const int enabled =
                device_fact_number(&judge->machine->devices[nic], FACT_GPUDIRECT_ENABLED);
            if (able == 0 || !under_one_switch(judge, gpu, nic))
                continue;
            is_due |= enabled > 0;
            if (enabled == 0)
                device_set_add(&off.devices, nic);
        }
    }
    if (is_due)
        judge_report(judge, off);
    judge_ports(judge, STATED_PORT_RATE, STATED_LINK_LAYER);
}
