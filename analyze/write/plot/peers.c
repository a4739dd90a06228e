/* The GPU-to-GPU matrix: measured rates, or a claim's link counts. */
#include "analyze/write/plot/charts.h"

#include <math.h>

/* NAN where nothing is known. */
static double link_value(const struct input *input, size_t from, size_t to)
{
    const struct peer_link *link = topology_link(&input->topology, from, to);
    if (input->run)
        return from != to && link->gb_per_s > 0 ? link->gb_per_s : NAN;
    return from != to && link_is_direct(link->kind) ? fmax(1, link->link_count) : NAN;
}

static const char *cell_text(const struct input *input, const struct peer_link *link, double value,
                             struct pool *pool)
{
    if (isnan(value))
        return "–";
    if (input->run)
        return rate_text(value, pool);
    return link->link_count > 0 ? pool_printf(pool, "×%d", link->link_count) : "yes";
}

bool chart_peers(struct chart *chart, const void *subject)
{
    const struct input *input = subject;
    const struct topology *topology = &input->topology;
    double largest = 0;
    FOR_EACH_PAIR (a, b, &topology->gpus)
        largest = fmax(largest, fmax(link_value(input, a, b), link_value(input, b, a)));
    if (largest <= 0)
        return false;

    chart_title(chart, input->run ? "Rate from each GPU to each other GPU, GB/s"
                                  : "Direct links claimed between GPUs");
    const struct matrix matrix =
        chart_matrix(chart, topology, &topology->gpus, &topology->gpus, ROOMY_MATRIX, 100);
    for (size_t row = 0; row < matrix.rows.count; row++) {
        for (size_t column = 0; column < matrix.columns.count; column++) {
            const size_t from = matrix.rows.devices[row], to = matrix.columns.devices[column];
            const struct peer_link *link = topology_link(topology, from, to);
            const double x = (double)column, y = (double)row, value = link_value(input, from, to);
            if (from != to)
                chart_cell(chart, &matrix,
                           matrix.dense ? "" : cell_text(input, link, value, &chart->pool), column,
                           row, 100 * (1 - value / largest));
            if (link_is_slow(chart->judgement, from, to))
                chart_row(chart, "faulty", NULL, x, y, x, y);
        }
    }
    chart_note(chart,
               input->run
                   ? "The row's GPU copies to the column's. Darker is slower. A red outline "
                     "marks a slow or missing link. Grey pairs have no direct copies, or were not "
                     "measured."
                   : "A cell is the number of links claimed. Darker is fewer, and grey is none.");
    if (matrix.dense)
        chart_note(chart, "The fastest pair has %.3g %s.", largest, input->run ? "GB/s" : "links");
    return true;
}
