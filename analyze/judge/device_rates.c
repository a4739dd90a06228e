/* Each device's own rates, against its fastest siblings and against what its link can carry. */
#include "analyze/judge/rules.h"

#include "analyze/model/gpu_models.h"
#include "analyze/model/nics.h"
#include "data/lib/facts.h"
#include "data/lib/stats.h"

#include <math.h>

/* Of a link's wire rate. The lowest healthy cloud known, AWS p5, gets 0.22 of its GPUs' links. */
static const double FLOOR_SHARE = 0.15;
/* Healthy GPUs get 0.7 to 0.9; one generation or half the lanes less, 0.45. Loopback and copies
 * through the host load both directions at once, which can halve a rate. */
static const double FAR_BELOW_ONE_WAY = 0.55, FAR_BELOW_TWO_WAY = 0.3;
/* Healthy siblings lie within this ratio, so those that near the fastest are its class. */
static const double ONE_CLASS = 1.14;
/* Other tools time a GPU's own memory first and cold, and a healthy one may then show half. */
static const double COLD_TOLERANCE = 0.6;
/* The far socket costs a device up to 75% of its rate, and adds at least 3% to its latency. */
static const double FAR_SOCKET_RATE = 0.25, FAR_SOCKET_LATENCY = 1.03;

enum {
    FEWEST_TO_SINGLE_OUT = 4, /* of fewer devices, one may well have a socket to itself */
};

/* The figures of one kind. */
struct field {
    struct judge *judge;
    struct figures figures;
    struct finding findings[MAX_DEVICES]; /* per device; CODE_COUNT for none */
    struct device_set low;                /* against their siblings */
};

static double wire_rate(const struct device *device)
{
    const struct device_link link = device_link_of(device);
    return pcie_state_gb_per_s((struct pcie_state){
        link.now.generation ? link.now.generation : link.max.generation, link.now.width});
}

/* Their median, since the maximum grows with noise; less what a narrower slot takes. */
static struct reference fastest_siblings(const struct field *field, const struct figure *own)
{
    const struct machine *machine = field->judge->machine;
    struct reference reference = {NAN, NAN, FIGURE_KINDS[own->kind].sibling_tolerance, 0};
    double rates[MAX_DEVICES], wire = NAN;
    size_t count = 0, others = 0;
    FOR_EACH_FIGURE (other, field->figures) {
        /* One fast round may be from a better time, so it counts only against its like. */
        if (!are_siblings(field->judge, own->a, other->a) || (own->is_sure && !other->is_sure))
            continue;
        others += other != own;
        if (count > 0 && ONE_CLASS * other->value < rates[0])
            continue;
        rates[count++] = other->value;
        reference.error = fmin(reference.error, other->error);
        wire = fmax(wire, wire_rate(&machine->devices[other->a]));
    }
    reference.value = others > 0 ? stats_median(rates, count) : NAN;
    if (own->kind != FIGURE_GPU_MEMORY && link_is_as_designed(field->judge, own->a))
        reference.value *= fmin(1, wire_rate(&machine->devices[own->a]) / wire);
    if (own->kind == FIGURE_GPU_MEMORY && machine->source == SOURCE_IMPORTED)
        reference.tolerance = COLD_TOLERANCE;
    return reference;
}

static double model_wire_rate(const struct device *device)
{
    const int gt_per_s = gpu_model_pcie_speed(device->model);
    return gt_per_s > 0 ? pci_wire_gb_per_s(gt_per_s, PCI_FULL_WIDTH) : NAN;
}

/* What the device's stated links carry; NAN where none is stated. */
static double stated_capacity(const struct device *device)
{
    return device_is_soft_roce(device) ? NAN : fmin(wire_rate(device), port_gb_per_s(device));
}

/* The most that its PCIe link could carry. Loopback never reaches the port, so that is no limit. */
static double ceiling_of(const struct judge *judge, size_t index)
{
    const struct device *device = &judge->machine->devices[index];
    const struct device_link link = device_link_of(device);
    if (device->kind == DEVICE_GPU &&
        gpu_may_bypass_pcie(device->model, machine_fact(judge->machine, "cpu_arch")))
        return NAN;
    /* A hypervisor's flat bus may show any link; NVML reads the real one. */
    const bool is_real = device_fact(device, FACT_PCIE_MAX_WIDTH) ||
                         !judge->input->system_view.details[index].on_root_bus;
    const double stated =
        is_real ? fmax(pcie_state_gb_per_s(link.max), pcie_state_gb_per_s(link.now)) : NAN;
    return isnan(stated) ? fmin(model_wire_rate(device), pci_link_gb_per_s(pci_link_widest()))
                         : stated;
}

