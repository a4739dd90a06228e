/* One line for each run or machine: the gate's results, and the grid of checks as CSV. */
#include "analyze/write/compare/compare.h"

#include "analyze/write/markup.h"
#include "analyze/write/words/findings.h"

static const char *word_pass(const struct fleet *fleet, const struct summary *run,
                             struct pool *pool)
{
    struct judgement rest = run->judgement; /* GPUDirect has its own remark */
    if (run->no_gpudirect) {
        rest.good |= 1U << TOPIC_GPUDIRECT;
        rest.open &= ~(1U << TOPIC_GPUDIRECT);
    }
    const char *unchecked = unchecked_text(&rest, pool);
    return pool_printf(
        pool, "as good as %s, within %g%% or the noise%s%s%s", fleet->golden->path,
        100 * fleet->tolerance, *unchecked ? pool_printf(pool, "; %s", unchecked) : "",
        judgement_find(&run->judgement, CODE_PEERS_WITHHELD)
            ? " (peer copies over PCIe were not checked, and may hang without iommu=pt)"
            : "",
        run->no_gpudirect ? pool_printf(pool, " (GPUDirect was not checked: %s)", run->no_gpudirect)
                          : "");
}

const char *gate_reason(const struct fleet *fleet, const struct summary *run, struct pool *pool)
{
    if (run->outcome == OUTCOME_ERROR)
        return outcome_reason(run, pool);
    return pool_printf(
        pool, "%s%s%s%s",
        run->outcome == OUTCOME_PASS ? word_pass(fleet, run, pool) : outcome_reason(run, pool),
        judgement_find(&run->judgement, CODE_DRIFT) ? " (the host's speed changed during the run)"
                                                    : "",
        judgement_find(&run->judgement, CODE_BUSY) ? " (another job was running)" : "",
        run->source == SOURCE_SIMULATED ? " (simulated)" : "");
}

int gate_write_text(const struct comparison *comparison, FILE *stream, struct error *error)
{
    const struct fleet *fleet = comparison->fleet;
    struct pool pool = {0};
    for (size_t i = 0; i < fleet->rows.count; i++) {
        const struct summary *run = fleet->rows.items[i];
        fprintf(run->outcome == OUTCOME_ERROR ? stderr : stream, "%s: %s: %s\n",
                OUTCOME_NAMES[run->outcome], run->path, gate_reason(fleet, run, &pool));
    }
    return writer_finish(&pool, error);
}

int comparison_write_csv(const struct comparison *comparison, FILE *stream, struct error *error)
{
    const struct fleet *fleet = comparison->fleet;
    struct pool pool = {0};
    fputs("run,host,started,source,result", stream);
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
        fprintf(stream, ",%s", TOPIC_NAMES[topic]);
    fputs(",reason\n", stream);
    for (size_t i = 0; i < fleet->rows.count; i++) {
        const struct summary *run = fleet->rows.items[i];
        const char *const cells[] = {run->path, run->host, run->started,
                                     run->sku ? source_name(run->source) : NULL};
        for (size_t cell = 0; cell < COUNT_OF(cells); cell++)
            fprintf(stream, "%s,", csv_cell(cells[cell], &pool));
        fputs(OUTCOME_NAMES[run->outcome], stream);
        for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_COUNT; topic++)
            fprintf(stream, ",%s", CHECK_RESULT_NAMES[judgement_check(&run->judgement, topic)]);
        fprintf(stream, ",%s\n", csv_cell(outcome_reason(run, &pool), &pool));
    }
    return writer_finish(&pool, error);
}
