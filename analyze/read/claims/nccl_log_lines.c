#include "analyze/read/claims/nccl_log_lines.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MAX_STRAY_LINES = 256, /* other ranks write between two lines, if the prefixes were removed */
    MAX_SYSTEMS = 256,     /* the id has eight bits */
};

static bool is_closing(const char *line)
{
    return strstr(line, "==========") != NULL;
}

/* "GPU/0-68000 (8)", or before NCCL 2.21 "GPU/68000 (8)". Returns what follows the id, or NULL. */
static const char *parse_node(const char *at, struct graph_line *line)
{
    /* The newest releases put a DEV where the GPU was, and the GPU below it. */
    static const struct keyword nodes[] = {
        {"CPU", GRAPH_CPU}, {"PCI", GRAPH_SWITCH},   {"GPU", GRAPH_GPU},  {"DEV", GRAPH_GPU},
        {"NIC", GRAPH_NIC}, {"NVS", GRAPH_NVSWITCH}, {"NET", GRAPH_PORT}, {NULL, GRAPH_OTHER_NODE}};
    const size_t name = strcspn(at, "/ ");
    line->node = (enum graph_node)keyword_value(nodes, at, name);
    at += name;
    if (*at != '/' || !isxdigit((unsigned char)at[1]))
        return NULL;
    char *end;
    line->id = strtoull(at + 1, &end, 16);
    if (*end == '-') {
        if (!isxdigit((unsigned char)end[1]))
            return NULL;
        line->system = line->id % MAX_SYSTEMS;
        line->id = strtoull(end + 1, &end, 16);
    }
    return end + strspn(end, " \t");
}

/* "+ PCI[24.0] - ". Returns what follows, or NULL. */
static const char *parse_link(const char *at, struct graph_line *line)
{
    static const struct keyword links[] = {
        {"PCI", GRAPH_PCI_LINK}, {"NVL", GRAPH_NVLINK},    {"XGMI", GRAPH_XGMI},
        {"C2C", GRAPH_C2C},      {NULL, GRAPH_OTHER_LINK},
    };
    at += strspn(at, "+ \t");
    const size_t name = strcspn(at, "[ ");
    line->link = (enum graph_link)keyword_value(links, at, name);
    at += name;
    const size_t length = *at == '[' ? strspn(at + 1, DIGITS ". ") : 0;
    if (length == 0 || length > strlen("5000000.0") || at[1 + length] != ']')
        return NULL;
    line->rate = strtod(at + 1, NULL);
    at += length + 2;
    return at + strspn(at, "- \t");
}

enum parsed {
    NOT_OF_GRAPH,
    WHOLE,
    BROKEN,
};

static enum parsed parse_line(const char *text, struct graph_line *line)
{
    const char *logged = strstr(text, "NCCL INFO");
    text = logged ? logged + strlen("NCCL INFO") : text;
    *line = (struct graph_line){.indent = strspn(text, " \t|")};
    const char *at = text + line->indent;
    if (*at == '+') {
        const char *link = at + strspn(at, "+ \t");
        if (!isupper((unsigned char)*link))
            return !*link && at[1] != '+' ? BROKEN : NOT_OF_GRAPH;
        if (!strchr(link, '['))
            return strlen(link) <= strlen("PCI") ? BROKEN : NOT_OF_GRAPH;
        at = parse_link(at, line);
    } else if (!starts_with(at, "CPU/") || strstr(at, " :")) {
        return NOT_OF_GRAPH;
    }
    const char *rest = at ? parse_node(at, line) : NULL;
    if (!rest)
        return BROKEN;
    if (*rest != '(') /* a GPU's rank shows that its id is whole */
        return line->link == GRAPH_PCI_LINK && line->node == GRAPH_GPU ? BROKEN : WHOLE;
    char *end;
    line->details[0] = strtol(rest + 1, &end, 10);
    /* A port's rate is repeated last, unrounded. */
    const char *last = strrchr(rest, '/');
    if (line->node == GRAPH_PORT && last &&
        fabs(strtod(last + 1, NULL) - line->rate) < PRINT_ROUNDING)
        line->rate = strtod(last + 1, NULL);
    line->details[1] = *end == '/' ? strtol(end + 1, NULL, 10) : 0;
    return WHOLE;
}

/* Without its title, a graph starts at a CPU that a link follows. */
static bool starts_graph(const struct text *text, size_t at)
{
    struct graph_line line, next;
    if (strstr(text->lines[at], GRAPH_TITLE))
        return true;
    return parse_line(text->lines[at], &line) == WHOLE && line.link == GRAPH_NO_LINK &&
           at + 1 < text->line_count && parse_line(text->lines[at + 1], &next) == WHOLE &&
           next.link != GRAPH_NO_LINK;
}

