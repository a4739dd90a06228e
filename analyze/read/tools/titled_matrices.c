#include "analyze/read/tools/titled_matrices.h"

size_t titled_matrix_at(const struct matrix_format *format, const struct text *text, size_t line,
                        size_t *title)
{
    char plain[PLAIN_LINE_SIZE];
    *title = format->title_of(plain_line(text->lines[line], plain));
    return *title == NO_INDEX ? NO_INDEX : table_after(text, line);
}

/* An output ends where a title repeats. */
bool titled_matrices_find(const struct matrix_format *format, const struct text *text, size_t from,
                          struct text_span *span)
{
    char plain[PLAIN_LINE_SIZE];
    unsigned seen = 0;
    span->first_line = NO_INDEX;
    for (size_t i = from, title; i < text->line_count; i++) {
        if (!find_words(text->lines[i], format->keywords))
            continue;
        const size_t header = titled_matrix_at(format, text, i, &title);
        const unsigned bit = header != NO_INDEX && title < format->title_count ? 1U << title : 0;
        if (seen & bit || format->starts_output(plain_line(text->lines[i], plain))) {
            if (seen & format->rate_titles)
                break;
            seen = 0;
            span->first_line = i;
        }
        if (span->first_line == NO_INDEX &&
            (header != NO_INDEX || find_words(text->lines[i], format->parts)))
            span->first_line = i;
        if (header != NO_INDEX)
            span->end_line = table_end(text, header);
        seen |= bit;
    }
    return seen & format->rate_titles;
}

int titled_matrices_read(const struct matrix_format *format, struct table *tables,
                         struct import *import)
{
    const struct reading *reading = import->reading;
    struct table *last = NULL;
    for (size_t i = reading->span.first_line, title; i < reading->span.end_line; i++) {
        const size_t header = titled_matrix_at(format, reading->text, i, &title);
        if (header != NO_INDEX && last && last->cut_short)
            return table_fail_short(last, reading->error);
        if (header == NO_INDEX || title >= format->title_count)
            continue;
        last = &tables[title];
        if (table_read(last, reading, header, TABLE_SQUARE) || import_count_gpus(import, last))
            return -1;
        import->cut_short = last->cut_short;
    }
    return 0;
}
