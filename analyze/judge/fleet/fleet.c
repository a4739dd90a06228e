#include "analyze/judge/fleet/fleet.h"

#include "analyze/judge/reference.h"
#include "data/lib/units.h"

#include <math.h>
#include <stdlib.h>

/* Beside the share of a rate that is lost. */
static const double SEVERITY_MISSING = 2, SEVERITY_SHAPE = 1, SEVERITY_OTHER = 0.5;

void run_list_add(struct run_list *list, struct summary *run, struct pool *pool)
{
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    POOL_APPEND(pool, list->items, list->count, run);
}

void run_list_sort(struct run_list *list, int (*order)(const void *, const void *))
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof(struct summary *), order);
}

static double severity_of(const struct finding *finding)
{
    if (finding->code == CODE_FAILED || finding->code == CODE_OTHER_SKU ||
        (finding->code == CODE_WORSE && finding->figure <= STATED_NODES))
        return SEVERITY_MISSING;
    if (finding->code == CODE_OTHER_SHAPE)
        return SEVERITY_SHAPE;
    return is_stated(finding->figure)
               ? SEVERITY_OTHER
               : figure_loss(finding->figure, finding->value, finding->reference);
}

static int worst_first(const void *left, const void *right)
{
    const struct summary *a = *(struct summary *const *)left, *b = *(struct summary *const *)right;
    if (a->outcome != b->outcome)
        return size_compare(b->outcome, a->outcome);
    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    return size_compare(a->position, b->position);
}

static void rank(struct fleet *fleet, struct summary *run)
{
    const enum machine_verdict verdict = judgement_verdict(&run->judgement);
    if (summary_incomplete(run) &&
        (verdict != VERDICT_FAULTY || (fleet->golden && !run->held_against)))
        run->outcome = OUTCOME_ERROR;
    else if (verdict == VERDICT_FAULTY)
        run->outcome = OUTCOME_FAIL;
    else
        run->outcome = verdict == VERDICT_HEALTHY || fleet->golden ? OUTCOME_PASS : OUTCOME_UNKNOWN;
    for (size_t i = 0; i < run->judgement.finding_count; i++)
        if (run->judgement.findings[i].is.verdict == VERDICT_FAULTY)
            run->severity = fmax(run->severity, severity_of(&run->judgement.findings[i]));
    if (!run->later || fleet->golden)
        run_list_add(&fleet->rows, run, &fleet->pool);
    fleet->pool.exhausted |= run->pool.exhausted;
}

void fleet_rank(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->runs.count; i++)
        rank(fleet, fleet->runs.items[i]);
    for (size_t i = 0; i < fleet->unreadable.count; i++)
        rank(fleet, fleet->unreadable.items[i]);
    run_list_sort(&fleet->rows, worst_first);
}

size_t fleet_count(const struct fleet *fleet, enum outcome outcome)
{
    size_t count = 0;
    for (size_t i = 0; i < fleet->rows.count; i++)
        count += fleet->rows.items[i]->outcome == outcome;
    return count;
}

bool fleet_has_history(const struct fleet *fleet)
{
    return fleet->difference_count > 0 && fleet->differences->same_machine;
}

bool fleet_has_simulated_run(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->runs.count; i++)
        if (fleet->runs.items[i]->source == SOURCE_SIMULATED)
            return true;
    return false;
}

void fleet_free(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->runs.count; i++)
        pool_free(&fleet->runs.items[i]->pool);
    for (size_t i = 0; i < fleet->unreadable.count; i++)
        pool_free(&fleet->unreadable.items[i]->pool);
    pool_free(&fleet->pool);
}
