/* A text file as people bring it, reduced to clean lines. */
#ifndef TOPO_TEXT_H
#define TOPO_TEXT_H

#include "data/lib/pci.h"
#include "data/lib/pool.h"
#include "data/lib/starts_with.h"

#include <stdint.h>
#include <string.h>

#define DIGITS "0123456789"

enum {
    MAX_TEXT_BYTES = 64 << 20, /* the longest published log is 34 KiB */
    MAX_TEXT_LINES = 4 << 20,  /* that many bytes in lines of 16 */
    PLAIN_LINE_SIZE = 8192,    /* a row of 256 cells takes about 2,500 */
};

/*
 * The lines of a file, or of one writer in it. Each is in UTF-8, without its line ending, byte
 * order mark, ANSI sequences, or the quote and comment marks in front of it. Tabs, inner spaces and
 * Markdown bars stay.
 */
struct text {
    const char **lines;
    size_t *numbers; /* of each line in the file, from 1: what messages give */
    size_t line_count;
    bool ends_mid_line; /* no final newline: the last value may have been cut short */
    const char *label;  /* what a logger put before each of these lines, less its clock; or "" */
};

/* One run or claim within a text. */
struct text_span {
    size_t first_line, end_line; /* indices; the end is exclusive */
    size_t host;                 /* which one, where the lines describe several */
};

static inline struct text_span whole_text(const struct text *text)
{
    return (struct text_span){0, text->line_count, 0};
}

/* The bytes of its lines, with a line break after each. */
size_t span_size(const struct text *text, struct text_span span);

int text_decode(struct text *text, struct pool *pool, const char *bytes, size_t size,
                struct error *error);

/* The line's words with one space between them, without Markdown's marks. Returns `plain`. */
const char *plain_line(const char *line, char plain[PLAIN_LINE_SIZE]);

/* Where one of the words stands in the line, or NULL. The list ends with NULL, or is NULL. */
const char *find_words(const char *line, const char *const *words);

/* A list of these ends with a NULL word, whose value is that of all other words. */
struct keyword {
    const char *word;
    int value;
};

/* The value of the first `length` bytes of the text. */
int keyword_value(const struct keyword *list, const char *text, size_t length);

/* Does the line stand for lines that someone left out? */
bool is_ellipsis(const char *line);

/* Is the line only numbers, lists of them or "N/A", as the rest of a wrapped row is? */
bool holds_only_numbers(const char *line);

/* Is the line empty, a table's rule or a code fence? */
bool is_filler(const char *line);

/* Adds all but blanks to a hash. Start from 0. */
uint64_t text_digest(uint64_t digest, const char *bytes, size_t size);

/* As bus_id_format spells it. */
const char *spell_bus_id(const struct bus_id *id, struct pool *pool);

#endif
