/* The chart of machines over time: a panel for each figure, and a line for each machine. */
#define _DEFAULT_SOURCE /* timegm */
#include "analyze/write/compare/compare.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum {
    LEAST_RUNS = 3,  /* of one machine; two are a before and an after, which the text gives */
    MOST_NAMED = 5,  /* machines with a colour of their own */
    MOST_LINES = 40, /* more would only overprint */
    MOST_MARKS = 9,  /* each has a note, and a number of one digit */
    MOST_PANELS = 12,
    MOST_DOTS = 40, /* on one line */
};

struct history {
    struct chart *chart;
    const struct fleet *fleet;
    const struct summary *machines[MOST_LINES]; /* the first run of each; those that changed lead */
    size_t count, named, left_out, most_runs;
    const struct summary *earliest, *latest; /* NULL unless every run has a date */
};

/* NAN if it states none. */
static double time_of(const struct summary *run)
{
    struct tm date = {0};
    return run->started && strptime(run->started, "%Y-%m-%dT%H:%M:%S", &date)
               ? (double)timegm(&date)
               : NAN;
}

static size_t count_earlier(const struct summary *run)
{
    size_t count = 0;
    while ((run = run->earlier))
        count++;
    return count;
}

static const struct summary *first_run(const struct summary *run)
{
    while (run->earlier)
        run = run->earlier;
    return run;
}

/* From 0 to 1. */
static double place_of(const struct history *history, const struct summary *run)
{
    if (!history->earliest)
        return (double)count_earlier(run) / (double)(history->most_runs - 1);
    return (time_of(run) - time_of(history->earliest)) /
           (time_of(history->latest) - time_of(history->earliest));
}

static size_t find_machine(const struct history *history, const struct summary *run)
{
    const struct summary *first = first_run(run);
    for (size_t i = 0; i < history->count; i++)
        if (history->machines[i] == first)
            return i;
    return NO_INDEX;
}

static void add_machine(struct history *history, const struct summary *run)
{
    const struct summary *first = first_run(run);
    if (first->later && history->count < MOST_LINES && find_machine(history, first) == NO_INDEX)
        history->machines[history->count++] = first;
}

static void choose_machines(struct history *history)
{
    const struct fleet *fleet = history->fleet;
    size_t all = 0;
    for (size_t i = 0; i < fleet->difference_count; i++)
        if (has_stepped(&fleet->differences[i]))
            add_machine(history, fleet->differences[i].after);
    history->named = history->count < MOST_NAMED ? history->count : MOST_NAMED;
    for (size_t i = 0; i < fleet->runs.count; i++) {
        add_machine(history, fleet->runs.items[i]);
        all += fleet->runs.items[i]->later && !fleet->runs.items[i]->earlier;
    }
    history->named = all <= MOST_NAMED ? all : history->named;
    history->left_out = all - history->count;
}

static void find_span(struct history *history)
{
    bool is_dated = true;
    history->earliest = history->latest = history->machines[0];
    for (size_t i = 0; i < history->count; i++) {
        size_t runs = 0;
        for (const struct summary *run = history->machines[i]; run; run = run->later, runs++) {
            is_dated &= !isnan(time_of(run));
            history->earliest = time_of(run) < time_of(history->earliest) ? run : history->earliest;
            history->latest = time_of(run) > time_of(history->latest) ? run : history->latest;
        }
        history->most_runs = runs > history->most_runs ? runs : history->most_runs;
    }
    if (!is_dated || history->earliest == history->latest)
        history->earliest = history->latest = NULL;
}

/* Its worst, so that a step of one device shows; NAN for none. */
static double worst_figure(const struct summary *run, enum figure_kind kind)
{
    const struct figures own = figures_of(&run->figures, kind);
    if (own.count == 0 || summary_incomplete(run))
        return NAN;
    return own.items[FIGURE_KINDS[kind].better == BETTER_LOWER ? 0 : own.count - 1].value;
}

