/* The charts of one input. Each is a chart_filler whose subject is a struct input. */
#ifndef TOPO_CHARTS_H
#define TOPO_CHARTS_H

#include "analyze/model/answer.h"
#include "analyze/write/plot/gallery.h"

enum {
    ROOMY_MATRIX = 48, /* columns; at more, the page would shrink their names past reading */
};

chart_filler chart_topology, chart_bandwidth, chart_latency, chart_overlap, chart_peers,
    chart_gpudirect, chart_samples, chart_crowd, chart_unexplained, chart_cpus;

/* What is wrong with a device, in a word or two; or NULL. */
const char *device_trouble(const struct judgement *judgement, size_t device);
const char *left_out_word(const struct unmeasured *item); /* "down" */

/* A device's nearest memory, numbered as in its rates: by hidden socket, else by node. */
static inline size_t chart_home(const struct device_answer *answer)
{
    return answer->by_domain ? answer->cpu_domain : answer->node;
}

/* Devices in cluster order. */
struct axis {
    size_t devices[MAX_DEVICES], count;
};

/* Shortened, and marked with its trouble. */
const char *device_label(struct chart *chart, const struct topology *topology, size_t device);
void chart_note_absent(struct chart *chart, const struct machine *machine);
/* Writes a "row" for each of the devices, and the chart's "size". */
void chart_device_rows(struct chart *chart, const struct topology *topology,
                       const struct device_set *devices, double across);

/* A heat map with a device to each row and each column. */
struct matrix {
    struct axis rows, columns;
    bool dense;   /* its cells have no room for figures */
    double scale; /* the value of the darkest colour */
};
/* Writes its rows and columns. With more than `most_columns` it is dense. */
struct matrix chart_matrix(struct chart *chart, const struct topology *topology,
                           const struct device_set *rows, const struct device_set *columns,
                           size_t most_columns, double scale);
/* Give the cells row by row. A value of NAN makes one grey. */
void chart_cell(struct chart *chart, const struct matrix *matrix, const char *text, size_t column,
                size_t row, double value);

/* Of an undetermined pair, the device with more such pairs is in doubt, or both if they tie. So one
 * lost device does not put a question mark on all the others. */
bool is_in_doubt(const struct topology *topology, size_t device);

#endif
