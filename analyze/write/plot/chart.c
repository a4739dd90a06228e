#include "analyze/write/plot/chart.h"

#include "data/lib/starts_with.h"

#include <math.h>
#include <string.h>

enum {
    NOTE_LETTERS = 120, /* what fits the narrowest picture of plots/frame.gp */
    NEAR_END = 20,      /* a line may end this much short, to keep a bracketed item whole */
};

static bool continues_letter(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t text_letters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += !continues_letter(*text);
    return count;
}

static const char *skip_letters(const char *text, size_t count)
{
    for (; *text && count > 0; count--)
        for (text++; continues_letter(*text);)
            text++;
    return text;
}

const char *text_shorten(const char *text, size_t limit, struct pool *pool)
{
    const size_t letters = text_letters(text);
    if (letters <= limit)
        return text;
    const size_t head = limit / 2, tail = limit - head - 1;
    return pool_printf(pool, "%.*s…%s", (int)(skip_letters(text, head) - text), text,
                       skip_letters(text, letters - tail));
}

/* gnuplot reads a quoted field as it is, but for octal escapes. */
static void write_text(FILE *data, const char *text)
{
    fputc('"', data);
    if (!text || !*text)
        text = " "; /* it would read "" as the start of a longer field */
    for (; *text; text++) {
        const unsigned char byte = (unsigned char)*text;
        if (byte == '"' || byte == '\\')
            fprintf(data, "\\%03o", byte);
        else if (starts_with(text, "&#") || starts_with(text, "]]>"))
            fprintf(data, "%c\u200b", byte); /* its SVG driver would leave these unescaped */
        else
            fputc(byte < ' ' ? ' ' : byte, data);
    }
    fputc('"', data);
}

void chart_add_row(struct chart *chart, struct chart_row row)
{
    POOL_APPEND(&chart->pool, chart->rows, chart->row_count, row);
}

static void write_row(FILE *data, const struct chart_row *row)
{
    fprintf(data, "%s\t", row->kind);
    write_text(data, row->text);
    for (size_t i = 0; i < row->count; i++)
        fprintf(data, isfinite(row->numbers[i]) ? "\t%.6g" : "\tNaN", row->numbers[i]);
    fputc('\n', data);
}

/* Each kind is a data set of its own, since gnuplot is slow to pass over a row that a layer does
 * not draw. */
void chart_write(const struct chart *chart, FILE *data)
{
    const struct chart_row *const end = chart->rows + chart->row_count;
    for (const struct chart_row *first = chart->rows; first < end; first++) {
        const struct chart_row *row = first;
        while (row > chart->rows && strcmp(row[-1].kind, first->kind) != 0)
            row--;
        if (row > chart->rows) /* an earlier row has its kind */
            continue;
        for (row = first; row < end; row++)
            if (strcmp(row->kind, first->kind) == 0)
                write_row(data, row);
        fputs("\n\n", data);
    }
}

void chart_title(struct chart *chart, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    chart->title = pool_vprintf(&chart->pool, format, arguments);
    va_end(arguments);
    chart_row(chart, "title", chart->title, 0);
}

const char *text_line_end(const char *text, size_t limit)
{
    const char *end = skip_letters(text, limit), *space = NULL, *after_bracket = NULL;
    for (const char *at = text; *end && at < end; at++) {
        if (at[1] == ' ')
            space = at + 1;
        if (at + 2 <= end && end - at < NEAR_END && starts_with(at, "), "))
            after_bracket = at + 2;
    }
    return after_bracket ? after_bracket : space ? space : end;
}

void chart_note(struct chart *chart, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pool_vprintf(&chart->pool, format, arguments);
    va_end(arguments);
    while (*text) {
        const char *end = text_line_end(text, NOTE_LETTERS);
        chart_row(chart, "note", pool_printf(&chart->pool, "%.*s", (int)(end - text), text),
                  (double)chart->note_count);
        chart->note_count++;
        text = end + strspn(end, " ");
    }
}
