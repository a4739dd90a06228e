#include "analyze/read/claims/smi_table.h"

#include "analyze/read/claims/smi_words.h"
#include "data/lib/starts_with.h"

enum {
    MAX_GAP_LINES = 4, /* of other text within the output: a title, or a job's other messages */
};

struct reader {
    struct smi_table *table;
    struct pool *scratch;
    struct claim *claim;
    struct error *error;
    struct smi_header header;
    size_t line;          /* from 1 */
    bool last_cut;        /* the text ends in this line, perhaps within a word */
    bool wrapped;         /* the next line holds the rest of its affinities */
    size_t unheaded_line; /* the first with a value under no heading, or 0 */
};

struct smi_cell *smi_table_cell(const struct smi_table *table, size_t a, size_t b)
{
    return &table->cells[a * MAX_DEVICES + b];
}

static size_t skip_filler(const struct text *text, size_t line)
{
    while (line < text->line_count && is_filler(text->lines[line]))
        line++;
    return line;
}

/* `topo -p2p` prints a like matrix, of OK and NS and without affinities. */
static bool starts_matrix(const struct text *text, size_t line)
{
    if (!strstr(text->lines[line], "GPU"))
        return false;
    struct smi_words words;
    struct smi_header header;
    smi_split(&words, text->lines[line]);
    if (!smi_parse_header(&header, &words))
        return false;
    if (header.affinity_count > 0 && strstr(text->lines[line], "Affinity") &&
        header.label_count > 1 && !header.has_other_columns)
        return true;

    const size_t next = skip_filler(text, line + 1);
    smi_split(&words, next < text->line_count ? text->lines[next] : "");
    const size_t label = smi_find_row_label(&words);
    struct smi_cell cell;
    if (label == NO_INDEX)
        return false;
    return header.affinity_count > 0 ||
           (label + 2 < words.count && smi_parse_cell(&cell, words.items[label + 2]));
}

/* The PIX of "PIX = Connection ...", or NULL. */
static const char *explained_cell(const struct smi_words *words)
{
    struct smi_cell cell;
    for (size_t at = 0; at + 1 < words->count; at++)
        if (strcmp(words->items[at + 1], "=") == 0)
            return smi_parse_cell(&cell, words->items[at]) || strcmp(words->items[at], "NV#") == 0
                       ? words->items[at]
                       : NULL;
    return NULL;
}

/* Where the label of "NIC0: mlx5_0" stands, perhaps behind a bullet or a prefix; or NO_INDEX. */
static size_t find_nic_name(const struct smi_words *words)
{
    if (words->count < 2 || !starts_with(words->items[words->count - 2], "NIC"))
        return NO_INDEX;
    const char *number = words->items[words->count - 2] + strlen("NIC");
    const size_t digits = strspn(number, DIGITS);
    return digits > 0 && strcmp(number + digits, ":") == 0 ? words->count - 2 : NO_INDEX;
}

bool smi_table_at(const struct text *text, size_t line, struct text_span *span)
{
    if (!starts_matrix(text, line))
        return false;
    *span = (struct text_span){line, line + 1, 0};

    struct smi_words words;
    struct smi_header header;
    bool in_legend = false;
    for (size_t gap = 0; gap <= MAX_GAP_LINES; gap++) {
        line = skip_filler(text, line + 1);
        if (line == text->line_count)
            break;
        smi_split(&words, text->lines[line]);
        const bool is_legend = explained_cell(&words) || find_nic_name(&words) != NO_INDEX;
        const bool is_row = !is_legend && smi_find_row_label(&words) != NO_INDEX;
        if (is_row ? in_legend : !is_legend && smi_parse_header(&header, &words))
            break;
        in_legend |= is_legend;
        if (is_row || is_legend) {
            span->end_line = line + 1;
            gap = 0;
        }
    }
    return true;
}

static size_t find_label(const struct smi_table *table, const char *label)
{
    for (size_t i = 0; i < table->device_count; i++)
        if (strcmp(table->devices[i].label, label) == 0)
            return i;
    return NO_INDEX;
}

static int add_label(struct reader *reader, const char *label)
{
    struct smi_table *table = reader->table;
    if (find_label(table, label) != NO_INDEX)
        return fail(reader->error, "line %zu: %s heads two columns; copy the matrix again",
                    reader->line, label);
    if (table->device_count == MAX_DEVICES)
        return fail(reader->error, "line %zu: more than %d devices; give one machine at a time",
                    reader->line, MAX_DEVICES);
    label = pool_printf(reader->scratch, "%s", label);
    table->devices[table->device_count++] =
        (struct smi_device){.label = label, .name = label, .node = UNKNOWN};
    return 0;
}

