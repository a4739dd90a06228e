/* The loss that the fitted model does not explain, trial by trial over the run's time. */
#include "analyze/write/plot/charts.h"

#include <math.h>

enum {
    MOST_DOTS = 3000, /* of each kind; more would only make the file large */
};

static void write_dots(struct chart *chart, const struct fit_summary *fit, bool unexplained)
{
    const size_t count =
        unexplained ? fit->unexplained_count : fit->trial_count - fit->unexplained_count;
    for (size_t i = 0, seen = 0; i < fit->trial_count; i++)
        if (fit->trials[i].unexplained == unexplained && seen++ % (1 + count / MOST_DOTS) == 0)
            chart_row(chart, unexplained ? "unexplained" : "explained", NULL,
                      fit->trials[i].seconds, 100 * fmax(0, fit->trials[i].loss));
}

bool chart_unexplained(struct chart *chart, const void *subject)
{
    const struct fit_summary *fit = &((const struct input *)subject)->topology.fit;
    const size_t explained = fit->trial_count - fit->unexplained_count;
    double seconds = 0;
    for (size_t i = 0; i < fit->trial_count; i++)
        seconds = fmax(seconds, fit->trials[i].seconds);
    if (!(seconds > 0))
        return false;

    chart_title(chart, "Slowdowns during the run that the topology does not explain");
    chart_row(chart, "key",
              pool_printf(&chart->pool, "Noise, or a passing dip: %s",
                          pool_counted(&chart->pool, explained, "trial")),
              0);
    chart_row(chart, "key",
              pool_printf(&chart->pool, "Unexplained: %s",
                          pool_counted(&chart->pool, fit->unexplained_count, "trial")),
              1);
    write_dots(chart, fit, false);
    write_dots(chart, fit, true);
    chart_row(chart, "size", NULL, 1, seconds, 0);
    chart_note(chart,
               "A dot shows how much slower one trial ran than the uplinks and the host's limits "
               "allow. A raised stretch means that the host's speed changed during the run. A "
               "raised band throughout means that a limit was missed.");
    if (fit->drifted_count > 0)
        chart_note(chart, "Of the unexplained, %zu fit after correcting for the host's drift.",
                   fit->drifted_count);
    if (fit->trial_count >= MOST_DOTS)
        chart_note(chart, "At most %d dots of each kind are drawn, evenly chosen.", MOST_DOTS);
    return true;
}
