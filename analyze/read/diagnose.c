#include "analyze/read/diagnose.h"

#include <stdlib.h>

enum {
    MAX_QUOTE_LENGTH = 300, /* two fit into a message */
    MAX_CONTINUATIONS = 8,  /* a row of 64 cells, wrapped at 80 columns */
};

/* What stops any tool. */
static const char *const SYSTEM_FAILURES[] = {"command not found",
                                              "error while loading shared libraries",
                                              "Segmentation fault",
                                              "(core dumped)",
                                              "ssh: ",
                                              "Permission denied (",
                                              NULL};

struct symptom {
    const char *words, *also, *cause; /* both on one line */
};

static const char IN_JSON[] = "the output is inside a JSON string; unpack it, as with jq -r";
static const char ON_ONE_LINE[] =
    "the output has lost its line breaks; copy it again as plain text";

static const struct symptom LOST_LINE_BREAKS[] = {
    {"GPU0\\t", "GPU", IN_JSON},
    {"\\n", "GPU0 ", IN_JSON},
    {"\\n", "GB/s", IN_JSON},
    {"\\n", "=== System", IN_JSON},
    {"<system", "=\\\"", IN_JSON},
    {"<topology", "=\\\"", IN_JSON},
    {"GPU0 X", "GPU1 ", ON_ONE_LINE},
    {"Bandwidth Matrix", "D\\D", ON_ONE_LINE},
    {"=== System", "CPU/", ON_ONE_LINE},
    {"two GPUs", "GPU0 ", ON_ONE_LINE},
    {"bandwidth GB/s", "D/D", ON_ONE_LINE},
    {"bandwidth (GB/s)", "SUM ", ON_ONE_LINE},
    {0},
};

static const struct symptom UNUSABLE_MEASUREMENTS[] = {
    {"D\\D", "",
     "a matrix of p2pBandwidthLatencyTest, but the titles of its rates are missing or wrapped; "
     "redirect the tool's output to a file, and give that"},
    {"Src Device Id", "", "rocm-bandwidth-test timed chosen devices only; run it without options"},
    {"RocmBandwidthTest", "",
     "this output of rocm-bandwidth-test has no matrix of rates; run it without options"},
    {"nvbandwidth Version", "", "nvbandwidth ran no test; run it without options"},
    {0},
};

/* What people bring in place of a claim, and parts of one. */
static const struct symptom OTHER_OUTPUTS[] = {
    {"WEIGHT TABLE", "", "amd-smi's tables are not read; run rocm-smi --showtopo"},
    {"(Topology) ", "\"", "rocm-smi's JSON is not read; run rocm-smi --showtopo without --json"},
    {"ROCm System Management", "", "rocm-smi printed no topology; run rocm-smi --showtopo"},
    {"<graphs", "",
     "this is NCCL's graph file, which holds rings; give the file that "
     "NCCL_TOPO_DUMP_FILE names"},
    {"<pci busid=", "", "a part of NCCL's topology file; copy all of it, from <system> on"},
    {"<object type=", "", "a part of hwloc's XML; copy all of it, from <topology> on"},
    {"] - GPU/", "+ ", "NCCL's graph lacks its start; copy it from the line with \"=== System\""},
    {"NCCL INFO", "",
     "this NCCL log has no graph; run the job with NCCL_DEBUG=INFO "
     "NCCL_DEBUG_SUBSYS=INIT,GRAPH"},
    {"Package L#", "", "this is lstopo's text; run lstopo --of xml"},
    {"NVIDIA-SMI", "Driver Version", "nvidia-smi printed no topology; run nvidia-smi topo -m"},
    {"GPU0", " X ", "this matrix lacks its header; copy it from the line that names the columns"},
    {"GPU0", "\tX\t", "this matrix lacks its header; copy it from the line that names the columns"},
    {0},
};

size_t find_line(const char *const *words, const struct text *text, struct text_span span)
{
    for (size_t i = span.first_line; i < span.end_line; i++)
        if (find_words(text->lines[i], words))
            return i;
    return NO_INDEX;
}

size_t find_failure(const struct text_reader *reader, const struct text *text,
                    struct text_span span)
{
    const size_t line = find_line(reader->failures, text, span);
    return line != NO_INDEX ? line : find_line(SYSTEM_FAILURES, text, span);
}

/* The line, or in JSON the string that holds the words. */
static int find_quote(const char *line, const char *const *list, const char **start)
{
    const char *words = find_words(line, list);
    const bool is_json = strstr(line, "\"error\"") != NULL;
    for (*start = words; *start > line && !(is_json && (*start)[-1] == '"');)
        --*start;
    *start += strspn(*start, " \t|");
    if (words - *start > MAX_QUOTE_LENGTH / 2)
        *start = words - MAX_QUOTE_LENGTH / 2;
    const size_t length = strcspn(*start, is_json ? "\"\\" : "");
    return length < MAX_QUOTE_LENGTH ? (int)length : MAX_QUOTE_LENGTH;
}

