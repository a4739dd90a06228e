#include "analyze/read/claims/gpu_matrix.h"

enum {
    MAX_STRAY_LINES = 3, /* a warning that another process printed, or a code fence */
};

/* Words before the first column, such as a table's corner, are passed over. */
static size_t count_columns(const struct smi_words *words)
{
    size_t first = 0;
    while (first < words->count && !smi_is_gpu(words->items[first]))
        first++;
    for (size_t at = first; at < words->count; at++)
        if (!smi_is_gpu(words->items[at]))
            return 0;
    return words->count - first;
}

/* The next row after `line`, or NO_INDEX. */
static size_t next_row(const struct text *text, size_t line, struct smi_words *row)
{
    for (size_t strays = 0; ++line < text->line_count && strays <= MAX_STRAY_LINES;) {
        if (is_filler(text->lines[line]))
            continue;
        smi_split(row, text->lines[line]);
        if (count_columns(row) > 0)
            break;
        if (row->count > 1 && smi_is_gpu(row->items[0]) && *row->items[1] != ':')
            return line;
        strays++;
    }
    return NO_INDEX;
}

size_t gpu_matrix_at(const struct text *text, size_t header, struct smi_words *first_row)
{
    if (!strstr(text->lines[header], "GPU"))
        return 0;
    smi_split(first_row, text->lines[header]);
    const size_t count = count_columns(first_row);
    return count > 0 && next_row(text, header, first_row) != NO_INDEX ? count : 0;
}

size_t gpu_matrix_end(const struct text *text, size_t header)
{
    struct smi_words row;
    size_t last = header;
    for (size_t left = gpu_matrix_at(text, header, &row), next;
         left > 0 && (next = next_row(text, last, &row)) != NO_INDEX; left--)
        last = next;
    return last + 1;
}

/* Unlike a remark that someone put behind the row. */
static bool is_cell(const char *word)
{
    return word[strspn(word, DIGITS "/ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0' ||
           strcmp(word, "True") == 0 || strcmp(word, "False") == 0;
}

int gpu_matrix_read(struct gpu_matrix *matrix, const struct reading *reading, size_t header)
{
    const struct text *text = reading->text;
    struct pool *pool = reading->scratch;
    struct error *error = reading->error;
    struct smi_words words;
    smi_split(&words, text->lines[header]);
    matrix->line = text->numbers[header];
    const size_t count = matrix->count = count_columns(&words);
    if (count == 0)
        return fail(error, "line %zu: the matrix's header is damaged or wrapped; copy it again",
                    matrix->line);
    if (count > MAX_DEVICES)
        return fail(error, "line %zu: more than %d GPUs; give one machine at a time", matrix->line,
                    MAX_DEVICES);
    for (size_t i = 0; i < count; i++)
        matrix->names[i] = pool_printf(pool, "%s", words.items[words.count - count + i]);
    matrix->cells = pool_alloc(pool, count * count, sizeof *matrix->cells);
    if (!matrix->cells)
        return fail_no_memory(error);

    size_t line = header;
    for (size_t row = 0; row < count; row++) {
        const size_t next = next_row(text, line, &words);
        if (next == NO_INDEX || strcmp(words.items[0], matrix->names[row]) != 0)
            return fail(error, "line %zu: %s's row should follow; copy all of the matrix again",
                        text->numbers[line], matrix->names[row]);
        line = next;
        if (words.count <= count || (words.count > count + 1 && is_cell(words.items[count + 1])))
            return fail(error,
                        "line %zu: %s's row has %zu cells under %zu columns; copy the matrix again",
                        text->numbers[line], matrix->names[row], words.count - 1, count);
        for (size_t column = 0; column < count; column++)
            matrix->cells[row * count + column] = pool_printf(pool, "%s", words.items[column + 1]);
    }
    const size_t extra = next_row(text, line, &words);
    if (extra != NO_INDEX && words.count == count + 1 && is_cell(words.items[count]))
        return fail(error,
                    "line %zu: %s's row has no column, so the lines are clipped; copy the matrix "
                    "again",
                    text->numbers[extra], words.items[0]);
    return pool_check(pool, error);
}

int gpu_matrix_apply(const struct gpu_matrix *matrix, cell_reader *read_cell, int meaning,
                     struct claim *claim, struct error *error)
{
    size_t gpus[MAX_DEVICES];
    for (size_t a = 0; a < matrix->count; a++) {
        if ((gpus[a] = machine_find_device(&claim->machine, matrix->names[a])) == NO_INDEX) {
            claim_add_note(claim, CLAIM_DAMAGE,
                           "line %zu: only this matrix has %s, so it is left out; give each "
                           "machine's output by itself",
                           matrix->line, matrix->names[a]);
            return 0;
        }
    }
    for (size_t a = 0; a < matrix->count; a++) {
        for (size_t b = 0; b < matrix->count; b++) {
            const char *cell = matrix->cells[a * matrix->count + b];
            struct claimed_pair pair = *claim_pair(claim, gpus[a], gpus[b]);
            if (gpus[a] != gpus[b] && !read_cell(&pair, meaning, cell))
                return fail(error,
                            "line %zu: \"%.20s\" in %s's row does not belong in this matrix; copy "
                            "the output again",
                            matrix->line, cell, matrix->names[a]);
            claim_set_pair(claim, gpus[a], gpus[b], pair);
        }
    }
    return 0;
}
