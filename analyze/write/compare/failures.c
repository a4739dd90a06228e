/* What compare says first: how the machines came out, and why. */
#include "analyze/write/compare/compare.h"
#include "analyze/write/words/findings.h"

#include <string.h>

enum {
    MOST_FINDINGS_LISTED = 10,
};

/* The checks that no run has made. */
static const char *never_checked(const struct fleet *fleet, struct pool *pool)
{
    struct judgement any = {0};
    for (size_t i = 0; i < fleet->runs.count; i++)
        any.good |= ~topics_with(&fleet->runs.items[i]->judgement, CHECK_UNCHECKED);
    return unchecked_text(&any, pool);
}

static const char *word_results(const struct fleet *fleet, size_t alone, struct pool *pool)
{
    const size_t failed = fleet_count(fleet, OUTCOME_FAIL),
                 errors = fleet_count(fleet, OUTCOME_ERROR),
                 unknown = fleet_count(fleet, OUTCOME_UNKNOWN);
    const char *all = pool_counted(pool, fleet->rows.count, fleet->golden ? "run" : "machine");
    const char *text =
        failed > 0
            ? pool_printf(pool, "%zu of %s fail%s%s.", failed, all, failed == 1 ? "s" : "",
                          errors > 0 ? pool_printf(pool, ", and %zu cannot be judged", errors) : "")
        : errors > 0                 ? pool_printf(pool, "%zu of %s cannot be judged.", errors, all)
        : fleet->golden || alone > 0 ? pool_printf(pool, "No fault was found in %s.", all)
                                     : pool_printf(pool, "There is no outlier among %s.", all);
    return unknown > 0 ? pool_printf(pool, "%s The health of %zu is unknown.", text, unknown)
                       : text;
}

/* A step fails no machine, but it is the news of a history. */
static void write_steps(struct sheet *sheet, const struct fleet *fleet)
{
    const struct summary *after = NULL;
    size_t steps = 0;
    for (size_t i = 0; i < fleet->difference_count; i++) {
        if (fleet->differences[i].same_machine && has_stepped(&fleet->differences[i])) {
            after = fleet->differences[i].after;
            steps++;
        }
    }
    if (after)
        sheet_paragraph(
            sheet, "The rates of %s differ from those of its run before%s.",
            summary_row_name(after, sheet->pool),
            steps > 1 ? pool_printf(sheet->pool, ", which is one of %zu such steps", steps) : "");
}

void write_overview(struct sheet *sheet, const struct fleet *fleet)
{
    struct pool *pool = sheet->pool;
    const size_t errors = fleet_count(fleet, OUTCOME_ERROR),
                 runs = fleet->runs.count + fleet->unreadable.count;
    size_t alone = 0;
    for (size_t i = 0; i < fleet->rows.count; i++)
        alone +=
            !fleet->rows.items[i]->held_against && fleet->rows.items[i]->outcome != OUTCOME_ERROR;
    sheet_paragraph(sheet, "%s",
                    pool_join(pool, word_results(fleet, alone, pool), " ",
                              as_sentence(never_checked(fleet, pool), pool)));
    if (fleet->golden)
        sheet_paragraph(sheet,
                        "The baseline is %s. A rate may be %g%% below it, or as "
                        "much as the noise explains.",
                        summary_row_name(fleet->golden, pool), 100 * fleet->tolerance);
    if (fleet->rows.count < runs)
        sheet_paragraph(sheet, "There are %zu runs of %s, and a machine is judged by its latest.",
                        runs, pool_counted(pool, fleet->rows.count, "machine"));
    write_steps(sheet, fleet);
    if (alone > 0)
        sheet_paragraph(sheet,
                        "%s another of its SKU. To check against a good machine, pass --baseline "
                        "GOLDEN; if the inputs name no SKU but are of one, pass --sku NAME.",
                        alone + errors == fleet->rows.count
                            ? "No machine was compared with"
                            : pool_printf(pool, "%s could not be compared with",
                                          pool_counted(pool, alone, "machine")));
}

const char *failure_heading(const struct summary *run, struct pool *pool)
{
    return pool_join(pool, summary_row_name(run, pool), " fails ",
                     topic_names(topics_with(&run->judgement, CHECK_FAIL), pool));
}

static void write_failure(struct sheet *sheet, const struct summary *run)
{
    const char *subject = failure_heading(run, sheet->pool);
    for (size_t i = 0; i < run->judgement.finding_count; i++) {
        if (run->judgement.findings[i].is.verdict == VERDICT_FAULTY) {
            sheet_entry(sheet, subject, run->judgement.findings[i].text, true);
            subject = NULL;
        }
    }
}

