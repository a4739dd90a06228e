/* What nvbandwidth prints with --json, alone or inside a log. */
#include "analyze/read/tools/nvbandwidth.h"

#include "data/lib/units.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_DEPTH = 64,       /* the tool nests five deep */
    TESTCASE_DEPTH = 2,   /* inside the tool's object and its list of tests */
    TWO_WAY_MATRICES = 3, /* each direction and their total, in one list of rows, since v0.8 */
};

#define KEY "\"nvbandwidth\""
#define LIST_KEY "GPU Device list"
#define REMEDY "; copy the tool's output again"

/* Follows brackets only to find where the object ends. jansson does the parsing. */
struct extent {
    size_t depth, deepest;
    bool closed;
    const char *tests_end; /* the end of the last whole test, or NULL */
};

/* What follows the key and its colon, or NULL. */
static const char *behind_key(const char *line)
{
    const char *at = strstr(line, KEY);
    if (!at)
        return NULL;
    at += strlen(KEY);
    at += strspn(at, " \t");
    return *at == ':' ? at + 1 : NULL;
}

/* A string never spans lines. */
static void follow_brackets(struct extent *extent, const char *at)
{
    for (bool in_string = false; *at && !extent->closed; at++) {
        if (in_string && *at == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            in_string = !in_string;
        } else if (!in_string && (*at == '{' || *at == '[')) {
            if (++extent->depth > extent->deepest)
                extent->deepest = extent->depth;
        } else if (!in_string && (*at == '}' || *at == ']') && extent->depth > 0) {
            extent->closed = --extent->depth == 0;
            if (*at == '}' && extent->depth == TESTCASE_DEPTH)
                extent->tests_end = at + 1;
        }
    }
}

static bool opens_object(const struct text *text, size_t line, const char *at)
{
    while (*(at += strspn(at, " \t|")) == '\0' && ++line < text->line_count)
        at = text->lines[line];
    return *at == '{';
}

static bool find_json(const struct text *text, size_t from, struct text_span *span)
{
    for (size_t first = from; first < text->line_count; first++) {
        const char *start = behind_key(text->lines[first]);
        if (!start || !opens_object(text, first, start))
            continue;
        struct extent extent = {0};
        follow_brackets(&extent, start);
        size_t end = first + 1;
        while (!extent.closed && end < text->line_count && !behind_key(text->lines[end]))
            follow_brackets(&extent, text->lines[end++]);
        *span = (struct text_span){first, end, 0};
        return true;
    }
    return false;
}

/* The span's lines from the object's start, with room to close it. */
static int join_lines(const struct reading *reading, char **json, struct extent *extent)
{
    const struct text *text = reading->text;
    const struct text_span span = reading->span;
    char *end = *json = pool_alloc(reading->scratch, span_size(text, span) + sizeof "]}", 1);
    if (!end)
        return fail_no_memory(reading->error);
    for (size_t i = span.first_line; i < span.end_line; i++) {
        const char *line = i == span.first_line ? behind_key(text->lines[i]) : text->lines[i];
        char *copy = end;
        end = stpcpy(copy, line ? line + strspn(line, " \t|") : "");
        while (end > copy && strchr(" \t|", end[-1])) /* a Markdown table's bars */
            *--end = '\0';
        for (char *tab = copy; (tab = strchr(tab, '\t'));) /* JSON forbids them inside strings */
            *tab = ' ';
        follow_brackets(extent, copy);
        if (extent->deepest > MAX_DEPTH)
            return fail(reading->error, "line %zu: JSON nested more than %d deep" REMEDY,
                        text->numbers[i], MAX_DEPTH);
        *end++ = '\n';
    }
    return 0;
}

/* A document that stops is closed after its last whole test. One that goes on is damaged. */
static json_t *parse(const struct reading *reading, bool *cut_short)
{
    char *json;
    struct extent extent = {0};
    if (join_lines(reading, &json, &extent))
        return NULL;
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES;
    json_error_t failure;
    json_t *root = json_loads(json, flags, &failure);
    if (root)
        return root;
    if (!extent.closed && extent.tests_end && failure.position >= extent.tests_end - json) {
        memcpy(json + (extent.tests_end - json), "]}", sizeof "]}");
        root = json_loads(json, flags, NULL);
        *cut_short = true;
    }
    const size_t line =
        reading->span.first_line + (failure.line > 0 ? (size_t)failure.line - 1 : 0);
    if (!root)
        error_set(reading->error, "line %zu: nvbandwidth's JSON is damaged or cut short: %s" REMEDY,
                  reading->text->numbers[size_min(line, reading->span.end_line - 1)], failure.text);
    return root;
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : "";
}

/* jansson keeps no positions, so errors point at the first line that holds the text. */
static size_t line_holding(const struct reading *reading, const char *wanted)
{
    for (size_t i = reading->span.first_line; i < reading->span.end_line; i++)
        if (strstr(reading->text->lines[i], wanted))
            return reading->text->numbers[i];
    return reading_line(reading);
}

static int read_cell(const json_t *cell, double *value, struct error *error)
{
    char number[sizeof "-1.2345678901234567e-308"] = "";
    if (json_is_number(cell))
        (void)snprintf(number, sizeof number, "%.17g", json_number_value(cell));
    const char *word = json_is_string(cell) ? json_string_value(cell) : number;
    return table_parse_cell(word, value) ? 0 : fail(error, "\"%.20s\" is not a rate", word);
}

