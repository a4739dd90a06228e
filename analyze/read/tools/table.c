#include "analyze/read/tools/table.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_STRAY_LINES = 3,  /* a warning that another process printed, or a code fence */
    MAX_FILLER_LINES = 8, /* blank lines and Markdown rules */
    MAX_WORDS = MAX_DEVICES + 3,
    PRINTED_DECIMALS = 2,
};

static const double MAX_GB_PER_S = 1e6; /* a hundred times the fastest GPU memory */

#define REMEDY "; copy the tool's output again"

struct words {
    char text[PLAIN_LINE_SIZE];
    const char *items[MAX_WORDS];
    size_t count;
};

const char *plain_device_line(const struct text *text, size_t line, char plain[PLAIN_LINE_SIZE])
{
    char both[PLAIN_LINE_SIZE];
    const char *next = line + 1 < text->line_count ? text->lines[line + 1] : "";
    const bool continues = !strstr(next, "Device:") && !strstr(next, "Access");
    (void)snprintf(both, sizeof both, "%s%s", text->lines[line], continues ? next : "");
    return plain_line(both, plain);
}

static void split_words(const char *line, struct words *words)
{
    static const char separators[] = " ,;\"";
    plain_line(line, words->text);
    words->count = 0;
    char *rest = NULL;
    for (char *word = strtok_r(words->text, separators, &rest); word && words->count < MAX_WORDS;
         word = strtok_r(NULL, separators, &rest))
        words->items[words->count++] = word;
}

static bool is_index(const char *word, size_t index)
{
    return word[strspn(word, DIGITS)] == '\0' && strtoul(word, NULL, 10) == index;
}

bool table_parse_cell(const char *word, double *value)
{
    *value = NAN;
    if (strcmp(word, "N/A") == 0)
        return true;
    char *end;
    *value = strtod(word, &end);
    return strspn(word, DIGITS) > 0 && !strpbrk(word, "xX") && *end == '\0' &&
           *value <= MAX_GB_PER_S;
}

/* Is most of the line numbers? */
static bool is_table_line(const char *line)
{
    if (!strpbrk(line, DIGITS))
        return false;
    struct words words;
    split_words(line, &words);
    size_t numbers = 0;
    double value;
    for (size_t i = 0; i < words.count; i++)
        numbers += table_parse_cell(words.items[i], &value);
    const bool is_pair = words.count == 2 && numbers == 1;
    if (is_pair) /* the header of one GPU, or its damaged row; not "run 2" */
        return strcmp(words.items[0], "DD") == 0 || is_index(words.items[0], 0);
    return 2 * numbers > words.count;
}

static bool is_title(const char *line)
{
    static const char *const words[] = {"Matrix",      "(GB/s)",        "Running",       "SUM",
                                        "directional", "Device Access", "Numa Distance", NULL};
    const bool ends_wrapped_title = starts_with(line + strspn(line, " \t"), "(GB/s)");
    return !ends_wrapped_title && find_words(line, words);
}

/* The first line from `from` on that is part of a table. A title ends the search. */
static size_t next_table_line(const struct text *text, size_t from)
{
    size_t strays = 0, fillers = 0;
    for (size_t i = from; i < text->line_count; i++) {
        const char *line = text->lines[i];
        if (is_title(line))
            break;
        if (is_table_line(line))
            return i;
        if (is_filler(line) ? ++fillers > MAX_FILLER_LINES : ++strays > MAX_STRAY_LINES)
            break;
    }
    return NO_INDEX;
}

size_t table_after(const struct text *text, size_t title)
{
    return next_table_line(text, title + 1);
}

size_t table_end(const struct text *text, size_t header)
{
    size_t end = header + 1;
    for (size_t next; (next = next_table_line(text, end)) != NO_INDEX;)
        end = next + 1;
    return end;
}

static size_t corner_words(const struct words *header)
{
    return header->count > 0 && strspn(header->items[0], DIGITS) == 0;
}

size_t table_width(const char *header)
{
    struct words words;
    split_words(header, &words);
    return words.count - corner_words(&words);
}

static int read_header(struct table *table, const char *line, struct error *error)
{
    struct words words;
    split_words(line, &words);
    const size_t corner = corner_words(&words);
    table->column_count = words.count - corner;
    for (size_t i = 0; i < table->column_count; i++)
        if (!is_index(words.items[corner + i], i))
            return fail(error,
                        "line %zu: the matrix's header has \"%.20s\" where GPU %zu belongs" REMEDY,
                        table->line, words.items[corner + i], i);
    if (table->column_count > MAX_DEVICES)
        return fail(error, "line %zu: more than %d GPUs; give the output of one machine",
                    table->line, MAX_DEVICES);
    return 0;
}

