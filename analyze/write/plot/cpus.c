/* The matrix of cache-line latencies between CPUs, domain by domain. */
#include "analyze/write/plot/charts.h"

#include "data/lib/units.h"

#include <math.h>
#include <string.h>

enum {
    MOST_LINES = 48,    /* beyond this, neighbouring CPUs share a row and a column */
    MOST_NUMBERED = 16, /* beyond this a cell has no room for its figure */
};

struct cpu_matrix {
    int *line_of;   /* by CPU */
    size_t count;   /* of rows, and of columns */
    size_t longest; /* of their names */
    size_t cpus_per_line;
};

static void add_line(struct chart *chart, struct cpu_matrix *matrix, const struct id_set *cpus)
{
    const char *name =
        text_shorten(id_set_list(cpus, &chart->pool), CHART_NAME_LIMIT, &chart->pool);
    chart_row(chart, "row", name, (double)matrix->count);
    chart_row(chart, "column", name, (double)matrix->count);
    FOR_EACH_ID (cpu, cpus)
        matrix->line_of[cpu] = (int)matrix->count;
    matrix->longest = size_max(matrix->longest, strlen(name));
    matrix->count++;
}

/* `domain` is SIZE_MAX for the CPUs that are in none. */
static void add_domain(struct chart *chart, struct cpu_matrix *matrix, const struct id_set *all,
                       const struct cpu_domains *domains, size_t domain)
{
    const double first = (double)matrix->count;
    struct id_set line = {0};
    FOR_EACH_ID (cpu, all) {
        if (cpu_domain_of(domains, cpu) == domain)
            id_set_add(&line, cpu);
        if (id_set_count(&line) == matrix->cpus_per_line) {
            add_line(chart, matrix, &line);
            line = (struct id_set){0};
        }
    }
    if (id_set_count(&line) > 0)
        add_line(chart, matrix, &line);
    const double last = (double)matrix->count - 1;
    if (domain != SIZE_MAX)
        chart_row(chart, "outline", NULL, first, first, last, last);
}

static void write_cells(struct chart *chart, const struct cpu_matrix *matrix, const struct run *run)
{
    const size_t count = matrix->count;
    double *least = pool_alloc(&chart->pool, count * count, sizeof *least);
    for (size_t i = 0; least && i < run->cpu_latency_count; i++) {
        const struct cpu_latency *pair = &run->cpu_latencies[i];
        const size_t a = (size_t)matrix->line_of[pair->a], b = (size_t)matrix->line_of[pair->b];
        if (least[a * count + b] == 0 || pair->ns < least[a * count + b])
            least[a * count + b] = least[b * count + a] = pair->ns;
    }
    for (size_t row = 0; least && row < count; row++) {
        for (size_t column = 0; column < count; column++) {
            const double ns = least[row * count + column];
            if (ns > 0)
                chart_row(chart, "cell",
                          count <= MOST_NUMBERED ? pool_printf(&chart->pool, "%.0f", ns) : NULL,
                          (double)column, (double)row, ns, 0);
            else if (row != column)
                chart_row(chart, "missing", NULL, (double)column, (double)row, NAN, 0);
        }
    }
}

bool chart_cpus(struct chart *chart, const void *subject)
{
    const struct input *input = subject;
    const struct run *run = input->run;
    const struct cpu_domains *domains = &input->topology.cpu_domains;
    struct cpu_matrix matrix = {.line_of = pool_alloc(&chart->pool, ID_SET_LIMIT, sizeof(int))};
    if (!run || run->cpu_latency_count == 0 || !matrix.line_of)
        return false;
    struct id_set all = {0};
    for (size_t i = 0; i < run->cpu_latency_count; i++) {
        id_set_add(&all, run->cpu_latencies[i].a);
        id_set_add(&all, run->cpu_latencies[i].b);
    }
    matrix.cpus_per_line = (id_set_count(&all) + MOST_LINES - 1) / MOST_LINES;

    chart_title(chart, "Latency between CPUs, in nanoseconds for a cache line");
    for (size_t domain = 0; domain < domains->count; domain++)
        add_domain(chart, &matrix, &all, domains, domain);
    add_domain(chart, &matrix, &all, domains, SIZE_MAX);
    chart_row(chart, "size", NULL, (double)matrix.count, (double)matrix.count,
              (double)matrix.longest);
    write_cells(chart, &matrix, run);
    chart_note(
        chart,
        "A cell is the least time one way. Darker is slower. Grey cells were not measured. %s",
        domains->moved       ? "The vCPUs moved, so rounds disagree."
        : domains->count > 0 ? "An outline marks CPUs that are near each other."
                             : "The CPUs fall into no clear groups.");
    return true;
}
