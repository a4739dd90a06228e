/* Device by node: bandwidth, and latency relative to each device's best. */
#include "analyze/write/plot/charts.h"

#include <math.h>

static const double PANEL_GAP = 0.3; /* in columns */
enum {
    ROOMY_COLUMNS = 4, /* up to here plots/latency.gp has room for the time itself */
};

/* The nodes to show, or the hidden sockets; or only NO_INDEX when the figures name no node. */
struct columns {
    size_t nodes[MAX_NODES];
    size_t count;
};

static double figure_at(const struct topology *topology, enum op op, size_t device, size_t node)
{
    const struct device_answer *answer = &topology->devices[device];
    const struct solo_rates *places = answer->by_domain ? answer->by_domain : answer->by_node;
    const struct solo_rates *rates = node == NO_INDEX ? &answer->best : &places[node];
    if (op == OP_PING)
        return rates->ping_ns;
    /* Loopback runs both ways at once, so a NIC has one figure for both directions. */
    return isfinite(rates->by_op[op]) ? rates->by_op[op] : rates->loop;
}

static bool goes_by_socket(const struct topology *topology)
{
    return topology->machine->device_count > 0 && topology->devices[0].by_domain;
}

static const char *place_name(const struct topology *topology)
{
    return goes_by_socket(topology) ? "socket" : "NUMA node";
}

static bool any_figure(const struct topology *topology, enum op op, size_t node)
{
    for (size_t device = 0; device < topology->machine->device_count; device++)
        if (figure_at(topology, op, device, node) > 0)
            return true;
    return false;
}

static struct columns choose_columns(const struct topology *topology, enum op op)
{
    const struct machine *machine = topology->machine;
    struct columns columns = {0};
    for (; goes_by_socket(topology) && columns.count < topology->cpu_domains.count; columns.count++)
        columns.nodes[columns.count] = columns.count;
    if (columns.count > 0)
        return columns;
    bool any = false;
    for (size_t node = 0; node < machine->node_count; node++) {
        const bool measured = any_figure(topology, op, node);
        /* A node of GPU memory is no gap in the measurements, but one with CPUs is. */
        if (measured || (machine->nodes[node].cpus && *machine->nodes[node].cpus))
            columns.nodes[columns.count++] = node;
        any |= measured;
    }
    if (!any) {
        columns.nodes[0] = NO_INDEX;
        columns.count = any_figure(topology, op, NO_INDEX);
    }
    return columns;
}

/* Writes the columns' names, and outlines each device's home. */
static void write_columns(struct chart *chart, const struct topology *topology,
                          const struct columns *columns, double first)
{
    for (size_t i = 0; i < columns->count; i++) {
        const size_t node = columns->nodes[i];
        const double x = first + (double)i;
        if (node == NO_INDEX) {
            chart_row(chart, "column", "NUMA node not stated", x);
            continue;
        }
        chart_row(chart, "column",
                  goes_by_socket(topology)
                      ? pool_printf(&chart->pool, "socket %zu", node)
                      : pool_printf(&chart->pool, "node %d", topology->machine->nodes[node].id),
                  x);
        for (size_t row = 0; row < topology->machine->device_count; row++)
            if (chart_home(&topology->devices[topology->order[row]]) == node)
                chart_row(chart, "outline", NULL, x, (double)row, x, (double)row);
    }
}

/* Returns the column at which it ends. */
static double write_panel(struct chart *chart, const struct topology *topology, enum op op,
                          const char *title, double after)
{
    const struct columns columns = choose_columns(topology, op);
    if (columns.count == 0)
        return after;
    const double first = after > 0 ? after + PANEL_GAP : 0;
    double fastest[DEVICE_KIND_COUNT] = {0};
    FOR_EACH_DEVICE (device, &topology->all) {
        double *of_kind = &fastest[topology->machine->devices[device].kind];
        for (size_t i = 0; i < columns.count; i++)
            *of_kind = fmax(*of_kind, figure_at(topology, op, device, columns.nodes[i]));
    }
    chart_row(chart, "panel", title, first);
    write_columns(chart, topology, &columns, first);

    for (size_t row = 0; row < topology->machine->device_count; row++) {
        const size_t device = topology->order[row];
        const enum device_kind kind = topology->machine->devices[device].kind;
        for (size_t i = 0; i < columns.count; i++) {
            const double rate = figure_at(topology, op, device, columns.nodes[i]);
            if (rate > 0)
                chart_row(chart, "cell", rate_text(rate, &chart->pool), first + (double)i,
                          (double)row, 100 * (1 - rate / fastest[kind]), 0);
            else
                chart_row(chart, "missing", "–", first + (double)i, (double)row, NAN, 0);
        }
    }
    return first + (double)columns.count;
}

bool chart_bandwidth(struct chart *chart, const void *subject)
{
    const struct topology *topology = &((const struct input *)subject)->topology;
    chart_title(chart, "Each device's rate with the memory of each %s, GB/s", place_name(topology));
    double end = write_panel(chart, topology, OP_H2D, "Host to device", 0);
    if (machine_count_devices(topology->machine, DEVICE_GPU) > 0)
        end = write_panel(chart, topology, OP_D2H, "Device to host", end);
    chart_device_rows(chart, topology, &topology->all, end);
    chart_note(chart,
               "Each device copies alone. Darker is slower. The outline marks where the device is, "
               "if that is determined. Grey cells were not measured.");
    if (machine_count_devices(topology->machine, DEVICE_NIC) > 0)
        chart_note(chart, "A NIC's rate is RDMA loopback, which runs both ways at once.");
    return end > 0;
}

static void write_latency_row(struct chart *chart, const struct topology *topology,
                              const struct columns *columns, size_t row)
{
    const size_t device = topology->order[row];
    double best = INFINITY;
    for (size_t i = 0; i < columns->count; i++)
        best = fmin(best, figure_at(topology, OP_PING, device, columns->nodes[i]));

    for (size_t i = 0; i < columns->count; i++) {
        const double ns = figure_at(topology, OP_PING, device, columns->nodes[i]);
        if (!(ns > 0)) {
            chart_row(chart, "missing", "–", (double)i, (double)row, NAN, 0);
            continue;
        }
        const double percent = 100 * (ns / best - 1);
        const char *time = pool_printf(&chart->pool, "%s µs", rate_text(ns / 1e3, &chart->pool));
        const char *added = pool_printf(&chart->pool, "+%.1f%%", percent);
        if (columns->count <= ROOMY_COLUMNS)
            added = pool_printf(&chart->pool, "%s (%s)", time, added);
        chart_row(chart, "cell", percent > 0 ? added : time, (double)i, (double)row, percent, 0);
    }
}

bool chart_latency(struct chart *chart, const void *subject)
{
    const struct topology *topology = &((const struct input *)subject)->topology;
    const struct columns columns = choose_columns(topology, OP_PING);
    const size_t count = topology->machine->device_count;
    chart_title(chart, "Each device's latency to the memory of each %s", place_name(topology));
    chart_device_rows(chart, topology, &topology->all, (double)columns.count);
    write_columns(chart, topology, &columns, 0);
    for (size_t row = 0; row < count; row++)
        write_latency_row(chart, topology, &columns, row);
    chart_note(chart,
               "Each device makes tiny transfers, one after another. Darker is slower. The outline "
               "marks where the device is, if that is determined. Grey cells were not measured.");
    return columns.count > 0;
}
