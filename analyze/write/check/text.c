/* A check for people. The lines of one code make one entry, which says each thing once. */
#include "analyze/write/check/lines.h"
#include "analyze/write/words/prose.h"
#include "data/lib/starts_with.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LABEL_WIDTH = sizeof "unconfirmed  " - 1,
    MAX_FIGURES = 4, /* in one clause; further ones count as words */
};

/* A text without its rates and percentages, and the range of each over the lines that share it. */
struct clause {
    const char *pattern; /* FIGURE stands for each */
    double low[MAX_FIGURES], high[MAX_FIGURES];
    int decimals[MAX_FIGURES];
    const char *subjects;
};

static const char FIGURE[] = "\t"; /* which no printable text holds */

static struct clause parse_clause(const char *text, struct pool *pool)
{
    struct clause clause = {.pattern = ""};
    for (size_t count = 0; *text;) {
        const size_t word = strcspn(text, " "), digits = strspn(text, "0123456789.");
        const bool is_figure = count < MAX_FIGURES && isdigit((unsigned char)*text) &&
                               (text[digits] == '%' || starts_with(text + digits, " GB/s"));
        if (is_figure) {
            const size_t whole = strspn(text, "0123456789");
            clause.low[count] = clause.high[count] = strtod(text, NULL);
            clause.decimals[count++] = whole < digits ? (int)(digits - whole - 1) : 0;
        }
        const size_t length = is_figure ? digits : word + (text[word] == ' ');
        clause.pattern = pool_printf(pool, "%s%.*s", clause.pattern, is_figure ? 1 : (int)length,
                                     is_figure ? FIGURE : text);
        text += length;
    }
    return clause;
}

static const char *clause_text(const struct clause *clause, struct pool *pool)
{
    const char *text = "", *rest = clause->pattern;
    for (size_t i = 0, length; rest[length = strcspn(rest, FIGURE)]; i++, rest += length + 1)
        text = pool_printf(pool, "%s%.*s%s", text, (int)length, rest,
                           range_text(clause->low[i], clause->high[i], clause->decimals[i], pool));
    return pool_printf(pool, "%s%s", text, rest);
}

struct clauses {
    struct clause *items;
    size_t count;
};

static void add_clause(struct clauses *clauses, const char *text, const char *subject,
                       struct pool *pool)
{
    if (!text)
        return;
    struct clause added = parse_clause(printable_copy(pool, text), pool);
    for (size_t i = 0; i < clauses->count; i++) {
        struct clause *known = &clauses->items[i];
        if (strcmp(known->pattern, added.pattern) != 0)
            continue;
        for (size_t figure = 0; figure < MAX_FIGURES; figure++) {
            known->low[figure] = fmin(known->low[figure], added.low[figure]);
            known->high[figure] = fmax(known->high[figure], added.high[figure]);
        }
        known->subjects = pool_join(pool, known->subjects, ", ", subject);
        return;
    }
    added.subjects = subject;
    POOL_APPEND(pool, clauses->items, clauses->count, added);
}

/* Where the lines differ, each clause names its own devices. */
static void write_clauses(const struct clauses *clauses, const char *label, FILE *stream,
                          struct pool *pool)
{
    const char *text = "";
    for (size_t i = 0; i < clauses->count; i++) {
        const char *own = clause_text(&clauses->items[i], pool);
        if (clauses->count > 1 && *clauses->items[i].subjects)
            own = pool_printf(pool, "%s: %s", clauses->items[i].subjects, own);
        text = pool_join(pool, text, "\n", *label ? own : as_sentence(own, pool));
    }
    if (*text)
        write_wrapped(stream, pool_printf(pool, "%*s%s", LABEL_WIDTH, "", label), text);
}

static void write_entry(struct check *check, const struct claim_line *lines, size_t count,
                        const char *label, FILE *stream)
{
    struct pool *pool = &check->pool;
    struct clauses claimed = {0}, found = {0}, costs = {0};
    const char *subjects = "", *last = "";
    for (const struct claim_line *line = lines; line < lines + count; line++) {
        const struct line_words words = word_line(check, line);
        struct claim_line named = *line;
        /* Several uplinks in one list: "GPU0+mlx5_0, GPU1+mlx5_1". */
        if (count > 1 && line->code >= LINE_HIDDEN_UPLINK &&
            line->code <= LINE_WRONG_UPLINK_SPEED && line->item_count == 0)
            named.items[named.item_count++] = line->devices;
        const char *subject = printable_copy(pool, line_subject(check, &named));
        if (strcmp(subject, last) != 0)
            subjects = pool_join(pool, subjects, ", ", subject);
        last = subject;
        /* A subject that is a file says nothing of one line. */
        subject = words.subject && !words.claimed ? "" : subject;
        add_clause(&claimed, words.claimed, subject, pool);
        add_clause(&found, words.claimed ? words.measured : NULL, subject, pool);
        add_clause(&costs, words.remark, subject, pool);
    }
    write_wrapped(stream, label, pool_printf(pool, "%s: %s", kind_of(lines)->title, subjects));
    write_clauses(&claimed, "Claimed:   ", stream, pool);
    write_clauses(&found, check->input->claim ? "Input:     " : "Measured:  ", stream, pool);
    write_clauses(&costs, "", stream, pool);
}

void check_write_lines(struct check *check, FILE *stream)
{
    for (size_t first = 0, end = 1; first < check->line_count; first = end++) {
        const struct claim_line *line = &check->lines[first];
        const char *label =
            pool_printf(&check->pool, "%-*s", LABEL_WIDTH, LEVELS[level_of(line)].label);
        if (level_of(line) > WARNING) {
            write_wrapped(stream, label, line_sentence(check, line));
            continue;
        }
        while (end < check->line_count && check->lines[end].code == line->code)
            end++;
        write_entry(check, line, end - first, label, stream);
    }
    if (check_count(check, CONTRADICTION) > 0 && check->input->run &&
        check->machine->source != SOURCE_IMPORTED)
        fputs("\nTo give NCCL what was measured, make a file with topo-analyze export --format "
              "nccl.\n",
              stream);
}

static const char *source_remark(enum source source)
{
    if (source == SOURCE_SIMULATED)
        return "SIMULATED figures, not measurements";
    return source == SOURCE_CLAIMED ? "itself a claim: nothing is measured" : source_name(source);
}

void check_write_heading(struct check *check, FILE *stream)
{
    struct pool *pool = &check->pool;
    const size_t wrong = check_count(check, CONTRADICTION), warnings = check_count(check, WARNING);
    fputs(wrong > 0 ? pool_printf(pool, "The claim is wrong: %s",
                                  pool_counted(pool, wrong, "contradiction"))
                    : "No contradiction",
          stream);
    if (warnings > 0)
        fprintf(stream, ", %s", pool_counted(pool, warnings, "warning"));
    if (wrong == 0 && check_count(check, CONFIRMED) == 0)
        fputs(", but nothing was confirmed either", stream);
    fprintf(stream, ".\nClaim: %s\nInput: %s (%s)\n", printable_copy(pool, check->claim_name),
            printable_copy(pool, check->input->path), source_remark(check->machine->source));
}
