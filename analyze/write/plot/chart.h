/*
 * One chart's data file. A row is a kind, a text and some numbers; plots/NAME.gp says what each
 * kind means. Text reaches gnuplot only through these rows, never through a script.
 */
#ifndef TOPO_CHART_H
#define TOPO_CHART_H

#include "analyze/model/topology.h"

#include <stdio.h>

enum {
    CHART_NAME_LIMIT = 28, /* letters; a longer name would squeeze the chart itself */
    MOST_ROW_NUMBERS = 4,
};

struct chart_row {
    const char *kind, *text;
    size_t count;
    double numbers[MOST_ROW_NUMBERS];
};

struct chart {
    const struct judgement *judgement; /* the gallery's */
    struct pool pool; /* for rows, texts and scratch arrays; the gallery checks and frees it */
    struct chart_row *rows;
    size_t row_count, note_count;
    const char *title;
};

/* chart_row(chart, kind, text or NULL, number...) */
#define chart_row(chart, kind, text, ...)                                                          \
    chart_add_row(                                                                                 \
        chart, (struct chart_row){kind, text, COUNT_OF(((double[]){__VA_ARGS__})), {__VA_ARGS__}})
void chart_add_row(struct chart *chart, struct chart_row row);
void chart_write(const struct chart *chart, FILE *data);

void chart_title(struct chart *chart, const char *format, ...) PRINTF_LIKE(2, 3);
/* A paragraph under the chart, wrapped to its width. */
void chart_note(struct chart *chart, const char *format, ...) PRINTF_LIKE(2, 3);

/* Where to break a line of at most `limit` letters: between bracketed items, or else words. */
const char *text_line_end(const char *text, size_t limit);
size_t text_letters(const char *text); /* UTF-8 characters */
/* At most `limit` letters: the middle of a longer text gives way to an ellipsis. */
const char *text_shorten(const char *text, size_t limit, struct pool *pool);

#endif
