/* Two charts and their page. Both keep their size as a launch grows, by drawing less of each host.
 */
#include "analyze/write/network/network.h"
#include "analyze/write/plot/page.h"
#include "data/lib/stats.h"
#include "data/lib/units.h"

#include <math.h>

enum {
    MOST_LINES = 64, /* of the matrix; beyond it, one stands for several ports */
    MOST_NAMED_HOSTS =
        64, /* beyond it, hosts are thin stripes, and only the odd ones have a name */
    HOSTS_PER_COLUMN = 32,
    STRIPES_PER_COLUMN = 256,
    LABEL_STRIPES = 4, /* that a name covers */
    COLOURS = 8,       /* of plots/network-hosts.gp */
    COLOUR_SHIFT = 3,  /* after each set of them, or a rail would have one in all units */
    MOST_PAGE_FINDINGS = 200,
};

struct matrix {
    size_t *line_of; /* by port */
    size_t count, ports, per_line, longest;
};

static void add_ports(struct matrix *matrix, const struct network *network,
                      const struct port_group *group, size_t leaf)
{
    for (size_t i = 0; i < group->port_count; i++)
        if (network->ports[group->ports[i]].leaf == leaf)
            matrix->line_of[group->ports[i]] = matrix->ports++;
}

/* Planes in turn, each by its leaves; then the ports that are in no plane. */
static void order_ports(struct matrix *matrix, const struct network *network)
{
    for (size_t plane = 0; plane < network->plane_count; plane++) {
        for (size_t leaf = 0; leaf < network->leaf_count; leaf++)
            if (network->leaves[leaf].plane == plane)
                add_ports(matrix, network, &network->leaves[leaf], leaf);
        add_ports(matrix, network, &network->planes[plane], NO_INDEX);
    }
    for (size_t port = 0; port < network->port_count; port++)
        if (network->ports[port].plane == NO_INDEX)
            matrix->line_of[port] = matrix->ports++;
}

static const char *line_name(const struct network *network, size_t port, bool is_alone,
                             struct pool *pool)
{
    const struct network_port *own = &network->ports[port];
    if (is_alone)
        return text_shorten(port_name(network, port, pool), CHART_NAME_LIMIT, pool);
    if (own->leaf != NO_INDEX)
        return pool_printf(pool, "leaf %zu", own->leaf);
    return own->plane == NO_INDEX ? "no plane" : pool_printf(pool, "plane %zu", own->plane);
}

static void outline(struct chart *chart, const struct matrix *matrix,
                    const struct port_group *group)
{
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < group->port_count; i++)
        first = size_min(first, matrix->line_of[group->ports[i]]);
    const double low = (double)first / (double)matrix->per_line;
    const double high = (double)(first + group->port_count) / (double)matrix->per_line - 1;
    if (group->port_count >= matrix->per_line)
        chart_row(chart, "outline", NULL, low, low, high, high);
}

/* A cell of several pairs shows their lower quartile, so that a leaf smaller than a line is seen.
 */
static void add_cells(struct chart *chart, const struct matrix *matrix,
                      const struct network *network)
{
    static const double LOWER_QUARTILE = 0.25;
    struct cell {
        double *ns;
        size_t count;
        bool is_tried;
    } *cells = pool_alloc(&chart->pool, matrix->count * matrix->count, sizeof *cells);
    for (size_t i = 0; cells && i < network->pair_count; i++) {
        const struct network_pair *pair = &network->pairs[i];
        const size_t a = matrix->line_of[pair->a] / matrix->per_line;
        const size_t b = matrix->line_of[pair->b] / matrix->per_line;
        struct cell *cell = &cells[size_min(a, b) * matrix->count + size_max(a, b)];
        cell->is_tried |= !pair->is_reached;
        if (!isnan(pair->ns))
            POOL_APPEND(&chart->pool, cell->ns, cell->count, pair->ns);
    }
    for (size_t a = 0; cells && a < matrix->count; a++) {
        for (size_t b = a; b < matrix->count; b++) {
            const struct cell *cell = &cells[a * matrix->count + b];
            const double us = stats_quantile(cell->ns, cell->count, LOWER_QUARTILE) / 1e3;
            const char *kind = cell->count > 0 ? "cell" : "missing";
            if (cell->count == 0 && !cell->is_tried)
                continue;
            chart_row(chart, kind, NULL, (double)a, (double)b, us, 0);
            chart_row(chart, kind, NULL, (double)b, (double)a, us, 0);
        }
    }
}

