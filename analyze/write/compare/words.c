#include "analyze/write/compare/words.h"

#include "analyze/judge/reference.h"
#include "analyze/write/words/prose.h"
#include "data/lib/units.h"

#include <math.h>
#include <string.h>

const char *const OUTCOME_NAMES[] = {[OUTCOME_PASS] = "pass",
                                     [OUTCOME_UNKNOWN] = "unknown",
                                     [OUTCOME_ERROR] = "error",
                                     [OUTCOME_FAIL] = "fail"};

const char *figure_heading(enum figure_kind kind, struct pool *pool)
{
    return pool_printf(pool, "%s%s", FIGURE_KINDS[kind].title,
                       FIGURE_KINDS[kind].unit == UNIT_GB_PER_S ? ", GB/s" : "");
}

const char *figure_text(enum figure_kind kind, double value, struct pool *pool)
{
    const struct figure_traits *traits = &FIGURE_KINDS[kind];
    if (isnan(value))
        return "-";
    switch (traits->unit) {
    case UNIT_STATED:
        return pool_printf(pool, "%s%g%s", traits->prefix ? traits->prefix : "", value,
                           traits->suffix ? traits->suffix : "");
    case UNIT_TIMES:
        return pool_printf(pool, "%.1fx", value);
    case UNIT_PERCENT:
        return pool_printf(pool, "%.0f%%", fmax(0, value));
    default:
        return rate_text(value, pool);
    }
}

const char *figure_subject(const struct summary *run, const struct finding *finding,
                           struct pool *pool)
{
    const enum subject subject = FIGURE_KINDS[finding->figure].subject;
    if (subject == OF_MACHINE || finding_is_of_all(finding))
        return NULL;
    struct name_list names = {"", 0};
    FOR_EACH_DEVICE (device, &finding->devices)
        if (subject != OF_PAIR)
            name_list_add(&names, run->names[device], pool);
    const char *text = subject == OF_NODE     ? pool_printf(pool, "NUMA node %zu", finding->a)
                       : subject == OF_PAIR   ? pool_printf(pool, "%s-%s", run->names[finding->a],
                                                            run->names[finding->b])
                       : subject == OF_UPLINK ? pool_printf(pool, "the uplink of %s", names.text)
                                              : names.text;
    return and_more(text, size_clamp(names.count, 1, MOST_NAMES), finding->count, pool);
}

/* "Host to GPU, GPU3" */
static const char *word_title(const struct summary *run, const struct finding *finding,
                              struct pool *pool)
{
    const char *subject = figure_subject(run, finding, pool);
    if (finding_is_of_all(finding))
        subject =
            is_stated(finding->figure) ? pool_printf(pool, "all %zu", finding->count) : "median";
    if (subject && is_stated(finding->figure))
        return pool_join(pool, subject, ", ", FIGURE_KINDS[finding->figure].title);
    return pool_join(pool, FIGURE_KINDS[finding->figure].title, ", ", subject ? subject : "");
}

/* A finding's value or its reference, without a rate's unit. */
static const char *word_value(const struct finding *finding, bool of_reference, struct pool *pool)
{
    const char *words = of_reference ? finding->reference_quote : finding->quote;
    return words ? words
                 : figure_text(finding->figure, of_reference ? finding->reference : finding->value,
                               pool);
}

/* How a reference is named: "where its peers have 8", "against 8 on its peers". */
static const struct {
    const char *has, *place;
} REFERENCES[] = {[AGAINST_GOLDEN] = {"the baseline has", "on the baseline"},
                  [AGAINST_PEERS] = {"its peers have", "on its peers"},
                  [AGAINST_EARLIER] = {"its earlier run has", "in its earlier run"}};

/* The worst of those that the finding is of. */
static const char *word_worst(const struct summary *run, const struct finding *finding,
                              struct pool *pool)
{
    const enum subject subject = FIGURE_KINDS[finding->figure].subject;
    if (subject == OF_MACHINE)
        return "it";
    if (finding_is_of_all(finding) && !is_stated(finding->figure))
        return pool_printf(pool, "the median %s",
                           subject == OF_DEVICE ? DEVICE_TRAITS[run->devices[finding->a].kind].title
                           : subject == OF_PAIR ? "pair"
                           : subject == OF_NODE ? "NUMA node"
                                                : "uplink");
    return figure_subject(run,
                          &(struct finding){.figure = finding->figure,
                                            .devices = device_set_of(finding->a),
                                            .a = finding->a,
                                            .b = finding->b},
                          pool);
}

