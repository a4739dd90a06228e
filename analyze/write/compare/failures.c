/* What compare says first: how the machines came out, and why. */
#include "analyze/write/compare/compare.h"
#include "analyze/write/prose.h"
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
        for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
            any.good |= (unsigned)(judgement_check(&fleet->runs.items[i]->judgement, topic) !=
                                   CHECK_UNCHECKED)
                        << topic;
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

const char *failed_checks(const struct summary *run, struct pool *pool)
{
    const char *checks = "";
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        if (judgement_check(&run->judgement, topic) == CHECK_FAIL)
            checks = pool_join(pool, checks, ", ", TOPIC_NAMES[topic]);
    return checks;
}

static void write_failure(struct sheet *sheet, const struct summary *run)
{
    struct pool *pool = sheet->pool;
    const char *subject =
        pool_join(pool, summary_row_name(run, pool), " fails ", failed_checks(run, pool));
    for (size_t i = 0; i < run->judgement.finding_count; i++) {
        if (run->judgement.findings[i].is.verdict == VERDICT_FAULTY) {
            sheet_entry(sheet, subject, run->judgement.findings[i].text, true);
            subject = NULL;
        }
    }
}

static unsigned failed_topics(const struct summary *run)
{
    unsigned topics = 0;
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        topics |= (unsigned)(judgement_check(&run->judgement, topic) == CHECK_FAIL) << topic;
    return topics;
}

/* Where a whole cluster has one fault, the machines that fail the same checks are one entry. */
static void write_failures_in_brief(struct sheet *sheet, struct summary *const *rows, size_t count)
{
    bool is_listed[1U << TOPIC_COUNT] = {0};
    for (size_t first = 0; first < count; first++) {
        const unsigned topics = failed_topics(rows[first]);
        const char *names = "";
        size_t alike = 0;
        for (size_t i = first; !is_listed[topics] && i < count; i++)
            if (failed_topics(rows[i]) == topics && alike++ < MOST_FAILURES_IN_FULL)
                names = pool_join(sheet->pool, names, ", ",
                                  rows[i]->host ? rows[i]->host : rows[i]->path);
        is_listed[topics] = true;
        if (alike > 0)
            sheet_entry(
                sheet,
                pool_printf(sheet->pool, "%zu more fail%s %s", alike, alike == 1 ? "s" : "",
                            failed_checks(rows[first], sheet->pool)),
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

static const char *and_more(const struct summary *run, size_t others, struct pool *pool)
{
    const char *name = summary_full_name(run, pool);
    return others > 0 ? pool_printf(pool, "%s and %zu more", name, others) : name;
}

/* The machines that pass without one check. */
struct gap {
    const struct summary *first;
    size_t count;
    const char *why; /* on the first */
};

static struct gap find_gap(const struct run_list *rows, enum topic topic, struct pool *pool)
{
    struct gap gap = {0};
    for (size_t i = 0; topic < TOPIC_SHAPE && i < rows->count; i++)
        if (rows->items[i]->outcome == OUTCOME_PASS &&
            judgement_check(&rows->items[i]->judgement, topic) == CHECK_UNCHECKED &&
            gap.count++ == 0)
            gap.first = rows->items[i];
    if (gap.first)
        gap.why = check_text(&gap.first->judgement, topic, gap.first->no_gpudirect, pool);
    return gap;
}

/* Checks that are missing alike share an entry. */
void write_unchecked(struct sheet *sheet, const struct fleet *fleet)
{
    struct pool *pool = sheet->pool;
    struct gap gaps[TOPIC_COUNT];
    bool has_heading = false;
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        gaps[topic] = find_gap(&fleet->rows, topic, pool);
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++) {
        const struct gap gap = gaps[topic];
        const char *checks = "";
        if (!gap.first)
            continue;
        for (enum topic other = topic; other < TOPIC_COUNT; other++) {
            if (gaps[other].first == gap.first && gaps[other].count == gap.count &&
                strcmp(gaps[other].why, gap.why) == 0) {
                checks = pool_join(pool, checks, ", ", TOPIC_NAMES[other]);
                gaps[other].first = NULL;
            }
        }
        if (!has_heading)
            sheet_heading(sheet, "Not checked on machines that pass");
        has_heading = true;
        sheet_entry(
            sheet, pool_printf(pool, "%s: on %s", checks, and_more(gap.first, gap.count - 1, pool)),
            gap.why, false);
    }
}

struct listed_finding {
    const struct summary *run; /* the first that has it */
    const char *text;
    size_t others;
};

/* A host limit is part of a design, and the figures of all GPUs at once show it. */
static void write_other_findings(struct sheet *sheet, const struct fleet *fleet)
{
    struct listed_finding list[MOST_FINDINGS_LISTED];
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
                list[place].others++;
            else if (count < MOST_FINDINGS_LISTED)
                list[count++] = (struct listed_finding){run, finding->text, 0};
            else
                left_out++;
        }
    }
    if (count > 0)
        sheet_heading(sheet, "Findings that fail no machine");
    for (const struct listed_finding *item = list; item < list + count; item++)
        sheet_entry(sheet, and_more(item->run, item->others, sheet->pool), item->text, false);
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