bool graph_find(const struct text *text, size_t from, struct text_span *span)
{
    while (from < text->line_count && !starts_graph(text, from))
        from++;
    if (from == text->line_count)
        return false;
    *span = (struct text_span){from, from + 1, 0};
    for (size_t i = from + 1; i < text->line_count && i < span->end_line + MAX_STRAY_LINES; i++) {
        struct graph_line line;
        if (strstr(text->lines[i], GRAPH_TITLE))
            break;
        if (is_closing(text->lines[i]) || parse_line(text->lines[i], &line) != NOT_OF_GRAPH)
            span->end_line = i + 1;
        if (is_closing(text->lines[i]))
            break;
    }
    return true;
}

/* "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'" */
const char *graph_find_hca(const struct reading *reading, uint64_t number, const char **name)
{
    const char *const *lines = reading->text->lines;
    const char *words = pool_printf(reading->scratch, "abled for HCA %" PRIu64 " '", number);
    for (size_t i = reading->span.first_line; i-- > 0 && !strstr(lines[i], GRAPH_TITLE);) {
        const char *at = strstr(lines[i], words);
        if (!at || !*words || !strstr(lines[i], "GPU Direct RDMA"))
            continue;
        at += strlen(words);
        *name = pool_printf(reading->scratch, "%.*s", (int)strcspn(at, "'"), at);
        if (strstr(lines[i], "NET/Socket")) /* the job chose TCP, whatever the NIC can do */
            break;
        return strstr(lines[i], "RDMA Enabled") ? "1" : "0";
    }
    return NULL;
}

bool graph_is_whole(const struct text *text, struct text_span span)
{
    for (size_t i = span.first_line; i < span.end_line; i++)
        if (is_ellipsis(text->lines[i]))
            return false;
    return strstr(text->lines[span.first_line], GRAPH_TITLE) &&
           is_closing(text->lines[span.end_line - 1]);
}

/* The id of the span's host. Also counts the hosts, and that one's devices. */
static uint64_t find_system(const struct text *text, struct text_span span,
                            struct text_contents *contents)
{
    bool seen[MAX_SYSTEMS] = {false};
    uint64_t wanted = MAX_SYSTEMS;
    contents->host_count = 0;
    contents->rank_view = 1; /* an empty graph is a view too */
    for (size_t i = span.first_line; i < span.end_line; i++) {
        struct graph_line line;
        if (parse_line(text->lines[i], &line) != WHOLE)
            continue;
        if (line.link == GRAPH_NO_LINK && !seen[line.system] && contents->host_count++ == span.host)
            wanted = line.system;
        seen[line.system] |= line.link == GRAPH_NO_LINK;
        contents->rank_view += line.system == wanted && line.link == GRAPH_PCI_LINK;
    }
    return wanted;
}

/* The host of NCCL's own prefix, "host:pid:tid [gpu] NCCL INFO"; or NULL. */
static const char *logging_host(const char *prefix, struct pool *pool)
{
    const char *end = strstr(prefix, "NCCL INFO");
    while (end && end > prefix && strchr(DIGITS " []", end[-1]))
        end--;
    if (!end || end == prefix || end[-1] != ':')
        return NULL;
    for (end--; end > prefix && isdigit((unsigned char)end[-1]);)
        end--;
    if (end == prefix || *--end != ':')
        return NULL;
    const char *start = end;
    while (start > prefix && (isalnum((unsigned char)start[-1]) || strchr("._-", start[-1])))
        start--;
    return start < end ? pool_printf(pool, "%.*s", (int)(end - start), start) : NULL;
}

void graph_describe(const struct reading *reading, struct text_contents *contents)
{
    const uint64_t system = find_system(reading->text, reading->span, contents);
    contents->host = contents->host_count > 1
                         ? pool_printf(reading->scratch, "system %" PRIu64, system)
                         : logging_host(reading->text->label, reading->scratch);
}

int graph_read_lines(const struct reading *reading, struct graph_line **lines, size_t *count)
{
    const struct text *text = reading->text;
    const struct text_span span = reading->span;
    struct text_contents ignored;
    const uint64_t system = find_system(text, span, &ignored);
    *lines = pool_alloc(reading->scratch, span.end_line - span.first_line, sizeof **lines);
    *count = 0;
    if (!*lines)
        return fail_no_memory(reading->error);
    bool is_own = false;
    for (size_t i = span.first_line; i < span.end_line; i++) {
        struct graph_line line;
        const enum parsed parsed = parse_line(text->lines[i], &line);
        is_own &= !is_ellipsis(text->lines[i]); /* what follows may be under any switch or CPU */
        if (parsed == NOT_OF_GRAPH || (text->ends_mid_line && i + 1 == text->line_count))
            continue;
        if (parsed == BROKEN)
            return fail(reading->error,
                        "line %zu: this line of the graph is cut short or wrapped; copy it from "
                        "the log file itself",
                        text->numbers[i]);
        line.number = text->numbers[i];
        is_own = line.link == GRAPH_NO_LINK ? line.system == system : is_own;
        if (is_own)
            (*lines)[(*count)++] = line;
    }
    return 0;
}