static int read_affinities(struct reader *reader, struct smi_device *device,
                           const char *const *values, size_t count)
{
    if (count > SMI_AFFINITY_COUNT && !reader->header.has_other_columns)
        return fail(reader->error, "line %zu: %s's row ends in \"%.40s\"; copy the matrix again",
                    reader->line, device->label, values[SMI_AFFINITY_COUNT]);
    const size_t headed = reader->header.affinity_count;
    if (count > headed && strspn(values[headed], DIGITS) > 0 && !reader->header.has_other_columns &&
        !reader->unheaded_line)
        reader->unheaded_line = reader->line;
    const struct smi_row_end end = {&reader->header, values, count, reader->last_cut,
                                    reader->wrapped};
    smi_read_affinities(device, &end, reader->scratch, reader->claim);
    return 0;
}

static size_t count_cells(const struct smi_words *words, size_t first, size_t column_count)
{
    struct smi_cell cell;
    size_t count = 0;
    while (first + count < words->count && smi_parse_cell(&cell, words->items[first + count]) &&
           (count < column_count || strcmp(words->items[first + count], "?") != 0))
        count++;
    return count;
}

static int fail_row(const struct reader *reader, const struct smi_words *words, size_t label,
                    size_t cell_count)
{
    const size_t wanted = reader->header.label_count, stop = label + 1 + cell_count;
    if (cell_count < wanted && stop < words->count && !strpbrk(words->items[stop], ",-") &&
        !smi_is_number(words->items[stop]))
        return fail(reader->error,
                    "line %zu: \"%.40s\" in %s's row is no path class; copy the matrix again",
                    reader->line, words->items[stop], words->items[label]);
    return fail(reader->error,
                "line %zu: %s's row has %zu cells under %zu columns; copy the matrix again, "
                "without clipping or wrapping its lines",
                reader->line, words->items[label], cell_count, wanted);
}

static size_t assign_row(struct reader *reader, const char *label)
{
    struct smi_table *table = reader->table;
    size_t row = find_label(table, label);
    if (row == NO_INDEX) {
        if (table->device_count == reader->header.label_count)
            claim_add_note(
                reader->claim, CLAIM_DAMAGE,
                "line %zu: %s has a row but no column, so the lines are clipped or wrapped and "
                "the lost cells are left out; copy it again",
                reader->line, label);
        if (add_label(reader, label))
            return NO_INDEX;
        row = table->device_count - 1;
    }
    if (table->devices[row].line) {
        error_set(reader->error, "line %zu: %s has a row on line %zu too; copy the matrix again",
                  reader->line, label, table->devices[row].line);
        return NO_INDEX;
    }
    table->devices[row].line = reader->line;
    return row;
}

static int read_row(struct reader *reader, const struct smi_words *words, size_t label)
{
    const size_t columns = reader->header.label_count;
    const size_t cell_count = count_cells(words, label + 1, columns);
    const size_t after = label + 1 + cell_count;
    /* A NIC's row repeats its column, so the loss of the last one costs little. */
    if (reader->last_cut && cell_count < columns && !smi_is_gpu(words->items[label]))
        return 0;
    if (cell_count != columns) {
        /* "GPU0 PIX with NIC0", below the matrix, is someone's remark on it. */
        const size_t known = find_label(reader->table, words->items[label]);
        const bool is_remark =
            known == NO_INDEX ? cell_count == 1 : reader->table->devices[known].line > 0;
        return is_remark ? 0 : fail_row(reader, words, label, cell_count);
    }
    const size_t row = assign_row(reader, words->items[label]);
    if (row == NO_INDEX)
        return -1;

    for (size_t column = 0; column < columns; column++) {
        struct smi_cell *cell = smi_table_cell(reader->table, row, column);
        (void)smi_parse_cell(cell, words->items[label + 1 + column]);
        if ((cell->kind == SMI_SELF) != (row == column))
            return fail(reader->error,
                        "line %zu: the X of %s's row is not in its own column; copy the matrix "
                        "again",
                        reader->line, words->items[label]);
    }
    struct smi_device *device = &reader->table->devices[row];
    if (reader->header.affinities_first) {
        reader->last_cut = false;
        return read_affinities(reader, device, words->items, label);
    }
    return read_affinities(reader, device, words->items + after, words->count - after);
}

