#include "analyze/write/plot/charts.h"

#include "data/lib/units.h"

#include <math.h>
#include <string.h>

/* Of the colour scale. Noise makes neighbouring cells differ by less, and a fault by more. */
static const double ALIKE_SHADES = 0.1;

const char *device_trouble(const struct judgement *judgement, size_t device)
{
    const char *word = device_set_has(&judgement->slow, device) ? "slow" : NULL;
    for (size_t i = 0; i < judgement->finding_count; i++) {
        const struct finding *finding = &judgement->findings[i];
        if (!device_set_has(&finding->devices, device) || finding->is.between)
            continue;
        if (finding->is.kind == FINDING_UNMEASURED)
            return finding->is.verdict == VERDICT_FAULTY ? "failed" : "not measured";
        if (finding->is.kind == FINDING_BUSY)
            word = "busy";
        else if (finding->is.kind == FINDING_SLOW_LINK && !word)
            word = finding->code == CODE_OFF_FABRIC || finding->code == CODE_NO_FABRIC
                       ? "no links"
                       : "slow link";
        else if (finding->is.verdict == VERDICT_FAULTY && finding->is.kind != FINDING_SLOW_NODE &&
                 !word)
            word = "faulty";
    }
    return word;
}

const char *left_out_word(const struct unmeasured *item)
{
    return item->cause == UNMEASURED_PORT_DOWN ? "down" : "not measured";
}

const char *device_label(struct chart *chart, const struct topology *topology, size_t device)
{
    const char *name =
        text_shorten(topology->machine->devices[device].name, CHART_NAME_LIMIT, &chart->pool);
    const char *trouble = device_trouble(chart->judgement, device);
    return trouble ? pool_printf(&chart->pool, "%s (%s)", name, trouble) : name;
}

static struct axis chart_axis(const struct topology *topology, const struct device_set *devices)
{
    struct axis axis = {0};
    for (size_t i = 0; i < topology->machine->device_count; i++)
        if (device_set_has(devices, topology->order[i]))
            axis.devices[axis.count++] = topology->order[i];
    return axis;
}

void chart_device_rows(struct chart *chart, const struct topology *topology,
                       const struct device_set *devices, double across)
{
    const struct axis rows = chart_axis(topology, devices);
    size_t longest = 0;
    for (size_t row = 0; row < rows.count; row++) {
        const char *name = device_label(chart, topology, rows.devices[row]);
        chart_row(chart, "row", name, (double)row);
        longest = size_max(longest, text_letters(name));
    }
    chart_row(chart, "size", NULL, (double)rows.count, across, (double)longest);
    chart_note_absent(chart, topology->machine);
}

void chart_note_absent(struct chart *chart, const struct machine *machine)
{
    const char *absent = "";
    for (size_t i = 0; i < machine->unmeasured_count; i++)
        if (is_left_out(&machine->unmeasured[i]))
            absent =
                pool_printf(&chart->pool, "%s%s%s (%s)", absent, *absent ? ", " : "",
                            machine->unmeasured[i].name, left_out_word(&machine->unmeasured[i]));
    if (*absent)
        chart_note(chart, "Missing from this chart: %s.", absent);
}

struct matrix chart_matrix(struct chart *chart, const struct topology *topology,
                           const struct device_set *rows, const struct device_set *columns,
                           size_t most_columns, double scale)
{
    const struct matrix matrix = {chart_axis(topology, rows), chart_axis(topology, columns),
                                  device_set_count(columns) > most_columns, scale};
    chart_device_rows(chart, topology, rows, (double)matrix.columns.count);
    for (size_t i = 0; i < matrix.columns.count; i++)
        chart_row(chart, "column", device_label(chart, topology, matrix.columns.devices[i]),
                  (double)i);
    if (matrix.dense) {
        chart_row(chart, "dense", NULL, 0);
        chart_note(chart, "Neighbouring cells within a tenth of the scale are drawn as one, in "
                          "their mean. The report's JSON has the figures.");
    }
    return matrix;
}

void chart_cell(struct chart *chart, const struct matrix *matrix, const char *text, size_t column,
                size_t row, double value)
{
    enum {
        X,
        Y,
        VALUE,
        MORE_COLUMNS
    };
    const char *kind = isnan(value) ? "missing" : "cell";
    struct chart_row *last =
        matrix->dense && !chart->pool.exhausted ? &chart->rows[chart->row_count - 1] : NULL;
    if (last && strcmp(last->kind, kind) == 0 && strcmp(last->text, text) == 0 &&
        last->numbers[Y] == (double)row &&
        last->numbers[X] + last->numbers[MORE_COLUMNS] + 1 == (double)column &&
        !(fabs(last->numbers[VALUE] - value) > ALIKE_SHADES * matrix->scale))
        last->numbers[VALUE] +=
            (value - last->numbers[VALUE]) / (++last->numbers[MORE_COLUMNS] + 1);
    else
        chart_row(chart, kind, text, (double)column, (double)row, value, 0);
}

bool is_in_doubt(const struct topology *topology, size_t device)
{
    const size_t own = count_undetermined_pairs(topology, device);
    for (size_t other = 0; other < topology->machine->device_count; other++)
        if (other != device &&
            topology_pair(topology, device, other)->sharing == SHARING_UNDETERMINED &&
            own >= count_undetermined_pairs(topology, other))
            return true;
    return false;
}