/* Where a whole cluster has one fault, the machines that fail the same checks are one entry. */
static void write_failures_in_brief(struct sheet *sheet, struct summary *const *rows, size_t count)
{
    bool is_listed[1U << TOPIC_COUNT] = {0};
    for (size_t first = 0; first < count; first++) {
        const unsigned topics = topics_with(&rows[first]->judgement, CHECK_FAIL);
        const char *names = "";
        size_t alike = 0;
        for (size_t i = first; !is_listed[topics] && i < count; i++)
            if (topics_with(&rows[i]->judgement, CHECK_FAIL) == topics &&
                alike++ < MOST_FAILURES_IN_FULL)
                names = pool_join(sheet->pool, names, ", ",
                                  rows[i]->host ? rows[i]->host : rows[i]->path);
        is_listed[topics] = true;
        if (alike > 0)
            sheet_entry(
                sheet,
                pool_printf(sheet->pool, "%zu more fail%s %s", alike, alike == 1 ? "s" : "",
                            topic_names(topics, sheet->pool)),
                pool_join(sheet->pool, names, ", ", alike > MOST_FAILURES_IN_FULL ? "..." : ""),
                true);
    }
    sheet_paragraph(sheet, "--format csv and -o DIR give every machine with its reasons.");
}

void write_failures(struct sheet *sheet, const struct fleet *fleet)
{
    struct summary *const *rows = fleet->rows.items;
    const size_t count = fleet_count(fleet, OUTCOME_FAIL);
    if (count > 0)
        sheet_heading(sheet, "Failures, worst first");
    for (size_t i = 0; i < count && i < MOST_FAILURES_IN_FULL; i++)
        write_failure(sheet, rows[i]);
    if (count > MOST_FAILURES_IN_FULL)
        write_failures_in_brief(sheet, rows + MOST_FAILURES_IN_FULL, count - MOST_FAILURES_IN_FULL);
}

/* Something that several runs have. */
struct shared_text {
    const struct summary *first;
    size_t count;
    const char *text; /* as on the first */
};

static const char *name_runs(const struct shared_text *shared, struct pool *pool)
{
    return and_more(summary_full_name(shared->first, pool), 1, shared->count, pool);
}

/* The machines that pass without one check, and why. */
static struct shared_text find_gap(const struct run_list *rows, enum topic topic, struct pool *pool)
{
    struct shared_text gap = {0};
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i]->outcome == OUTCOME_PASS &&
            judgement_check(&rows->items[i]->judgement, topic) == CHECK_UNCHECKED &&
            gap.count++ == 0)
            gap.first = rows->items[i];
    if (gap.first)
        gap.text = check_text(&gap.first->judgement, topic, gap.first->no_gpudirect, pool);
    return gap;
}

/* Checks that are missing alike share an entry. */
void write_unchecked(struct sheet *sheet, const struct fleet *fleet)
{
    struct pool *pool = sheet->pool;
    struct shared_text gaps[TOPIC_SHAPE];
    unsigned listed = 0;
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_SHAPE; topic++)
        gaps[topic] = find_gap(&fleet->rows, topic, pool);
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_SHAPE; topic++) {
        const struct shared_text *gap = &gaps[topic];
        unsigned alike = 0;
        if (!gap->first || listed >> topic & 1)
            continue;
        for (enum topic other = topic; other < TOPIC_SHAPE; other++)
            if (gaps[other].first == gap->first && gaps[other].count == gap->count &&
                strcmp(gaps[other].text, gap->text) == 0)
                alike |= 1U << other;
        if (listed == 0)
            sheet_heading(sheet, "Not checked on machines that pass");
        listed |= alike;
        sheet_entry(sheet,
                    pool_printf(pool, "%s: on %s", topic_names(alike, pool), name_runs(gap, pool)),
                    gap->text, false);
    }
}

/* A host limit is part of a design, and the figures of all GPUs at once show it. */
static void write_other_findings(struct sheet *sheet, const struct fleet *fleet)
{
    struct shared_text list[MOST_FINDINGS_LISTED];
    size_t count = 0, left_out = 0;
    for (size_t i = 0; i < fleet->rows.count; i++) {
        const struct summary *run = fleet->rows.items[i];
        for (size_t j = 0; run->outcome < OUTCOME_ERROR && j < run->judgement.finding_count; j++) {
            const struct finding *finding = &run->judgement.findings[j];
            size_t place = 0;
            if (finding->is.kind == FINDING_HOST_LIMIT)
                continue;
            while (place < count && strcmp(list[place].text, finding->text) != 0)
                place++;
            if (place < count)
                list[place].count++;
            else if (count < MOST_FINDINGS_LISTED)
                list[count++] = (struct shared_text){run, 1, finding->text};
            else
                left_out++;
        }
    }
    if (count > 0)
        sheet_heading(sheet, "Findings that fail no machine");
    for (const struct shared_text *item = list; item < list + count; item++)
        sheet_entry(sheet, name_runs(item, sheet->pool), item->text, false);
    if (left_out > 0)
        sheet_paragraph(sheet, "--format json has %zu more.", left_out);
}

void write_doubts(struct sheet *sheet, const struct fleet *fleet)
{
    const size_t first = fleet_count(fleet, OUTCOME_FAIL),
                 count = fleet_count(fleet, OUTCOME_ERROR);
    if (count > 0)
        sheet_heading(sheet, "Unreadable or incomplete");
    for (size_t i = first; i < first + count; i++)
        sheet_entry(sheet, summary_row_name(fleet->rows.items[i], sheet->pool),
                    outcome_reason(fleet->rows.items[i], sheet->pool), true);
    write_other_findings(sheet, fleet);
}
