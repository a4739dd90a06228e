/* The verdict's one line, and each check's. */
#include "analyze/write/words/findings.h"

/* The others go by their names. */
static const char *const HEADLINES[FINDING_NOTE + 1] = {
    [FINDING_SLOW_DEVICE] = "slow device",
    [FINDING_SLOW_LINK] = "slow or missing link",
    [FINDING_SLOW_NODE] = "slow NUMA node",
    [FINDING_UNMEASURED] = "failed device",
    [FINDING_INCOMPLETE] = "the input is incomplete",
    [FINDING_UNEXPLAINED] = "some slow trials have no known cause",
    [FINDING_DRIFT] = "the host's speed changed during the run",
    [FINDING_BUSY] = "another job was running",
    [FINDING_IOMMU] = "peer copies over PCIe may hang without iommu=pt",
    [FINDING_GPUDIRECT] = "GPUDirect fails",
    [FINDING_LINK_LAYER] = "a port is on another network",
    [FINDING_IMPOSSIBLE] = "a rate is impossible",
    [FINDING_NOTE] = "a link or GPU may be missing",
};

/* "slow device (GPU1, GPU3)", for the findings of one kind and verdict; "" if there is none. */
static const char *summarize(const struct input *input, enum finding_kind kind,
                             enum machine_verdict verdict, struct pool *pool)
{
    const struct topology *topology = &input->topology;
    const struct machine *machine = topology->machine;
    struct device_set devices = {0};
    bool found = false;
    for (size_t i = 0; i < input->judgement.finding_count; i++) {
        if (input->judgement.findings[i].is.kind == kind &&
            input->judgement.findings[i].is.verdict == verdict) {
            device_set_unite(&devices, &input->judgement.findings[i].devices);
            found = true;
        }
    }
    if (!found)
        return "";
    struct name_list names = {"", 0};
    FOR_EACH_DEVICE (device, &devices)
        name_list_add(&names, machine->devices[device].name, pool);
    const bool left_out = kind == FINDING_UNMEASURED && verdict == VERDICT_UNKNOWN;
    for (size_t i = 0; left_out && i < machine->unmeasured_count; i++)
        if (unmeasured_verdict(topology, &machine->unmeasured[i]) == verdict)
            name_list_add(&names, machine->unmeasured[i].name, pool);
    const char *headline = left_out          ? "not measured"
                           : HEADLINES[kind] ? HEADLINES[kind]
                                             : finding_kind_name(kind);
    const char *list = and_more(names.text, MOST_NAMES, names.count, pool);
    return names.count > 0 ? pool_printf(pool, "%s (%s)", headline, list) : headline;
}

const struct finding *next_worst(const struct judgement *judgement, const struct finding *last)
{
    size_t from = last ? (size_t)(last - judgement->findings) + 1 : 0;
    for (int verdict = last ? (int)last->is.verdict : VERDICT_FAULTY; verdict >= VERDICT_HEALTHY;
         verdict--, from = 0)
        for (size_t i = from; i < judgement->finding_count; i++)
            if ((int)judgement->findings[i].is.verdict == verdict)
                return &judgement->findings[i];
    return NULL;
}

unsigned topics_with(const struct judgement *judgement, enum check_result result)
{
    unsigned topics = 0;
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        topics |= (unsigned)(judgement_check(judgement, topic) == result) << topic;
    return topics;
}

const char *topic_names(unsigned topics, struct pool *pool)
{
    const char *names = "";
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        if (topics >> topic & 1)
            names = pool_join(pool, names, ", ", TOPIC_NAMES[topic]);
    return names;
}

const char *unchecked_text(const struct judgement *judgement, struct pool *pool)
{
    const unsigned of_one_run = (1U << TOPIC_SHAPE) - 1;
    const char *names = topic_names(topics_with(judgement, CHECK_UNCHECKED) & of_one_run, pool);
    return *names ? pool_printf(pool, "not checked: %s", names) : "";
}

const char *verdict_line(enum machine_verdict verdict, const char *reason, struct pool *pool)
{
    return pool_printf(
        pool, "Verdict: %s",
        pool_join(pool, verdict_name(verdict), verdict == VERDICT_HEALTHY ? "; " : ": ", reason));
}

/* Devices that are all far below their link's rate fail no check, but must not pass unmentioned. */
static const char *word_far_below(const struct input *input, struct pool *pool)
{
    const struct finding *low = judgement_find(&input->judgement, CODE_FAR_BELOW_PCIE);
    if (!low)
        return "";
    const struct device *first = &input->topology.machine->devices[device_set_first(&low->devices)];
    const size_t count = device_set_count(&low->devices);
    return pool_printf(pool, "%s far below the link's rate",
                       count == 1 ? pool_printf(pool, "%s is", first->name)
                                  : pool_printf(pool, "all %zu %ss are equally", count,
                                                DEVICE_TRAITS[first->kind].title));
}

const char *verdict_reason(const struct input *input, struct pool *pool)
{
    const enum machine_verdict verdict = judgement_verdict(&input->judgement);
    const char *reason = "";
    for (enum finding_kind kind = 0; verdict != VERDICT_HEALTHY && kind <= FINDING_NOTE; kind++)
        reason = pool_join(pool, reason, "; ", summarize(input, kind, verdict, pool));
    /* A fault elsewhere must not hide that some devices were never tried. */
    if (verdict == VERDICT_FAULTY)
        reason = pool_join(pool, reason, "; ",
                           summarize(input, FINDING_UNMEASURED, VERDICT_UNKNOWN, pool));
    if (verdict == VERDICT_UNKNOWN && !*reason)
        return input->claim || input->topology.machine->device_count == 0
                   ? "no GPU or NIC was measured"
                   : "no device has another like it, or a known link, to be compared with";
    reason = pool_join(pool, reason, "; ", word_far_below(input, pool));
    return pool_join(pool, reason, "; ", unchecked_text(&input->judgement, pool));
}

const char *check_text(const struct judgement *judgement, enum topic topic, const char *untried,
                       struct pool *pool)
{
    const enum check_result result = judgement_check(judgement, topic);
    const char *text = "";
    if (result == CHECK_PASS)
        return "every figure is as good as expected";
    for (const struct finding *finding = judgement->findings;
         finding < judgement->findings + judgement->finding_count; finding++)
        if (finding->topics >> topic & 1 &&
            finding->is.verdict == (result == CHECK_FAIL ? VERDICT_FAULTY : VERDICT_UNKNOWN))
            text = pool_join(pool, text, ". ", finding->text);
    return *text                                 ? text
           : topic == TOPIC_GPUDIRECT && untried ? untried
           : judgement->good >> topic & 1
               ? "only some of its figures had anything to be compared with"
               : "the input has no figure for it, or nothing to compare one with";
}
