/* What nvbandwidth prints by default. */
#include "analyze/read/tools/nvbandwidth.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAME_SIZE = 96,
    MAX_LINES_TO_SUM = 4, /* a blank line, doubled by pasting */
};

static const double ROUNDING = 0.0051; /* of one printed rate */

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* The test's name behind `lead`. Returns what follows it, or NULL. */
static const char *name_behind(const char *plain, const char *lead, char name[NAME_SIZE])
{
    const char *at = strstr(plain, lead);
    if (!at)
        return NULL;
    at += strlen(lead);
    const size_t length = strspn(at, NAME_CHARACTERS);
    if (length >= NAME_SIZE || !memchr(at, '_', length))
        return NULL;
    memcpy(name, at, length);
    name[length] = '\0';
    return at + length;
}

/* A job's own "Running my_script." is not a test. */
static bool starts_test(const char *plain, char name[NAME_SIZE])
{
    return name_behind(plain, "Running ", name) &&
           (strstr(name, "_to_") || starts_with(name, "device_") || strstr(name, "_latency_"));
}

static bool is_description(const char *plain)
{
    const char *end = strstr(plain, "\",");
    const bool is_json =
        strstr(plain, "bandwidth_description") || (end && !end[2 + strspn(end + 2, " ")]);
    return strstr(plain, "memcpy ") && strstr(plain, "bandwidth (GB/s)") && !is_json;
}

static bool is_banner(const char *plain)
{
    return strstr(plain, "nvbandwidth Version:") != NULL;
}

/* What follows the word in "Device 0: ...", or NULL. */
static const char *device_entry(const char *plain)
{
    const char *entry = starts_with(plain, "Device ") ? plain + strlen("Device ") : "";
    const size_t digits = strspn(entry, DIGITS);
    return digits > 0 && entry[digits] == ':' ? entry : NULL;
}

/* The "SUM name 442.52" line under the table at `header`, or NO_INDEX. */
static size_t find_sum(const struct text *text, size_t header, char name[NAME_SIZE], double *sum)
{
    char plain[PLAIN_LINE_SIZE];
    const size_t end = table_end(text, header);
    for (size_t i = end; i < text->line_count && i < end + MAX_LINES_TO_SUM; i++) {
        const char *rest = name_behind(plain_line(text->lines[i], plain), "SUM ", name);
        if (rest) {
            *sum = strtod(rest, NULL);
            return i;
        }
        if (is_description(plain))
            break;
    }
    return NO_INDEX;
}

/* One test's lines: from its "Running" line or its description, to its SUM. */
struct section {
    char name[NAME_SIZE];           /* or "" */
    size_t title, header, sum_line; /* the last two may be NO_INDEX */
    double sum;
    size_t end_line;
};

/* Verbose output stands between the two. Without a description, the "Running" line serves. */
static size_t find_description(const struct text *text, size_t running)
{
    char plain[PLAIN_LINE_SIZE], name[NAME_SIZE];
    for (size_t i = running + 1; i < text->line_count; i++) {
        if (is_description(plain_line(text->lines[i], plain)))
            return i;
        if (starts_test(plain, name) || is_banner(plain) || strstr(plain, "SUM "))
            break;
    }
    return running;
}

static bool section_at(const struct text *text, size_t line, const char *plain,
                       struct section *section)
{
    const bool is_named = starts_test(plain, section->name);
    if (!is_named && !is_description(plain))
        return false;
    section->title = is_named ? find_description(text, line) : line;
    section->header = table_after(text, section->title);
    section->sum_line = NO_INDEX;
    section->end_line = section->title + 1;
    if (section->header == NO_INDEX)
        return is_named;
    char summed[NAME_SIZE];
    section->sum_line = find_sum(text, section->header, summed, &section->sum);
    const bool has_sum = section->sum_line != NO_INDEX;
    section->end_line = has_sum ? section->sum_line + 1 : table_end(text, section->header);
    if (!is_named)
        (void)snprintf(section->name, NAME_SIZE, "%s", has_sum ? summed : "");
    return true;
}

/* "Waived name: reason", or "Waiving name." Returns the reason, or NULL. */
static const char *waiver(const char *plain, char name[NAME_SIZE])
{
    const char *reason = name_behind(plain, "Waived ", name);
    if (!reason)
        reason = name_behind(plain, "Waiving ", name);
    return reason ? reason + strspn(reason, ":. ") : NULL;
}