static bool chart_ports(struct chart *chart, const void *subject)
{
    const struct network *network = subject;
    struct matrix matrix = {pool_alloc(&chart->pool, network->port_count, sizeof(size_t)),
                            .per_line =
                                size_max((network->port_count + MOST_LINES - 1) / MOST_LINES, 1)};
    bool is_timed = false;
    for (size_t plane = 0; plane < network->plane_count; plane++)
        is_timed |= !isnan(network->planes[plane].ns);
    if (!matrix.line_of || !is_timed)
        return false;
    chart_title(chart, "Ports by plane and leaf: the round trip between them");
    order_ports(&matrix, network);
    matrix.count = (matrix.ports + matrix.per_line - 1) / matrix.per_line;
    for (size_t port = 0; port < network->port_count; port++) {
        const size_t line = matrix.line_of[port] / matrix.per_line;
        if (matrix.line_of[port] % matrix.per_line != 0)
            continue;
        const char *name = line_name(network, port, matrix.per_line == 1, &chart->pool);
        chart_row(chart, "row", name, (double)line);
        chart_row(chart, "column", name, (double)line);
        matrix.longest = size_max(matrix.longest, text_letters(name));
    }
    chart_row(chart, "size", NULL, (double)matrix.count, (double)matrix.count,
              (double)matrix.longest);
    add_cells(chart, &matrix, network);
    for (size_t plane = 0; plane < network->plane_count; plane++)
        outline(chart, &matrix, &network->planes[plane]);
    for (size_t leaf = 0; leaf < network->leaf_count; leaf++)
        outline(chart, &matrix, &network->leaves[leaf]);
    chart_note(chart, "Outlined: a plane or a leaf. Grey: no answer. White: not tried.%s",
               matrix.per_line == 1 ? ""
                                    : pool_printf(&chart->pool,
                                                  " A line is %zu ports, named after the first; a "
                                                  "cell is the lower quartile of its pairs.",
                                                  matrix.per_line));
    return true;
}

/* Units in turn, and then the other hosts. */
static size_t *order_hosts(const struct network *network, struct pool *pool)
{
    size_t *order = pool_alloc(pool, network->host_count, sizeof *order), count = 0;
    for (size_t unit = 0; order && unit <= network->unit_count; unit++)
        for (size_t host = 0; host < network->host_count; host++)
            if (network->hosts[host].unit == (unit < network->unit_count ? unit : NO_INDEX))
                order[count++] = host;
    return order;
}

/* Colours are dealt as the clusters turn up, so that neighbours differ. */
struct palette {
    size_t *turns; /* by leaf, then by plane; from 1 */
    size_t dealt;
};

static size_t colour_of(struct palette *palette, size_t cluster)
{
    if (palette->turns[cluster] == 0)
        palette->turns[cluster] = ++palette->dealt;
    const size_t turn = palette->turns[cluster] - 1;
    return (turn + turn / COLOURS * COLOUR_SHIFT) % COLOURS;
}

static bool add_host(struct chart *chart, const struct network *network, struct palette *palette,
                     size_t host, double column, double row, size_t positions)
{
    const struct network_host *own = &network->hosts[host];
    bool is_odd = own->state >= HOST_DIED;
    for (size_t position = 0; position < own->port_count; position++) {
        const struct network_port *port = &network->ports[own->first_port + position];
        const size_t cluster = port->leaf != NO_INDEX ? port->leaf : port->plane;
        const bool is_placed =
            port->leaf != NO_INDEX ||
            (port->plane != NO_INDEX && network->planes[port->plane].shape != PLANE_SPLIT);
        const char *text =
            network->host_count > MOST_NAMED_HOSTS || !is_placed
                ? NULL
                : pool_printf(&chart->pool, port->leaf != NO_INDEX ? "L%zu" : "P%zu", cluster);
        const size_t colour =
            is_placed ? colour_of(palette,
                                  port->leaf != NO_INDEX ? cluster : network->leaf_count + cluster)
                      : COLOURS;
        chart_row(chart, "port", text, column, row, (double)position, (double)colour);
        if (port->is_blamed)
            chart_row(chart, "faulty", NULL, column, row, (double)position, (double)position);
        is_odd |= port->is_blamed;
    }
    if (own->state >= HOST_DIED)
        chart_row(chart, "faulty", NULL, column, row, 0, (double)positions - 1);
    return is_odd;
}

