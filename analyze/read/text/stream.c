/* Which fields of a prefix name the writer of a line, and which only count lines or time. */
#include "analyze/read/text/stream.h"

#include "analyze/read/text/prefix.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_FIELDS = 64,         /* a bit each */
    MIN_LINES_OF_WRITER = 2, /* on average: a header and a row */
};

/* A line, under the value by which it is being sorted. */
struct keyed_line {
    uint64_t key;
    size_t place;
    const struct prefixed_line *line;
    uint64_t counters; /* the fields of its prefix that name nobody */
};

static int compare_keyed_lines(const void *left, const void *right)
{
    const struct keyed_line *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static size_t count_same_key(const struct keyed_line *lines, size_t count)
{
    size_t same = 1;
    while (same < count && lines[same].key == lines[0].key)
        same++;
    return same;
}

static bool find_field(const struct prefixed_line *line, size_t field, struct token *token)
{
    *token = (struct token){.end = line->line};
    while (token->end < line->rest && next_token(line->line, token))
        if (token->kind == TOKEN_FIELD && field-- == 0)
            return true;
    return false;
}

static const void *first_landmark(const struct keyed_line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (lines[i].line->opens)
            return lines[i].line->opens;
    return NULL;
}

/*
 * A writer has several lines. A number that never comes back may still be a slow clock, unless the
 * output starts anew under each of its values.
 */
static bool is_counter(const struct keyed_line *lines, size_t count, size_t field,
                       struct keyed_line *values)
{
    size_t used = 0, distinct = 0;
    bool names_writer = false, starts_anew = true;
    for (size_t i = 0; i < count; i++) {
        struct token token;
        if (!lines[i].line->is_output || !find_field(lines[i].line, field, &token))
            continue;
        names_writer |= isalpha((unsigned char)*token.start) != 0;
        values[used] = (struct keyed_line){
            text_digest(0, token.start, (size_t)(token.end - token.start)), used, lines[i].line, 0};
        used++;
    }
    qsort(values, used, sizeof *values, compare_keyed_lines);
    const void *opening = NULL;
    for (size_t first = 0, same; first < used; first += same, distinct++) {
        same = count_same_key(values + first, used - first);
        const void *landmark = first_landmark(values + first, same);
        opening = first == 0 ? landmark : opening;
        starts_anew &= landmark && landmark == opening;
        names_writer |= values[first + same - 1].place - values[first].place >= same;
    }
    return distinct * MIN_LINES_OF_WRITER > used || !(names_writer || starts_anew);
}

/* The prefix without its clocks and counters, and with single spaces. */
static void write_label(const struct keyed_line *keyed, char label[MAX_PREFIX_LENGTH])
{
    const struct prefixed_line *line = keyed->line;
    size_t length = 0, field = 0;
    struct token token = {.end = line->line};
    for (const char *last = token.end; last < line->rest && next_token(line->line, &token);
         last = token.end) {
        if (token.kind == TOKEN_CLOCK ||
            (token.kind == TOKEN_FIELD && field < MAX_FIELDS && keyed->counters >> field++ & 1))
            continue;
        for (const char *at = token.start - (token.start > last && length > 0);
             at < token.end && length + 1 < MAX_PREFIX_LENGTH; at++)
            label[length++] = (char)(*at == '\t' ? ' ' : *at);
    }
    label[length] = '\0';
}

/* These lines have prefixes of one form. */
static void key_by_label(struct keyed_line *lines, size_t count, struct keyed_line *scratch)
{
    uint64_t counters = 0;
    struct token token;
    for (size_t field = 0; field < MAX_FIELDS && find_field(lines->line, field, &token); field++)
        counters |= (uint64_t)is_counter(lines, count, field, scratch) << field;
    for (size_t i = 0; i < count; i++) {
        char label[MAX_PREFIX_LENGTH];
        lines[i].counters = counters;
        write_label(&lines[i], label);
        lines[i].key = text_digest(0, label, strlen(label));
    }
}

static struct keyed_line *
sort_by_writer(const struct text *text, const struct text_reader *const *readers, struct pool *pool)
{
    const size_t total = text->line_count;
    const struct prefixed_line *lines = text_find_prefixes(text, readers, pool);
    struct keyed_line *sorted = pool_alloc(pool, total, sizeof *sorted);
    struct keyed_line *scratch = pool_alloc(pool, total, sizeof *scratch);
    if (!lines || !sorted || !scratch)
        return NULL;
    for (size_t i = 0; i < total; i++)
        sorted[i] = (struct keyed_line){lines[i].pattern, i, &lines[i], 0};
    qsort(sorted, total, sizeof *sorted, compare_keyed_lines);
    for (size_t first = 0, same; first < total; first += same) {
        same = count_same_key(sorted + first, total - first);
        key_by_label(sorted + first, same, scratch);
    }
    /* Neither the "..." of someone who cut lines out nor the rest of a wrapped row has a prefix. */
    for (size_t i = 0; i < total; i++)
        scratch[sorted[i].place] = sorted[i];
    for (size_t i = 1; i < total; i++)
        if (is_ellipsis(lines[i].line) || (!lines[i].pattern && holds_only_numbers(lines[i].line)))
            scratch[i].key = scratch[i - 1].key;
    qsort(scratch, total, sizeof *scratch, compare_keyed_lines);
    return scratch;
}

int text_split(const struct text *text, const struct text_reader *const *readers, struct pool *pool,
               struct text **streams, size_t *count, struct error *error)
{
    const size_t total = text->line_count;
    const struct keyed_line *sorted = sort_by_writer(text, readers, pool);
    const char **lines = pool_alloc(pool, total, sizeof *lines);
    size_t *numbers = pool_alloc(pool, total, sizeof *numbers);
    if (!sorted || !lines || !numbers)
        return fail_no_memory(error);
    for (size_t i = 0; i < total; i++) {
        numbers[i] = text->numbers[sorted[i].place];
        lines[i] = sorted[i].line->rest;
    }

    *streams = NULL;
    *count = 0;
    for (size_t first = 0, same; first < total; first += same) {
        same = count_same_key(sorted + first, total - first);
        char label[MAX_PREFIX_LENGTH];
        write_label(&sorted[first], label);
        const bool has_last_line = sorted[first + same - 1].place == total - 1;
        const struct text stream = {.lines = lines + first,
                                    .numbers = numbers + first,
                                    .line_count = same,
                                    .ends_mid_line = text->ends_mid_line && has_last_line,
                                    .label = pool_printf(pool, "%s", label)};
        POOL_APPEND(pool, *streams, *count, stream);
    }
    return pool_check(pool, error);
}
