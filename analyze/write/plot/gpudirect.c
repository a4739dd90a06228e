/* The GPU x NIC matrix: each NIC's loopback in each GPU's memory. */
#include "analyze/write/plot/charts.h"

#include <math.h>

enum {
    ROOMY_GPUS = 16, /* a cell holds two figures, and so is wide */
};

static const char *cell_text(const struct gpudirect *reads, struct pool *pool)
{
    const char *rate = reads->gb_per_s > 0 ? rate_text(reads->gb_per_s, pool) : "–";
    return isnan(reads->ns) ? rate : pool_printf(pool, "%s (%.1f)", rate, reads->ns / 1000);
}

/* NICs, which may be many and have long names, are the rows. */
bool chart_gpudirect(struct chart *chart, const void *subject)
{
    const struct topology *topology = &((const struct input *)subject)->topology;
    double fastest = 0;
    bool any = false;
    FOR_EACH_PAIR (a, b, &topology->all) {
        fastest = fmax(fastest, topology_pair(topology, a, b)->gpudirect.gb_per_s);
        any |= gpudirect_is_measured(&topology_pair(topology, a, b)->gpudirect);
    }
    if (!any)
        return false;

    chart_title(chart, "GPUDirect: each NIC's rate in each GPU's memory, GB/s");
    const struct matrix matrix =
        chart_matrix(chart, topology, &topology->nics, &topology->gpus, ROOMY_GPUS, 100);
    for (size_t row = 0; row < matrix.rows.count; row++) {
        for (size_t column = 0; column < matrix.columns.count; column++) {
            const struct gpudirect *reads =
                &topology_pair(topology, matrix.rows.devices[row], matrix.columns.devices[column])
                     ->gpudirect;
            const double x = (double)column, y = (double)row;
            chart_cell(chart, &matrix, matrix.dense ? "" : cell_text(reads, &chart->pool), column,
                       row, reads->gb_per_s > 0 ? 100 * (1 - reads->gb_per_s / fastest) : NAN);
            if (reads->path == GPUDIRECT_DIRECT)
                chart_row(chart, "outline", NULL, x, y, x, y);
        }
    }
    chart_note(chart,
               "Darker is slower. %s. An outline marks traffic that stays below the "
               "root complex. Grey cells have no measured rate.",
               matrix.dense ? pool_printf(&chart->pool, "The fastest pair gets %s GB/s",
                                          rate_text(fastest, &chart->pool))
                            : "The figure in brackets is one small read, in µs");
    return true;
}