static const char *word_others(const struct summary *run, const struct finding *finding,
                               struct pool *pool)
{
    struct finding others = *finding;
    if (finding->count < 2)
        return "";
    if (finding_is_of_all(finding))
        return pool_printf(pool, "all %zu are affected", finding->count);
    others.count--;
    if (FIGURE_KINDS[finding->figure].subject != OF_DEVICE)
        return pool_printf(pool, "it is the worst of %zu", finding->count);
    device_set_remove(&others.devices, finding->a);
    return pool_printf(pool, "%s %s affected too", figure_subject(run, &others, pool),
                       others.count > 1 ? "are" : "is");
}

/* The bus ids at which only the reference has a device. Where these are more than it lacks, the two
 * are numbered differently, and nothing is known. */
static const char *word_empty_slots(const struct summary *run, enum device_kind kind,
                                    struct pool *pool)
{
    const struct summary *usual = run->held_against;
    const char *slots = "";
    size_t count = 0;
    for (size_t i = 0; i < usual->device_count; i++) {
        const char *slot = usual->devices[i].bus_id;
        bool is_empty = usual->devices[i].kind == kind && *slot;
        for (size_t j = 0; is_empty && j < run->device_count; j++)
            is_empty = strcmp(slot, run->devices[j].bus_id) != 0;
        if (is_empty)
            slots = pool_join(pool, slots, ", ", slot);
        count += is_empty;
    }
    return count > 0 && count + run->counts[kind] == usual->counts[kind] && run->counts[kind] > 0
               ? pool_printf(pool, "none was measured at %s", slots)
               : "";
}

static const char *word_cause(const struct summary *run, const struct finding *finding,
                              struct pool *pool)
{
    if (finding->code == CODE_WORSE_UNSURE)
        return "one dip could explain that, so measure again without --rounds";
    if (finding->figure != STATED_GPUS && finding->figure != STATED_NICS)
        return finding->fell ? "it fell during the run" : "";
    const enum device_kind kind = finding->figure == STATED_GPUS ? DEVICE_GPU : DEVICE_NIC;
    return pool_join(pool, word_empty_slots(run, kind, pool), "; ",
                     run->left_out[kind] ? run->left_out[kind] : "");
}

static const char *word_worse(const struct summary *run, const struct finding *finding,
                              struct pool *pool)
{
    const struct figure_traits *traits = &FIGURE_KINDS[finding->figure];
    const bool is_rate = traits->unit == UNIT_GB_PER_S;
    const char *reference = word_value(finding, true, pool), *text = "";
    const char *says =
        traits->says ? traits->says : pool_printf(pool, "$ has # (%s)", traits->title);
    for (const char *rest = says; *rest; rest += *rest != '\0') {
        const char *words = rest;
        rest += strcspn(rest, "$#@");
        text = pool_printf(
            pool, "%s%.*s%s", text, (int)(rest - words), words,
            *rest == '$' ? word_worst(run, finding, pool)
            : *rest == '#'
                ? pool_join(pool, word_value(finding, false, pool), " ", is_rate ? "GB/s" : "")
            : *rest == '@' ? pool_join(pool, reference, " ", REFERENCES[finding->against].place)
                           : "");
    }
    if (is_rate)
        text = pool_printf(pool, "%s, %.0f%% less than the %s that %s", text,
                           100 * figure_loss(finding->figure, finding->value, finding->reference),
                           reference, REFERENCES[finding->against].has);
    else if (!strchr(says, '@'))
        text =
            pool_printf(pool, "%s, where %s %s", text, REFERENCES[finding->against].has, reference);
    text = pool_join(pool, text, "; ", word_cause(run, finding, pool));
    return pool_join(pool, text, "; ", word_others(run, finding, pool));
}

static const char *origin_of(const struct summary *run, struct pool *pool)
{
    return *run->tool ? pool_printf(pool, "from %s", run->tool) : source_name(run->source);
}

static const char *word_finding(const struct fleet *fleet, const struct summary *run,
                                const struct finding *finding, struct pool *pool)
{
    switch (finding->code) {
    case CODE_NOT_TIMED:
        return pool_printf(
            pool, "\"%s\" was not measured%s, though the baseline has it",
            FIGURE_KINDS[finding->figure].title,
            FIGURE_KINDS[finding->figure].subject == OF_DEVICE
                ? pool_printf(pool, " for %s", pool_counted(pool, finding->count, "device"))
                : "");
    case CODE_OTHER_SKU:
        return finding->quote ? pool_printf(pool, "it is another SKU: %s, where the baseline is %s",
                                            finding->quote, finding->reference_quote)
                              : "it is another SKU than the baseline, with another model of CPU";
    case CODE_OTHER_SHAPE:
        return pool_join(
            pool, summary_contrast(run, run->held_against, finding->against, pool), "; ",
            finding->count > 0 ? "neither wiring has a majority, so either may be the odd one"
                               : "");
    case CODE_UNSEEN_SWITCHES:
        return "only GPUDirect shows some of these switches, and the two runs tried different "
               "pairs; record both with --gpudirect, or both without";
    case CODE_ONLY_CLAIM:
        return "it is a claim and holds no measurements; record a run with topo-measure";
    case CODE_OTHER_SOURCE:
        return pool_printf(pool, "it is %s and the baseline is %s; record both in the same way",
                           origin_of(run, pool), origin_of(fleet->golden, pool));
    default:
        return word_worse(run, finding, pool);
    }
}

