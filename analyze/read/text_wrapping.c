#include "analyze/read/text_wrapping.h"

#include "analyze/read/diagnose.h"
#include "analyze/read/text_catalog.h"

enum {
    TAB_STOP = 8,
    MIN_WRAPPED_LINES = 2, /* one may be a block of equally long lines, with damage among them */
};

enum wrap_style {
    WRAP_ANYWHERE, /* a terminal */
    WRAP_AFTER_BLANKS,
    WRAP_DROPPING_BLANKS, /* a mail */
    WRAP_STYLE_COUNT,
};

static size_t column_after(size_t column, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        column += text[i] == '\t' ? TAB_STOP - column % TAB_STOP : 1;
    return column;
}

static size_t width_of(const char *line)
{
    return column_after(0, line, strlen(line));
}

static bool is_full(const char *line, const char *next, size_t width, enum wrap_style style)
{
    if (!*line || !*next)
        return false;
    const bool ends_in_blank = strchr(" \t", line[strlen(line) - 1]) != NULL;
    const bool word_moved = style == (ends_in_blank ? WRAP_AFTER_BLANKS : WRAP_DROPPING_BLANKS);
    const size_t moved = word_moved ? strcspn(next, " \t") : 0;
    return column_after(width_of(line) + moved, next + moved, 1) > width;
}

/* Returns how many lines were in pieces. `first` becomes the index of the first such. */
static size_t rejoin(struct text *joined, const struct text *text, enum wrap_style style,
                     size_t *first, struct pool *pool)
{
    size_t width = 0, size = 1, wrapped = 0;
    for (size_t i = 0; i < text->line_count; i++) {
        width = width_of(text->lines[i]) > width ? width_of(text->lines[i]) : width;
        size += strlen(text->lines[i]) + 1;
    }
    char *end = pool_alloc(pool, size, 1);
    *joined = *text;
    joined->lines = pool_alloc(pool, text->line_count, sizeof *joined->lines);
    joined->line_count = 0;
    if (pool->exhausted)
        return 0;
    bool continues = false;
    for (size_t i = 0; i < text->line_count; i++) {
        const bool begins = !continues;
        if (begins)
            joined->lines[joined->line_count++] = end;
        end = stpcpy(end, text->lines[i]);
        continues =
            i + 1 < text->line_count && is_full(text->lines[i], text->lines[i + 1], width, style);
        if (!continues)
            end++;
        else if (style == WRAP_DROPPING_BLANKS)
            *end++ = ' ';
        if (begins && continues && wrapped++ == 0)
            *first = i;
    }
    return wrapped;
}

static bool reads_whole(const struct catalog *catalog, const struct catalog_entry *entry)
{
    struct run run = {0};
    struct claim claim = {0};
    struct error ignored;
    bool whole = catalog_read(catalog, entry, &run, &claim, &ignored) == 0;
    for (size_t i = 0; i < claim.note_count; i++)
        whole &= claim.notes[i].kind != CLAIM_DAMAGE;
    pool_free(&run.machine.pool);
    pool_free(&claim.machine.pool);
    return whole;
}

struct sought {
    const struct text_reader *reader; /* or NULL for any */
    bool measurements;
};

static bool is_readable(const struct text *text, struct sought sought, struct pool *pool)
{
    struct catalog catalog;
    struct error ignored;
    if (catalog_build(&catalog, text, pool, &ignored))
        return false;
    bool readable = false;
    for (size_t i = 0; i < catalog.count; i++) {
        const struct text_reader *reader = catalog.entries[i].reader;
        readable |= (!sought.reader || reader == sought.reader) &&
                    (!sought.measurements || reader->read_run);
    }
    for (size_t i = 0; readable && i < catalog.count; i++)
        readable = reads_whole(&catalog, &catalog.entries[i]);
    return readable;
}

static bool is_cause(const struct text *text, struct sought sought, struct error *error)
{
    for (enum wrap_style style = 0; style < WRAP_STYLE_COUNT; style++) {
        struct pool scratch = {0};
        struct text joined;
        size_t line = 0;
        const size_t wrapped = rejoin(&joined, text, style, &line, &scratch);
        const bool mends = wrapped >= (sought.reader ? MIN_WRAPPED_LINES : 1) &&
                           is_readable(&joined, sought, &scratch);
        pool_free(&scratch);
        if (mends) {
            word_wrapping(line, error);
            return true;
        }
    }
    return false;
}

void blame_wrapping(const struct text *text, const struct text_reader *reader, struct error *error)
{
    (void)is_cause(text, (struct sought){.reader = reader}, error);
}

int refuse_wrapped_measurements(const struct text *text, struct error *error)
{
    return is_cause(text, (struct sought){.measurements = true}, error) ? -1 : 0;
}