static bool write_panel(const struct history *history, enum figure_kind kind, size_t panel)
{
    struct chart *chart = history->chart;
    double top = 0;
    for (size_t i = 0; i < history->count; i++)
        for (const struct summary *run = history->machines[i]; run; run = run->later)
            top = fmax(top, worst_figure(run, kind));
    if (top <= 0)
        return false;
    chart_row(chart, "heading", figure_heading(kind, &chart->pool), (double)panel);
    chart_row(chart, "top", figure_text(kind, top, &chart->pool), (double)panel);
    /* Backwards, so that the coloured lines lie on top. */
    for (size_t i = history->count; i-- > 0;) {
        const double hue = i < history->named ? (double)i + 1 : 0;
        for (const struct summary *run = history->machines[i]; run; run = run->later) {
            const double height = worst_figure(run, kind) / top;
            if (isnan(height))
                continue;
            chart_row(chart, "line", NULL, (double)panel, place_of(history, run), height, hue);
            if (hue > 0 && history->most_runs <= MOST_DOTS)
                chart_row(chart, "dot", NULL, (double)panel, place_of(history, run), height, hue);
        }
        chart_row(chart, "line", NULL, NAN, NAN, NAN, 0);
    }
    return true;
}

static const char *machine_name(const struct summary *run, struct pool *pool)
{
    return text_shorten(run->host ? run->host : summary_short_name(run), CHART_NAME_LIMIT, pool);
}

/* Marks the changes of the named machines, and notes in `stepped` the kinds that did. */
static void write_marks(const struct history *history, bool *stepped)
{
    struct chart *chart = history->chart;
    struct pool *pool = &chart->pool;
    size_t marks = 0;
    for (size_t i = 0; i < history->fleet->difference_count; i++) {
        const struct difference *difference = &history->fleet->differences[i];
        const struct summary *run = difference->after;
        const size_t machine = find_machine(history, run);
        const char *facts = changed_facts(difference, pool), *step = "";
        for (size_t j = difference->change_count; machine < history->named && j-- > 0;) {
            const struct finding *change = &difference->changes[j].finding;
            stepped[change->figure] = !is_stated(change->figure);
            step = stepped[change->figure] ? change->text : step;
        }
        if (machine >= history->named || (!*facts && !*step) || marks++ >= MOST_MARKS)
            continue;
        chart_row(chart, "mark", pool_printf(pool, "%zu", marks), place_of(history, run),
                  (double)machine + 1);
        chart_note(chart, "%zu. %s, %s. %s.", marks, machine_name(run, pool),
                   run->started ? run->started : summary_short_name(run),
                   pool_join(pool, step, ". Changed with it: ", facts));
    }
    if (marks > MOST_MARKS)
        chart_note(chart, "The text has %s.",
                   pool_counted(pool, marks - MOST_MARKS, "more change"));
}

bool chart_history(struct chart *chart, const void *subject)
{
    static const enum figure_kind ALWAYS[] = {
        FIGURE_H2D, FIGURE_D2H, FIGURE_LOOP, FIGURE_PEER_DIRECT, FIGURE_GPUDIRECT, FIGURE_GPUS_H2D};
    struct history history = {chart, ((const struct comparison *)subject)->fleet, .count = 0};
    struct pool *pool = &chart->pool;
    choose_machines(&history);
    find_span(&history);
    if (history.most_runs < LEAST_RUNS)
        return false;
    chart_title(chart, "%s over time",
                history.count == 1 ? machine_name(history.machines[0], pool)
                                   : pool_counted(pool, history.count, "machine"));
    bool is_wanted[FIGURE_KIND_COUNT] = {0};
    write_marks(&history, is_wanted);
    for (size_t i = 0; i < COUNT_OF(ALWAYS); i++)
        is_wanted[ALWAYS[i]] = true;
    size_t panels = 0;
    for (enum figure_kind kind = 0; kind < FIGURE_KIND_COUNT && panels < MOST_PANELS; kind++)
        panels += is_wanted[kind] && write_panel(&history, kind, panels);
    for (size_t i = 0; history.count > 1 && i < history.named; i++)
        chart_row(chart, "key", machine_name(history.machines[i], pool), (double)i + 1);
    const struct summary *const ends[] = {history.earliest, history.latest};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        chart_row(chart, i ? "last" : "first",
                  ends[i] ? pool_printf(pool, "%.10s %.5s", ends[i]->started,
                                        strchr(ends[i]->started, 'T') + 1)
                          : pool_printf(pool, "run %zu", i ? history.most_runs : 1),
                  0);
    chart_row(chart, "size", NULL, history.count > 1 && history.named > 0, (double)panels, 0);
    chart_note(chart, "Each point is the worst device or link of a run.%s%s",
               history.named < history.count ? " The grey lines are the other machines." : "",
               history.left_out > 0
                   ? pool_printf(pool, " %zu more are not drawn.", history.left_out)
                   : "");
    return panels > 0;
}
