#include "analyze/read/text_wrapping.h"

#include "analyze/read/diagnose.h"

enum {
    TAB_STOP = 8,
    LIKE_START_LENGTH = 3,       /* a line that starts as the last did is new; "| " may be chance */
    MAX_REREAD_BYTES = 16 << 20, /* of one file: about a second's work */
};

enum wrap_style {
    WRAP_ANYWHERE, /* a terminal */
    WRAP_AFTER_BLANKS,
    WRAP_DROPPING_BLANK,  /* a mail */
    WRAP_DROPPING_BLANKS, /* all between two columns of a table */
    WRAP_STYLE_COUNT,
};

struct wrapping {
    const char *const *lines;
    const size_t *widths;
    size_t line_count;
    size_t width;
    enum wrap_style style;
};

static size_t column_after(size_t column, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        column += text[i] == '\t' ? TAB_STOP - column % TAB_STOP : 1;
    return column;
}

/* Did what starts the next line not fit on this one? `whole` is this one's first piece. */
static bool runs_on(const struct wrapping *wrapping, size_t index, const char *whole)
{
    if (index + 1 == wrapping->line_count)
        return false;
    const char *line = wrapping->lines[index], *next = wrapping->lines[index + 1];
    const size_t width = wrapping->widths[index];
    if (!*line || !*next || is_ellipsis(next) || width > wrapping->width ||
        wrapping->widths[index + 1] > wrapping->width)
        return false;
    const size_t word = strcspn(next, " \t");
    if (word > 0 && strncmp(next, whole, LIKE_START_LENGTH) == 0)
        return false;
    const bool ends_in_blank = strchr(" \t", line[strlen(line) - 1]) != NULL;
    const bool word_moved = ends_in_blank ? wrapping->style == WRAP_AFTER_BLANKS
                                          : wrapping->style >= WRAP_DROPPING_BLANK;
    if (!word_moved)
        return column_after(width, next, 1) > wrapping->width;
    const size_t dropped = wrapping->style == WRAP_DROPPING_BLANKS ? TAB_STOP : !ends_in_blank;
    return column_after(width + dropped + word, next + word, 1) > wrapping->width;
}

/* Returns the first line that was in pieces, or NO_INDEX. */
static size_t rejoin(char *joined, const struct wrapping *wrapping)
{
    size_t first = NO_INDEX;
    for (size_t i = 0; i < wrapping->line_count; i++) {
        const size_t start = i;
        for (; runs_on(wrapping, i, wrapping->lines[start]); i++) {
            joined = stpcpy(joined, wrapping->lines[i]);
            if (wrapping->style >= WRAP_DROPPING_BLANK && wrapping->widths[i] < wrapping->width)
                *joined++ = ' ';
        }
        joined = stpcpy(stpcpy(joined, wrapping->lines[i]), "\n");
        if (i > start && first == NO_INDEX)
            first = start;
    }
    return first;
}

size_t content_of(const struct run *run, const struct claim *claim)
{
    return (run ? run->machine.device_count + run->sample_count : 0) +
           (claim ? claim->machine.device_count : 0);
}

static bool can_read(const struct catalog *catalog, const struct catalog_entry *entry,
                     bool undamaged, size_t min_content)
{
    struct run run = {0};
    struct claim claim = {0};
    struct error ignored;
    const bool readable = catalog_read(catalog, entry, &run, &claim, &ignored) == 0 &&
                          !(undamaged && claim_is_damaged(&claim)) &&
                          content_of(&run, &claim) >= min_content;
    pool_free(&run.machine.pool);
    pool_free(&claim.machine.pool);
    return readable;
}

static bool holds(const struct catalog *catalog, struct sought sought)
{
    bool found = false;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct text_reader *reader = catalog->entries[i].reader;
        found |= (!sought.reader || reader == sought.reader) &&
                 (!sought.measurements || reader->read_run);
    }
    return found && (sought.fewer_runs_than == 0 || catalog->count < sought.fewer_runs_than);
}

static bool is_readable(const char *bytes, const struct catalog *original, struct sought sought)
{
    struct pool pool = {0};
    struct text text;
    struct catalog catalog;
    struct error ignored;
    bool readable = text_decode(&text, &pool, bytes, strlen(bytes), &ignored) == 0 &&
                    catalog_build(&catalog, &text, &pool, &ignored) == 0 && holds(&catalog, sought);
    readable = readable && (!sought.longer || catalog.count == original->count);
    for (size_t i = 0; readable && i < catalog.count; i++) {
        const bool must_grow = sought.longer && sought.longer == &original->entries[i];
        readable = can_read(&catalog, &catalog.entries[i], sought.undamaged,
                            must_grow ? sought.content + 1 : 0);
    }
    pool_free(&pool);
    return readable;
}