/* The cause and the place of one error often take a line each. */
bool quote_failure(const struct text_reader *reader, const struct text *text, struct text_span span,
                   struct error *error)
{
    const char *const *words = reader ? reader->failures : SYSTEM_FAILURES;
    const size_t line = find_line(words, text, span);
    if (line == NO_INDEX)
        return false;
    const char *first, *second = "";
    const int length = find_quote(text->lines[line], words, &first);
    span.first_line = line + 1;
    span.end_line = line + TRAILING_LINES < span.end_line ? line + TRAILING_LINES : span.end_line;
    const size_t next = find_line(words, text, span);
    const int more = next == NO_INDEX || strcmp(text->lines[next], text->lines[line]) == 0
                         ? 0
                         : find_quote(text->lines[next], words, &second);
    error_set(error,
              "line %zu: the tool itself failed, saying \"%.*s%s%.*s\"; mend that on the machine, "
              "and run it again",
              text->numbers[line], length, first, more > 0 ? " ... " : "", more, second);
    return true;
}

/* 3 for a line such as "3 12.40 ..." or "GPU3 NV2 ..."; else NO_INDEX. */
static size_t row_number(const char *line)
{
    line += strspn(line, " \t");
    line += starts_with(line, "GPU") ? strlen("GPU") : 0;
    const size_t digits = strspn(line, DIGITS), blanks = strspn(line + digits, " \t");
    return digits > 0 && blanks > 0 && line[digits + blanks] ? strtoul(line, NULL, 10) : NO_INDEX;
}

/* The next line that is not blank, or "". */
static const char *next_line(const struct text *text, size_t *line)
{
    while (++*line < text->line_count)
        if (text->lines[*line][strspn(text->lines[*line], " \t")])
            return text->lines[*line];
    return "";
}

static bool holds_only_cells(const char *line)
{
    return *line && line[strspn(line, DIGITS "ABCDEGHIKMNOPSTUVXY \t.,-/")] == '\0';
}

/* Loose cells follow a matrix's first row, and its second too. */
static bool starts_wrapped_rows(const struct text *text, size_t line)
{
    if (row_number(text->lines[line]) != 0)
        return false;
    const char *loose = next_line(text, &line), *row = next_line(text, &line);
    for (size_t i = 1; i < MAX_CONTINUATIONS && holds_only_cells(row) && row_number(row) > 1; i++)
        row = next_line(text, &line);
    const char *after = next_line(text, &line);
    const size_t number = row_number(row);
    return number <= 1 && holds_only_cells(loose) && row_number(loose) > number &&
           holds_only_cells(after) && row_number(after) != number + 1;
}

bool diagnose_wrapping(const struct text *text, struct text_span span, struct error *error)
{
    for (size_t line = span.first_line; line < span.end_line; line++) {
        if (starts_wrapped_rows(text, line)) {
            error_set(error,
                      "line %zu: the lines look wrapped, as by a narrow terminal or a mail; "
                      "redirect the tool's output to a file, and give that",
                      text->numbers[line]);
            return true;
        }
    }
    return false;
}

/* The first of the list that fits is given. */
static bool find_symptom(const struct symptom *symptom, const struct text *text,
                         struct text_span span, struct error *error)
{
    for (; symptom->words; symptom++) {
        for (size_t i = span.first_line; i < span.end_line; i++) {
            if (strstr(text->lines[i], symptom->words) && strstr(text->lines[i], symptom->also)) {
                error_set(error, "line %zu: %s", text->numbers[i], symptom->cause);
                return true;
            }
        }
    }
    return false;
}

bool diagnose_lost_line_breaks(const struct text *text, struct text_span span, struct error *error)
{
    return find_symptom(LOST_LINE_BREAKS, text, span, error);
}

bool diagnose_unusable_measurements(const struct text *text, struct error *error)
{
    return find_symptom(UNUSABLE_MEASUREMENTS, text, whole_text(text), error);
}

int diagnose_unknown(const struct text *text, struct error *error)
{
    const struct text_span all = whole_text(text);
    for (const struct text_reader *const *reader = text_readers; *reader; reader++)
        if (quote_failure(*reader, text, all, error))
            return -1;
    if (diagnose_wrapping(text, all, error) || quote_failure(NULL, text, all, error) ||
        diagnose_lost_line_breaks(text, all, error) ||
        diagnose_unusable_measurements(text, error) ||
        find_symptom(OTHER_OUTPUTS, text, all, error))
        return -1;
    return fail(error, "nothing known in it; give a run file of topo-measure, NCCL's or hwloc's "
                       "XML, NCCL's graph log, or the output of p2pBandwidthLatencyTest, "
                       "nvbandwidth, rocm-bandwidth-test, nvidia-smi topo or rocm-smi --showtopo");
}