/* A link that trained down hits one device or gives half the rate, and adds no latency. */
static bool looks_trained_down(const struct field *field, const struct figure *own, double siblings)
{
    const struct topology *topology = field->judge->topology;
    double latencies[MAX_DEVICES];
    size_t count = 0;
    FOR_EACH_FIGURE (other, field->figures)
        if (!device_set_has(&field->low, other->a) &&
            !isnan(topology->devices[other->a].best.ping_ns) &&
            are_siblings(field->judge, own->a, other->a))
            latencies[count++] = topology->devices[other->a].best.ping_ns;
    const bool is_half = fabs(log(2 * own->value / siblings)) < log(ONE_CLASS) / 2;
    return (is_half || (device_set_count(&field->low) == 1 &&
                        topology->machine->device_count >= FEWEST_TO_SINGLE_OUT)) &&
           !(topology->devices[own->a].best.ping_ns >
             FAR_SOCKET_LATENCY * stats_median(latencies, count));
}

/* Where only one node can be tried, all the healthy devices of another socket look slow. */
static bool may_be_far(const struct field *field, const struct figure *own, double siblings)
{
    const struct topology *topology = field->judge->topology;
    const bool sockets_seen = may_hide_sockets(topology->machine, &topology->cpu_domains);
    if (FIGURE_KINDS[own->kind].method != BY_BEST_NODE || own->fell || topology->sorted_pages ||
        figures_median(&topology->figures, STATED_NODES) != 1 ||
        own->value < FAR_SOCKET_RATE * siblings ||
        (!sockets_seen && field->judge->input->run->cpu_latency_count > 0))
        return false;
    /* A neighbour that only just passed may be as far. */
    FOR_EACH_FIGURE (other, field->figures)
        if (!device_set_has(&field->low, other->a) && other->value > ONE_CLASS * own->value &&
            are_siblings(field->judge, own->a, other->a) &&
            (share_uplink(topology, own->a, other->a) ||
             (sockets_seen && !may_be_on_different_hidden_sockets(topology, own->a, other->a))))
            return false;
    return sockets_seen || !looks_trained_down(field, own, siblings);
}

/* Is its rate that of something which it shares? Not if a neighbour gets more through that. */
static bool is_held(const struct topology *topology, const struct figure *own)
{
    const struct device_answer *answer = &topology->devices[own->a];
    const enum op op = FIGURE_KINDS[own->kind].op;
    if (!answer->held_back || FIGURE_KINDS[own->kind].method != BY_BEST_NODE || own->fell)
        return false;
    for (size_t i = 0; op != OP_LOOP && i < topology->machine->device_count; i++) {
        const struct device_answer *other = &topology->devices[i];
        const bool is_neighbour = answer->narrow_uplink
                                      ? answer->group != NO_INDEX && other->group == answer->group
                                      : topology->machine->node_count > 1 &&
                                            answer->node != NO_INDEX && other->node == answer->node;
        if (is_neighbour && (1 - FIGURE_KINDS[own->kind].sibling_tolerance) *
                                    fmax(other->best.by_op[op], other->best.loop) >
                                own->value)
            return false;
    }
    return true;
}

/* CODE_COUNT where a limit of the host explains it, which has a finding of its own. */
static enum finding_code cause_of(const struct field *field, const struct figure *own,
                                  double siblings)
{
    const struct topology *topology = field->judge->topology;
    const bool held = is_held(topology, own);
    return held && !topology->devices[own->a].narrow_uplink ? CODE_COUNT
           : !own->is_sure                                  ? CODE_SLOW_UNSURE
           : may_be_far(field, own, siblings)               ? CODE_SLOW_OR_FAR
           : held                                           ? CODE_SLOW_UPLINK
                                                            : CODE_SLOW_DEVICE;
}

static struct finding judge_figure(const struct field *field, const struct figure *own)
{
    struct judge *judge = field->judge;
    const struct figure_traits *traits = &FIGURE_KINDS[own->kind];
    const struct device *device = &judge->machine->devices[own->a];
    const struct reference siblings = fastest_siblings(field, own);
    struct finding finding = {CODE_COUNT,          device_set_of(own->a),
                              .figure = own->kind, .topics = 1U << traits->topic,
                              .value = own->value, .reference = siblings.value,
                              .fell = own->fell};
    /* GPUs of no named model may differ by design. */
    if (device_set_has(&field->low, own->a) && (device->model || own->kind != FIGURE_GPU_MEMORY))
        finding.code = cause_of(field, own, siblings.value);
    if (finding.code != CODE_COUNT)
        return finding;