/* A window is as wide as some line, or one blank wider. Gives 0 if none is below `limit`. */
static size_t next_width(const struct wrapping *wrapping, size_t limit)
{
    size_t next = 0;
    for (size_t i = 0; i < wrapping->line_count; i++) {
        const size_t width = wrapping->widths[i] + (wrapping->widths[i] + 1 < limit);
        next = width < limit && width > next ? width : next;
    }
    return next;
}

/* Prose beside a paste may be wider than the window was, but no line of the tool's can be. */
static size_t widest_output(const struct catalog *catalog, const size_t *widths)
{
    size_t widest = 1;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        for (size_t line = entry->span.first_line; line < entry->span.end_line; line++) {
            const size_t width = widths[entry->stream->file_lines[line]];
            widest = width > widest ? width : widest;
        }
    }
    return widest;
}

/* How many widths there is time for, given that each of a fleet's hosts may fail in turn. */
static size_t affordable_widths(const struct catalog *catalog)
{
    const size_t readings = WRAP_STYLE_COUNT * (catalog->count > 0 ? catalog->count : 1);
    return MAX_REREAD_BYTES / readings / (catalog->text.size + 1);
}

/* The first wrapped line, or NO_INDEX. */
static size_t try_widths(const struct catalog *catalog, const char *const *lines,
                         struct sought sought, struct pool *pool)
{
    const struct text *text = &catalog->text;
    size_t *widths = pool_alloc(pool, text->line_count, sizeof *widths);
    char *joined = pool_alloc(pool, text->size + sizeof "\n", 1);
    char *last_tried = pool_alloc(pool, text->size + sizeof "\n", 1);
    if (pool->exhausted)
        return NO_INDEX;
    for (size_t i = 0; i < text->line_count; i++)
        widths[i] = column_after(0, lines[i], strlen(lines[i]));
    const size_t narrowest = widest_output(catalog, widths);
    /* What could be read is nearly all there, so its widest line filled the window. */
    const size_t too_wide = sought.longer ? narrowest + 2 : SIZE_MAX;
    struct wrapping wrapping = {lines, widths, text->line_count, too_wide, WRAP_ANYWHERE};
    for (size_t tries = affordable_widths(catalog); tries > 0; tries--) {
        wrapping.width = next_width(&wrapping, wrapping.width);
        if (wrapping.width < narrowest)
            break;
        for (wrapping.style = 0; wrapping.style < WRAP_STYLE_COUNT; wrapping.style++) {
            const size_t first = rejoin(joined, &wrapping);
            if (first == NO_INDEX || strcmp(joined, last_tried) == 0)
                continue;
            if (is_readable(joined, catalog, sought))
                return first;
            memcpy(last_tried, joined, strlen(joined) + 1);
        }
    }
    return NO_INDEX;
}

/* Less the quote marks. More of them than the line above has are content, such as XML's ">". */
static const char *const *unquote(const struct text *text, struct pool *pool)
{
    const char **lines = pool_alloc(pool, text->line_count, sizeof *lines);
    ptrdiff_t margin = 0;
    for (size_t i = 0; lines && i < text->line_count; i++) {
        const ptrdiff_t marks = text->lines[i] - text->marked_lines[i];
        const bool follows_quote = margin > 0 && *lines[i - 1];
        margin = follows_quote && margin < marks ? margin : marks;
        lines[i] = text->marked_lines[i] + margin;
    }
    return lines;
}

/* Every tool that measures prints this unit. */
static bool names_rates(const struct text *text)
{
    for (size_t i = 0; i < text->line_count; i++)
        if (strstr(text->lines[i], "GB/s"))
            return true;
    return false;
}

bool blame_wrapping(const struct catalog *catalog, struct sought sought, struct error *error)
{
    const struct text *text = &catalog->text;
    if (affordable_widths(catalog) == 0 || (sought.measurements && !names_rates(text)))
        return false;
    struct pool pool = {0};
    const char *const *unquoted = unquote(text, &pool);
    size_t line = unquoted ? try_widths(catalog, unquoted, sought, &pool) : NO_INDEX;
    /* Marks that are older than the wrapping took up columns. */
    if (line == NO_INDEX &&
        memcmp(text->lines, text->marked_lines, text->line_count * sizeof *text->lines) != 0)
        line = try_widths(catalog, text->marked_lines, sought, &pool);
    pool_free(&pool);
    if (line != NO_INDEX)
        word_wrapping(line, error);
    return line != NO_INDEX;
}