static int read_matrix(struct table *table, const json_t *rows, enum table_shape shape,
                       struct pool *pool, struct error *error)
{
    const size_t columns = json_array_size(json_array_get(rows, 0));
    const size_t wanted = shape == TABLE_SQUARE ? columns : 1, given = json_array_size(rows);
    if (columns > MAX_DEVICES)
        return fail(error, "more than %d GPUs", MAX_DEVICES);
    if (columns == 0 ||
        (given != wanted && (shape != TABLE_SQUARE || given != TWO_WAY_MATRICES * wanted)))
        return fail(error, "the matrix has %zu rows of %zu values", given, columns);
    table->column_count = columns;
    table->row_count = wanted;
    table->cells = pool_alloc(pool, wanted * columns, sizeof *table->cells);
    if (!table->cells)
        return fail_no_memory(error);
    for (size_t r = 0; r < wanted; r++) {
        const json_t *row = json_array_get(rows, r);
        if (json_array_size(row) != columns)
            return fail(error, "row %zu has %zu values, but row 0 has %zu", r, json_array_size(row),
                        columns);
        for (size_t c = 0; c < columns; c++)
            if (read_cell(json_array_get(row, c), &table->cells[r * columns + c], error))
                return fail_within(error, "row %zu, column %zu: ", r, c);
    }
    return 0;
}

static int read_test(struct nvbandwidth *results, const json_t *testcase,
                     const struct reading *reading)
{
    const char *name = text_at(testcase, "name"), *status = text_at(testcase, "status");
    struct nvbandwidth_case test;
    results->multinode |= starts_with(name, "multinode_");
    if (!nvbandwidth_find_case(&test, name) || results->tables[test.engine][test.test].cells)
        return 0;
    if (strcmp(status, "Waived") == 0) {
        nvbandwidth_add_waiver(results, name, text_at(testcase, "waiver_reason"));
        return 0;
    }
    const json_t *rows = json_object_get(testcase, "bandwidth_matrix");
    if (!rows && strcmp(status, "Passed") != 0) {
        results->import.cut_short = true;
        return 0;
    }
    struct error *error = reading->error;
    struct table table = {.line = line_holding(reading, name)};
    if (read_matrix(&table, rows, test.shape, reading->scratch, error))
        return fail(error, "line %zu: in %s, %s" REMEDY, table.line, name, error->text);
    const bool is_total = json_array_size(rows) == table.row_count &&
                          strstr(text_at(testcase, "bandwidth_description"), "Total");
    return nvbandwidth_add_table(results, &test, table, is_total);
}

static int read_root(struct nvbandwidth *results, const json_t *root, const struct reading *reading)
{
    const json_t *devices = json_object_get(root, LIST_KEY);
    const size_t list_line = line_holding(reading, LIST_KEY);
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (nvbandwidth_list_gpu(results, list_line, json_string_value(json_array_get(devices, i))))
            return -1;
    const json_t *tests = json_object_get(root, "testcases");
    for (size_t i = 0; i < json_array_size(tests); i++)
        if (read_test(results, json_array_get(tests, i), reading))
            return -1;
    if (!*text_at(root, "error") || json_array_size(tests) > 0)
        return 0;
    return fail(reading->error, "line %zu: nvbandwidth itself failed, saying \"%.300s\"",
                line_holding(reading, "\"error\""), text_at(root, "error"));
}

static int read_json(const struct reading *reading, struct run *run)
{
    struct nvbandwidth results = {.import = {.reading = reading, .run = run}};
    for (struct reading output = {0}; next_output(find_json, reading, &output);) {
        json_t *root = parse(&output, &results.import.cut_short);
        const int status = root ? read_root(&results, root, &output) : -1;
        json_decref(root);
        if (status)
            return -1;
    }
    return nvbandwidth_finish(&results);
}

static void describe_json(const struct reading *reading, struct text_contents *contents)
{
    bool cut_short;
    json_t *root = parse(reading, &cut_short);
    const json_t *devices = json_object_get(root, LIST_KEY);
    const json_t *tests = json_object_get(root, "testcases");
    contents->joins = root != NULL;
    for (size_t i = 0; i < json_array_size(devices); i++)
        nvbandwidth_describe_gpu(contents, json_string_value(json_array_get(devices, i)),
                                 reading->scratch);
    for (size_t i = 0; i < json_array_size(tests); i++) {
        const json_t *test = json_array_get(tests, i);
        const json_t *row = json_array_get(json_object_get(test, "bandwidth_matrix"), 0);
        contents->tests |= nvbandwidth_case_bit(text_at(test, "name"));
        contents->gpu_count = row ? json_array_size(row) : contents->gpu_count;
    }
    json_decref(root);
}

static const struct landmark LANDMARKS[] = {{KEY, NULL}, {0}};

const struct text_reader nvbandwidth_json_reader = {.name = "nvbandwidth --json",
                                                    .landmarks = LANDMARKS,
                                                    .failures = nvbandwidth_failures,
                                                    .find = find_json,
                                                    .describe = describe_json,
                                                    .read_run = read_json};