static bool find_text(const struct text *text, size_t from, struct text_span *span)
{
    char plain[PLAIN_LINE_SIZE], name[NAME_SIZE];
    uint64_t seen = 0;
    bool has_test = false;
    span->first_line = NO_INDEX;
    for (size_t i = from; i < text->line_count; i++) {
        const char *entry = device_entry(plain_line(text->lines[i], plain));
        if (is_banner(plain) || (entry && strtoul(entry, NULL, 10) == 0)) {
            if (has_test)
                break;
            span->first_line = i;
        }
        if (span->first_line != NO_INDEX && waiver(plain, name)) {
            has_test = true;
            span->end_line = i + 1;
        }
        struct section section;
        /* Without a table or the tool's heading, "Running ..." is just prose. */
        if (!section_at(text, i, plain, &section) ||
            (section.header == NO_INDEX && span->first_line == NO_INDEX))
            continue;
        if (seen & nvbandwidth_case_bit(section.name))
            break;
        seen |= nvbandwidth_case_bit(section.name);
        has_test = true;
        if (span->first_line == NO_INDEX)
            span->first_line = i;
        span->end_line = section.end_line;
        i = section.end_line - 1;
    }
    return has_test;
}

static void describe_text(const struct reading *reading, struct text_contents *contents)
{
    const struct text *text = reading->text;
    const struct text_span span = reading->span;
    char plain[PLAIN_LINE_SIZE];
    contents->joins = true;
    for (size_t i = span.first_line; i < span.end_line; i++) {
        const char *entry = device_entry(plain_line(text->lines[i], plain));
        struct section section;
        nvbandwidth_describe_gpu(contents, entry, reading->scratch);
        if (!section_at(text, i, plain, &section) || !nvbandwidth_case_bit(section.name))
            continue;
        contents->tests |= nvbandwidth_case_bit(section.name);
        if (section.header != NO_INDEX)
            contents->gpu_count = table_width(text->lines[section.header]);
    }
    /* Since v0.8 the host's name stands above the list of GPUs. */
    if (contents->gpu_list && span.first_line > 0 &&
        *plain_line(text->lines[span.first_line - 1], plain) && !strpbrk(plain, " :"))
        contents->host = pool_printf(reading->scratch, "%s", plain);
}

static bool adds_up(const struct table *table, double sum)
{
    const size_t count = table->row_count * table->column_count;
    for (size_t i = 0; i < count; i++)
        if (!isnan(table->cells[i]))
            sum -= table->cells[i];
    return fabs(sum) <= ROUNDING * (double)(count + 1);
}

/* `table` is that of the section before, and becomes this one's. */
static int read_section(struct nvbandwidth *results, const struct section *section,
                        struct table *table)
{
    struct import *import = &results->import;
    const struct text *text = import->reading->text;
    if (table->cut_short)
        return table_fail_short(table, import->reading->error);
    struct nvbandwidth_case test;
    results->multinode |= starts_with(section->name, "multinode_");
    if (!nvbandwidth_find_case(&test, section->name))
        return 0;
    import->cut_short |= section->header == NO_INDEX;
    if (section->header == NO_INDEX)
        return 0;

    if (table_read(table, import->reading, section->header, test.shape))
        return -1;
    const bool has_sum = section->sum_line != NO_INDEX;
    if (table->cut_short && has_sum)
        return table_fail_short(table, import->reading->error);
    import->cut_short |= table->cut_short;
    const bool sum_is_cut = text->ends_mid_line && section->end_line == text->line_count;
    const bool is_whole = test.shape == TABLE_ONE_ROW || table->row_count == table->column_count;
    if (has_sum && !sum_is_cut && is_whole && !adds_up(table, section->sum))
        results->note =
            pool_printf(import->reading->scratch,
                        "the rates of %s do not add up to its SUM, so they were edited or damaged",
                        section->name);
    const bool is_total = strstr(text->lines[section->title], "Total") != NULL;
    return nvbandwidth_add_table(results, &test, *table, is_total);
}

static int read_output(struct nvbandwidth *results, const struct text *text, struct text_span span)
{
    char plain[PLAIN_LINE_SIZE], name[NAME_SIZE];
    struct table last = {0};
    for (size_t i = span.first_line; i < span.end_line; i++) {
        const char *entry = device_entry(plain_line(text->lines[i], plain));
        if (nvbandwidth_list_gpu(results, text->numbers[i], entry))
            return -1;
        const char *reason = waiver(plain, name);
        if (reason)
            nvbandwidth_add_waiver(results, name, reason);
        struct section section;
        if (!section_at(text, i, plain, &section))
            continue;
        if (read_section(results, &section, &last))
            return -1;
        i = section.end_line - 1;
    }
    return 0;
}

static int read_text(const struct reading *reading, struct run *run)
{
    struct nvbandwidth results = {.import = {.reading = reading, .run = run}};
    for (struct reading output = {0}; next_output(find_text, reading, &output);)
        if (read_output(&results, output.text, output.span))
            return -1;
    return nvbandwidth_finish(&results);
}

static const struct landmark LANDMARKS[] = {
    {"nvbandwidth Version", NULL}, {"memcpy CE", "(GB/s)"}, {"memcpy SM", "(GB/s)"}, {0}};

const struct text_reader nvbandwidth_text_reader = {.name = "nvbandwidth",
                                                    .landmarks = LANDMARKS,
                                                    .failures = nvbandwidth_failures,
                                                    .find = find_text,
                                                    .describe = describe_text,
                                                    .read_run = read_text};
