/* Headings, paragraphs and tables that come out as plain text or as HTML. */
#ifndef TOPO_SHEET_H
#define TOPO_SHEET_H

#include "analyze/write/plot/page.h"

struct sheet {
    FILE *stream;
    struct web_page *page; /* NULL for plain text */
    struct pool *pool;
    bool has_lead, has_heading;
};

/* The first row and the first column are headings. A row with only that heads those below it. */
struct grid {
    const char **cells;
    size_t cell_count, width;
};

void sheet_heading(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2, 3);
/* The first one has the news, and stands out on a page. */
void sheet_paragraph(struct sheet *sheet, const char *format, ...) PRINTF_LIKE(2, 3);
/* A text under its subject, such as a run. In plain text, NULL continues the last subject. */
void sheet_entry(struct sheet *sheet, const char *subject, const char *text, bool fault);
/* Cells fill the grid row by row. */
void sheet_cell(struct sheet *sheet, struct grid *grid, const char *text);
void sheet_table(struct sheet *sheet, const struct grid *grid);

#endif
