#include "analyze/write/compare/sheet.h"

#include "analyze/write/words/prose.h"

#include <string.h>

enum {
    TABLE_LETTERS = 124, /* room for three columns of shapes */
    CELL_LETTERS = 27,
    GUTTER = 3,
};

/* Prints a text over lines of `width` letters, one line a call; gives what is left. */
static const char *print_line(FILE *stream, const char *text, size_t width, size_t *letters)
{
    const char *end = text_line_end(text, width);
    fwrite(text, 1, (size_t)(end - text), stream);
    *letters = text_letters(text) - text_letters(end);
    return end + strspn(end, " ");
}

void sheet_heading(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pool_vprintf(sheet->pool, format, arguments);
    va_end(arguments);
    if (sheet->page)
        page_element(sheet->page, "h2", "%s", text);
    else
        fprintf(sheet->stream, "\n%s\n", text);
    sheet->has_heading = true;
}

void sheet_paragraph(struct sheet *sheet, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pool_vprintf(sheet->pool, format, arguments);
    va_end(arguments);
    if (sheet->page)
        page_element(sheet->page, sheet->has_lead ? "p" : "p class=\"lead\"", "%s", text);
    else
        write_wrapped(sheet->stream, sheet->has_heading ? "  " : "", text);
    sheet->has_lead = true;
}

void sheet_entry(struct sheet *sheet, const char *subject, const char *text, bool fault)
{
    if (sheet->page) {
        page_finding(sheet->page, subject, text, fault);
        return;
    }
    if (subject)
        fprintf(sheet->stream, "  %s\n", subject);
    write_wrapped(sheet->stream, "    - ", text);
}

void sheet_cell(struct sheet *sheet, struct grid *grid, const char *text)
{
    POOL_APPEND(sheet->pool, grid->cells, grid->cell_count, text);
}

static size_t column_letters(const struct grid *grid, size_t column)
{
    size_t longest = 1;
    for (size_t cell = column; cell < grid->cell_count; cell += grid->width) {
        const size_t letters = text_letters(grid->cells[cell]);
        longest = letters > longest ? letters : longest;
    }
    return longest < CELL_LETTERS || column == 0 ? longest : CELL_LETTERS;
}

/* The heading column, and the columns from `first` up to `end`. */
struct block {
    size_t first, end;
    const size_t *widths;
};

/* It uses up `cells`, and goes on to further lines until all are printed. */
static void print_row(FILE *stream, const char **cells, const struct block *block)
{
    for (bool more = true; more; fputc('\n', stream)) {
        more = false;
        size_t padding = 2;
        for (size_t i = 0; i < block->end; i = i == 0 ? block->first : i + 1) {
            size_t letters = 0;
            if (*cells[i]) {
                fprintf(stream, "%*s", (int)padding, "");
                cells[i] = print_line(stream, cells[i], block->widths[i], &letters);
                padding = 0;
            }
            padding += block->widths[i] - letters + GUTTER;
            more |= *cells[i] != '\0';
        }
    }
}

/* A table too wide for a terminal goes on below, with its headings again. */
static void print_table(struct sheet *sheet, const struct grid *grid)
{
    size_t *widths = pool_alloc(sheet->pool, grid->width, sizeof *widths);
    const char **row = pool_alloc(sheet->pool, grid->width, sizeof *row);
    if (!widths || !row)
        return;
    for (size_t i = 0; i < grid->width; i++)
        widths[i] = column_letters(grid, i);
    for (struct block block = {1, 1, widths}; block.first < grid->width; block.first = block.end) {
        size_t used = 2 + widths[0];
        do
            used += GUTTER + widths[block.end++];
        while (block.end < grid->width && used + widths[block.end] <= TABLE_LETTERS);
        if (block.first > 1)
            fputc('\n', sheet->stream);
        for (size_t cell = 0; cell + grid->width <= grid->cell_count; cell += grid->width) {
            memcpy(row, &grid->cells[cell], grid->width * sizeof *row);
            print_row(sheet->stream, row, &block);
        }
    }
}

void sheet_table(struct sheet *sheet, const struct grid *grid)
{
    if (!sheet->page) {
        print_table(sheet, grid);
        return;
    }
    page_markup(sheet->page, "<div class=\"wide\"><table class=\"figures\">\n");
    for (size_t cell = 0; cell < grid->cell_count - grid->cell_count % grid->width; cell++) {
        const size_t column = cell % grid->width;
        if (column == 0)
            page_markup(sheet->page, *grid->cells[cell + 1] ? "<tr>" : "<tr class=\"group\">");
        page_element(sheet->page, column == 0 || cell < grid->width ? "th" : "td", "%s",
                     grid->cells[cell]);
        page_markup(sheet->page, column + 1 == grid->width ? "</tr>\n" : "");
    }
    page_end_table(sheet->page);
}