static const char *word_change(const struct change *change, struct pool *pool)
{
    const struct finding *finding = &change->finding;
    if (finding->code == CODE_MOVED)
        return pool_printf(pool, "%s moved from NUMA node %g to %g", change->of->names[finding->a],
                           finding->reference, finding->value);
    if (finding->code != CODE_WORSE)
        return pool_printf(pool, "%s is %s", change->of->names[finding->a],
                           finding->code == CODE_NEW ? "new" : "gone");
    return pool_printf(
        pool, "%s: %s -> %s%s", word_title(change->of, finding, pool),
        word_value(finding, true, pool), word_value(finding, false, pool),
        FIGURE_KINDS[finding->figure].unit == UNIT_GB_PER_S
            ? pool_printf(pool, " GB/s (%+.0f%%)", 100 * (finding->value / finding->reference - 1))
            : "");
}

void fleet_word_findings(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->runs.count; i++) {
        const struct summary *run = fleet->runs.items[i];
        for (size_t j = 0; j < run->judgement.finding_count; j++)
            if (!run->judgement.findings[j].text)
                run->judgement.findings[j].text =
                    word_finding(fleet, run, &run->judgement.findings[j], &fleet->pool);
    }
    for (size_t i = 0; i < fleet->difference_count; i++)
        for (size_t j = 0; j < fleet->differences[i].change_count; j++)
            fleet->differences[i].changes[j].finding.text =
                word_change(&fleet->differences[i].changes[j], &fleet->pool);
}

const char *outcome_reason(const struct summary *run, struct pool *pool)
{
    const char *text = "";
    if (run->outcome == OUTCOME_ERROR)
        return summary_incomplete(run)->text;
    for (const struct finding *finding = run->judgement.findings;
         finding < run->judgement.findings + run->judgement.finding_count; finding++)
        if (finding->is.verdict == VERDICT_FAULTY ||
            (run->outcome == OUTCOME_UNKNOWN && finding->is.verdict == VERDICT_UNKNOWN && !*text))
            text = pool_join(pool, text, ". Also, ", finding->text);
    return text;
}

const char *summary_short_name(const struct summary *summary)
{
    const char *slash = strrchr(summary->name, '/');
    return slash && !summary->labelled ? slash + 1 : summary->name;
}

const char *summary_full_name(const struct summary *summary, struct pool *pool)
{
    return summary->labelled ? pool_printf(pool, "%s (%s)", summary->name, summary->path)
                             : summary->path;
}

const char *summary_row_name(const struct summary *summary, struct pool *pool)
{
    if (!summary->host || !*summary->host)
        return summary_full_name(summary, pool);
    return pool_printf(
        pool, "%s (%s)", summary->host,
        pool_join(pool, summary->labelled ? summary->name : "", ", ", summary->path));
}

const char *summary_contrast(const struct summary *run, const struct summary *usual,
                             enum against against, struct pool *pool)
{
    static const char *const PARTS[PART_COUNT] = {"devices", "NUMA nodes", "shared uplinks",
                                                  "GPU links", "GPU links"};
    const char *text = "";
    for (size_t i = 0; i < PART_COUNT; i++) {
        /* Other devices make all else differ too, and other links their widths. */
        const bool follows =
            *text && (i == PART_WIDTHS || run->device_count != usual->device_count);
        if (!follows && strcmp(run->parts[i], usual->parts[i]) != 0 &&
            strcmp(run->parts[i], UNDETERMINED_PART) != 0 &&
            strcmp(usual->parts[i], UNDETERMINED_PART) != 0)
            text = pool_join(pool, text, "; ",
                             pool_printf(pool, "its %s are %s, where %s %s", PARTS[i],
                                         run->parts[i], REFERENCES[against].has, usual->parts[i]));
    }
    return *text ? text
                 : pool_printf(pool,
                               "its sockets, uplinks or links join other devices than %s; "
                               "to see which, run topo-analyze report on it and on %s",
                               REFERENCES[against].place, usual->path);
}