/* What people write on the diagonal, where a GPU meets itself. */
static bool is_blanked(const char *word)
{
    static const char *const marks[] = {"\xe2\x80\x94", "\xe2\x80\x93", "X", "x", "n/a", "NA"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcmp(word, marks[i]) == 0)
            return true;
    return word[strspn(word, "-")] == '\0';
}

/* Where the text ends, or a lone number follows, a line may end in half a number or "N/A". */
static bool is_last_cell_cut(const struct text *text, size_t line, const char *cell)
{
    const char *point = strchr(cell, '.');
    if (point ? strlen(point + 1) >= PRINTED_DECIMALS : !strcmp(cell, "N/A") || is_blanked(cell))
        return false;
    if (line + 1 == text->line_count)
        return text->ends_mid_line;
    const char *next = text->lines[line + 1];
    return *next && next[strspn(next, DIGITS ".")] == '\0';
}

/* Gives 1 for a whole row, and 0 for one that the end of the table cuts short. */
static int read_row(struct table *table, const struct text *text, size_t line,
                    enum table_shape shape, struct error *error)
{
    struct words row;
    split_words(text->lines[line], &row);
    if (row.count == 0 || !is_index(row.items[0], table->row_count))
        return fail(error, "line %zu: row %zu of the matrix should stand here" REMEDY,
                    text->numbers[line], table->row_count);
    size_t count = row.count - 1;
    count -= count == table->column_count && is_last_cell_cut(text, line, row.items[count]);
    if (count < table->column_count && next_table_line(text, line + 1) == NO_INDEX)
        return 0;
    if (count != table->column_count)
        return fail(error, "line %zu: row %zu has %zu values, but the header names %zu GPUs" REMEDY,
                    text->numbers[line], table->row_count, count, table->column_count);
    double *cells = table->cells + table->row_count * table->column_count;
    for (size_t i = 0; i < table->column_count; i++)
        if (shape == TABLE_SQUARE && i == table->row_count && is_blanked(row.items[i + 1]))
            cells[i] = NAN;
        else if (!table_parse_cell(row.items[i + 1], &cells[i]))
            return fail(error, "line %zu: \"%.20s\" in column %zu is not a rate" REMEDY,
                        text->numbers[line], row.items[i + 1], i);
    return 1;
}

/* A row beyond the last column shows that the lines have lost their right ends. */
static int refuse_extra_row(const struct table *table, const struct text *text, size_t last,
                            struct error *error)
{
    const size_t line = next_table_line(text, last + 1);
    if (line == NO_INDEX)
        return 0;
    struct words row;
    split_words(text->lines[line], &row);
    if (row.count != table->column_count + 1 || !is_index(row.items[0], table->row_count))
        return 0;
    return fail(error, "line %zu: row %zu has no column, so the lines are clipped" REMEDY,
                text->numbers[line], table->row_count);
}

int table_read(struct table *table, const struct reading *reading, size_t header,
               enum table_shape shape)
{
    const struct text *text = reading->text;
    struct error *error = reading->error;
    *table = (struct table){.line = text->numbers[header]};
    if (read_header(table, text->lines[header], error))
        return -1;
    const size_t rows = shape == TABLE_SQUARE ? table->column_count : 1;
    table->cells = pool_alloc(reading->scratch, rows * table->column_count, sizeof *table->cells);
    if (!table->cells)
        return fail_no_memory(error);

    size_t last = header;
    for (; table->row_count < rows; table->row_count++) {
        const size_t line = next_table_line(text, last + 1);
        const int status = line == NO_INDEX ? 0 : read_row(table, text, line, shape, error);
        if (status < 0)
            return -1;
        if (status == 0) {
            table->cut_short = line != NO_INDEX || last + 1 == text->line_count ||
                               !is_ellipsis(text->lines[last + 1]);
            table->stop_line = text->numbers[line != NO_INDEX ? line : last];
            return 0;
        }
        last = line;
    }
    return shape == TABLE_SQUARE ? refuse_extra_row(table, text, last, error) : 0;
}

int table_fail_short(const struct table *table, struct error *error)
{
    return fail(error,
                "line %zu: the matrix breaks off before the end of row %zu, yet the output "
                "goes on" REMEDY,
                table->stop_line, table->row_count);
}

double table_cell(const struct table *table, size_t row, size_t column)
{
    return row < table->row_count ? table->cells[row * table->column_count + column] : NAN;
}
