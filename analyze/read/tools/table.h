/* The numbered matrices that bandwidth tools print, however they were pasted. */
#ifndef TOPO_TABLE_H
#define TOPO_TABLE_H

#include "analyze/read/text/reader.h"

struct table {
    size_t line; /* the number of its header's line */
    size_t column_count;
    size_t row_count; /* whole rows read */
    double *cells;    /* of those rows, with NAN for "N/A"; NULL for no table */
    bool cut_short;   /* it ends early, and no "..." says that this is meant */
    size_t stop_line; /* where it does */
};

enum table_shape {
    TABLE_ONE_ROW,
    TABLE_SQUARE,
};

/* As plain_line, for a "Device: " line that stops early, with its end if that is on the next line.
 */
const char *plain_device_line(const struct text *text, size_t line, char plain[PLAIN_LINE_SIZE]);

/* How many columns a header numbers. */
size_t table_width(const char *header);
/* The header that follows the title at line `title`, or NO_INDEX. */
size_t table_after(const struct text *text, size_t title);
/* The line after the last row of the table whose header is at `header`. */
size_t table_end(const struct text *text, size_t header);

int table_read(struct table *table, const struct reading *reading, size_t header,
               enum table_shape shape);

/* A number that is finite, not negative and no greater than any rate can be; or "N/A", as NAN. */
bool table_parse_cell(const char *word, double *value);

/* The error for a table that is cut short although the output goes on. */
int table_fail_short(const struct table *table, struct error *error);

/* NAN in a row that was not read. */
double table_cell(const struct table *table, size_t row, size_t column);

#endif