static bool chart_hosts(struct chart *chart, const void *subject)
{
    const struct network *network = subject;
    const bool is_dense = network->host_count > MOST_NAMED_HOSTS;
    const size_t most_rows = is_dense ? STRIPES_PER_COLUMN : HOSTS_PER_COLUMN;
    const size_t columns = (network->host_count + most_rows - 1) / most_rows;
    const size_t rows = (network->host_count + columns - 1) / columns;
    const size_t *order = order_hosts(network, &chart->pool);
    size_t positions = 0, longest = 0, free_row = 0;
    for (size_t host = 0; host < network->host_count; host++)
        positions = size_max(positions, network->hosts[host].port_count);
    struct palette palette = {
        .turns =
            pool_alloc(&chart->pool, network->leaf_count + network->plane_count, sizeof(size_t))};
    if (!order || !palette.turns || positions == 0)
        return false;
    chart_title(chart, "Hosts by position: the leaf or plane of each port");
    for (size_t i = 0; i < network->host_count; i++) {
        const struct network_host *host = &network->hosts[order[i]];
        const size_t column = i / rows, row = i % rows;
        const bool is_odd =
            add_host(chart, network, &palette, order[i], (double)column, (double)row, positions);
        const bool begins_unit = row == 0 || host->unit != network->hosts[order[i - 1]].unit;
        const char *name = text_shorten(host->name, CHART_NAME_LIMIT, &chart->pool);
        free_row = row == 0 ? 0 : free_row;
        if (begins_unit && row > 0)
            chart_row(chart, "unit", NULL, (double)column, (double)row);
        /* The name of an odd host gives way downwards, and a line leads to its stripe. */
        const size_t at = is_dense ? size_max(row, free_row) : row;
        if (is_dense && (is_odd ? at >= rows + LABEL_STRIPES : !begins_unit || at > row))
            continue;
        chart_row(chart, is_odd ? "odd" : "host", name, (double)column, (double)row, (double)at);
        free_row = at + LABEL_STRIPES;
        longest = size_max(longest, text_letters(name));
    }
    for (size_t column = 0; column < columns; column++)
        for (size_t position = 0; position < positions; position++)
            chart_row(chart, "position", pool_printf(&chart->pool, "%zu", position), (double)column,
                      (double)position);
    chart_row(chart, "size", NULL, (double)rows, (double)positions, (double)longest,
              (double)columns);
    if (is_dense)
        chart_row(chart, "dense", NULL, 0);
    chart_note(chart,
               "Across: a port's position in its host, in bus order. A colour is a leaf (L), or a "
               "plane (P) without leaves; colours repeat. Grey: in none. Lines part the units of "
               "hosts that share their leaves. Red: a finding names it.");
    return true;
}

static void write_body(struct web_page *page, const void *subject)
{
    const struct network *network = subject;
    const char *setting = network_nccl_setting(network);
    page_finding(page, pool_printf(page->pool, "Verdict: %s", verdict_name(network->verdict)),
                 network_reason(network, page->pool), network->verdict == VERDICT_FAULTY);
    for (size_t i = 0; i < size_min(network->finding_count, MOST_PAGE_FINDINGS); i++) {
        const struct network_code_traits *traits = &NETWORK_CODES[network->findings[i].code];
        page_finding(page, traits->kind, network->findings[i].text,
                     traits->verdict == VERDICT_FAULTY);
    }
    if (network->finding_count > MOST_PAGE_FINDINGS)
        page_element(page, "p", "The text report has %zu more findings.",
                     network->finding_count - MOST_PAGE_FINDINGS);
    if (setting)
        page_finding(page, setting, NCCL_SETTING_REASON, false);
    for (size_t i = 0; i < page->gallery->picture_count; i++)
        page_picture(page, &page->gallery->pictures[i]);
}

int network_draw(const struct network *network, struct gallery *gallery, const char *folder,
                 struct error *error)
{
    static const struct chart_kind CHARTS[] = {
        {"network-hosts", chart_hosts, NULL}, {"network-ports", chart_ports, NULL}, {0}};
    const struct page_plan plan = {.name = "network",
                                   .title = "The network",
                                   .source = network_summary(network, &gallery->pool),
                                   .is_simulated = network_is_simulated(network),
                                   .charts = CHARTS,
                                   .write_body = write_body,
                                   .subject = network};
    return page_publish(&plan, gallery, folder, error);
}