static void read_nic_name(struct reader *reader, const char *label_and_colon, const char *name)
{
    struct smi_table *table = reader->table;
    const size_t nic =
        find_label(table, pool_printf(reader->scratch, "%.*s", (int)strlen(label_and_colon) - 1,
                                      label_and_colon));
    if (nic == NO_INDEX)
        return;
    bool damaged = smi_is_gpu(name) || (reader->last_cut && !strpbrk(name, DIGITS)) ||
                   (reader->last_cut && name[strlen(name) - 1] == '_');
    for (size_t i = 0; i < table->device_count; i++)
        damaged |= i != nic && strcmp(table->devices[i].name, name) == 0;
    if (damaged)
        claim_add_note(reader->claim, CLAIM_DAMAGE,
                       "line %zu: %s's name \"%.40s\" is cut short or repeated and is left out; "
                       "copy the legend again",
                       reader->line, table->devices[nic].label, name);
    else
        table->devices[nic].name = pool_printf(reader->scratch, "%s", name);
}

static int check_rows(struct reader *reader)
{
    const struct smi_table *table = reader->table;
    size_t last_row = 0, missing = NO_INDEX;
    for (size_t i = table->device_count; i-- > 0;) {
        if (table->devices[i].line == 0)
            missing = i;
        else if (table->devices[i].line > last_row)
            last_row = table->devices[i].line;
    }
    if (missing == NO_INDEX)
        return 0;
    const size_t line = last_row ? last_row : reader->line;
    const char *label = table->devices[missing].label;
    if (smi_is_gpu(label))
        return fail(reader->error,
                    "line %zu: the matrix ends here with no readable row for %s; copy all of it "
                    "again",
                    line, label);
    claim_add_note(reader->claim, CLAIM_DAMAGE,
                   "line %zu: the matrix ends here with no row for %s, so some paths between NICs "
                   "are unknown; copy all of it again",
                   line, label);
    return 0;
}

static int read_header(struct reader *reader, const struct smi_words *words)
{
    (void)smi_parse_header(&reader->header, words);
    for (size_t i = 0; i < reader->header.label_count; i++)
        if (add_label(reader, reader->header.labels[i]))
            return -1;
    reader->table->cells =
        pool_alloc(reader->scratch, (size_t)MAX_DEVICES * MAX_DEVICES, sizeof(struct smi_cell));
    return reader->table->cells ? 0 : fail_no_memory(reader->error);
}

/* The legend of `topo -mp` stops at PIX, which comes just before NV#. */
static int read_line(struct reader *reader, const struct smi_words *words)
{
    const char *explained = explained_cell(words);
    const size_t nic = find_nic_name(words), label = smi_find_row_label(words);
    if (explained && strcmp(explained, "PIX") == 0)
        reader->table->pcie_only = !reader->last_cut;
    else if (starts_with(explained, "NV"))
        reader->table->pcie_only = false;
    else if (nic != NO_INDEX)
        read_nic_name(reader, words->items[nic], words->items[nic + 1]);
    else if (!explained && label != NO_INDEX)
        return read_row(reader, words, label);
    return 0;
}

int smi_table_read(struct smi_table *table, const struct reading *reading, struct claim *claim)
{
    const struct text *text = reading->text;
    const struct text_span span = reading->span;
    struct reader reader = {table, reading->scratch, claim, reading->error,
                            .line = reading_line(reading)};
    struct smi_words words;
    smi_split(&words, text->lines[span.first_line]);
    if (read_header(&reader, &words))
        return -1;

    size_t wrapped_line = 0;
    for (size_t i = span.first_line + 1; i < span.end_line; i++) {
        reader.line = text->numbers[i];
        reader.last_cut = text->ends_mid_line && i + 1 == text->line_count;
        reader.wrapped = i + 1 < text->line_count && holds_only_numbers(text->lines[i + 1]);
        smi_split(&words, text->lines[i]);
        if (reader.wrapped && smi_find_row_label(&words) != NO_INDEX && !wrapped_line)
            wrapped_line = reader.line;
        if (read_line(&reader, &words))
            return -1;
    }
    if (wrapped_line)
        claim_add_note(claim, CLAIM_DAMAGE,
                       "line %zu: the lines are wrapped, so the last affinities are left out; "
                       "redirect nvidia-smi's output to a file, and give that",
                       wrapped_line);
    else if (reader.unheaded_line)
        claim_add_note(claim, CLAIM_DAMAGE,
                       "line %zu: the header is cut short or wrapped, so the last affinities are "
                       "left out; redirect nvidia-smi's output to a file, and give that",
                       reader.unheaded_line);
    table->pcie_only |= span.first_line > 0 && strstr(text->lines[span.first_line - 1], "topo -mp");
    return check_rows(&reader);
}