    const bool with_host = traits->method == BY_BEST_NODE;
    const double stated = with_host ? stated_capacity(device) : NAN,
                 ceiling = with_host ? ceiling_of(judge, own->a) : NAN;
    const double link = own->kind == FIGURE_GPU_MEMORY ? NAN
                        : isnan(stated)                ? model_wire_rate(device)
                                                       : stated;
    const double usual =
        (traits->op == OP_H2D || traits->op == OP_D2H ? FAR_BELOW_ONE_WAY : FAR_BELOW_TWO_WAY) *
        link;
    const struct device_set on_slow_node =
        judgement_failing(&judge->result, 1U << TOPIC_NUMA_NODES);
    const bool is_excused =
        device_set_has(&on_slow_node, own->a) ||
        (device->kind == DEVICE_NIC && machine_fact(judge->machine, FACT_NIC_BUFFER_BYTES));
    const enum standing floor =
        figure_against(own, (struct reference){is_excused ? NAN : FLOOR_SHARE * stated, 0, 0, 0});
    const enum standing like = figure_against(own, siblings);
    finding.reference = own->value > ceiling ? ceiling : link;
    if (own->value > ceiling * exp(SURE_ERRORS * own->error))
        finding.code = CODE_ABOVE_LINK;
    else if (floor >= STANDING_UNSURE)
        finding.code = floor == STANDING_BELOW ? CODE_BELOW_OWN_LINK : CODE_SLOW_UNSURE;
    else if (with_host && own->value < usual && like <= STANDING_GOOD)
        finding.code = CODE_FAR_BELOW_PCIE;
    const bool is_good = like == STANDING_GOOD || own->value >= usual ||
                         (like == STANDING_UNKNOWN && floor == STANDING_GOOD) ||
                         is_held(judge->topology, own);
    judge_weigh(judge, own, is_good ? STANDING_GOOD : STANDING_UNSURE);
    return finding;
}

/* A device that is as slow the other way has one finding for both. */
static void report(struct judge *judge, struct finding finding)
{
    for (size_t i = 0; finding.figure == FIGURE_D2H && i < judge->result.finding_count; i++) {
        struct finding *earlier = &judge->result.findings[i];
        if (earlier->code == finding.code &&
            device_set_equal(&earlier->devices, &finding.devices)) {
            earlier->topics |= finding.topics;
            earlier->other_way.value = finding.value;
            earlier->other_way.reference = finding.reference;
            return;
        }
    }
    if (finding.code == CODE_SLOW_DEVICE || finding.code == CODE_BELOW_OWN_LINK)
        device_set_unite(&judge->result.slow, &finding.devices);
    judge_report(judge, finding);
}

/* One finding for siblings that are equally slow for one cause. */
static void report_field(struct field *field)
{
    FOR_EACH_FIGURE (first, field->figures) {
        struct finding finding = field->findings[first->a];
        bool is_all = true;
        FOR_EACH_FIGURE (other, field->figures) {
            if (finding.code == CODE_COUNT || !are_siblings(field->judge, first->a, other->a))
                continue;
            if (field->findings[other->a].code == finding.code &&
                (ONE_CLASS * other->value > first->value || finding.code == CODE_FAR_BELOW_PCIE)) {
                device_set_add(&finding.devices, other->a);
                field->findings[other->a].code = CODE_COUNT;
            } else {
                is_all = false;
            }
        }
        if (finding.code != CODE_COUNT && (is_all || finding.code != CODE_FAR_BELOW_PCIE))
            report(field->judge, finding);
    }
}

void judge_device_rates(struct judge *judge)
{
    for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT; kind++) {
        if (FIGURE_KINDS[kind].subject != OF_DEVICE || FIGURE_KINDS[kind].sibling_tolerance == 0)
            continue;
        struct field field = {.judge = judge,
                              .figures = figures_of(&judge->topology->figures, kind)};
        FOR_EACH_FIGURE (figure, field.figures)
            if (figure_against(figure, fastest_siblings(&field, figure)) >= STANDING_UNSURE)
                device_set_add(&field.low, figure->a);
        FOR_EACH_FIGURE (figure, field.figures) {
            field.findings[figure->a].code = CODE_COUNT;
            /* Another job may be what slows it. */
            if (device_set_has(&judge->busy, figure->a))
                judge_weigh(judge, figure, STANDING_UNSURE);
            else
                field.findings[figure->a] = judge_figure(&field, figure);
        }
        report_field(&field);
    }
}
