/* The output of p2pBandwidthLatencyTest, from NVIDIA's CUDA samples. */
#include "analyze/read/tools/titled_matrices.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TOOL "p2pBandwidthLatencyTest"
#define CORNER "D\\D" /* of each matrix's header */

enum title {
    CONNECTIVITY,
    ONE_WAY_DISABLED,
    ONE_WAY_WRITES,
    ONE_WAY_READS,
    TWO_WAY_DISABLED,
    TWO_WAY_ENABLED,
    MATRIX_COUNT,
    LATENCY = MATRIX_COUNT, /* not read */
};

enum access {
    ACCESS_UNSAID,
    ACCESS_DENIED,
    ACCESS_GRANTED,
};

struct p2p {
    struct import import;
    struct table matrices[MATRIX_COUNT];
    unsigned char (*access)[MAX_DEVICES]; /* enum access, from one GPU to another */
    bool lists_cliques;                   /* as the oldest versions do */
    bool has_untitled;                    /* a matrix, which is left out */
};

static size_t title_of(const char *plain)
{
    if (!strstr(plain, "Matrix"))
        return NO_INDEX;
    if (strstr(plain, "P2P Connectivity Matrix"))
        return CONNECTIVITY;
    if (strstr(plain, "Unidirectional P2P=Disabled Bandwidth"))
        return ONE_WAY_DISABLED;
    if (strstr(plain, "Unidirectional P2P=Enabled Bandwidth"))
        return strstr(plain, "P2P Reads") ? ONE_WAY_READS : ONE_WAY_WRITES;
    if (strstr(plain, "Bidirectional P2P=Disabled Bandwidth"))
        return TWO_WAY_DISABLED;
    if (strstr(plain, "Bidirectional P2P=Enabled Bandwidth"))
        return TWO_WAY_ENABLED;
    return strstr(plain, "abled Latency") ? LATENCY : NO_INDEX;
}

/* The number behind `label`. Returns what follows it, or NULL. */
static const char *labelled_number(const char *plain, const char *label, int base,
                                   unsigned long *number)
{
    const char *at = strstr(plain, label);
    if (!at)
        return NULL;
    char *end;
    at += strlen(label);
    *number = strtoul(at, &end, base);
    return end > at ? end : NULL;
}

/* "Device: 0, Tesla V100, pciBusID: 1a, pciDeviceID: 0, pciDomainID:0" */
static const char *device_line(const char *plain, unsigned long *index)
{
    return strstr(plain, "pciBusID") ? labelled_number(plain, "Device:", 10, index) : NULL;
}

static bool starts_output(const char *plain)
{
    unsigned long index;
    return strstr(plain, "[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]") ||
           (device_line(plain, &index) && index == 0);
}

static const char *const KEYWORDS[] = {"P2P", "Device", CORNER, NULL};
static const char *const PARTS[] = {"Peer Device=", CORNER, NULL};
static const struct matrix_format FORMAT = {.keywords = KEYWORDS,
                                            .title_of = title_of,
                                            .title_count = MATRIX_COUNT,
                                            .rate_titles =
                                                (1U << MATRIX_COUNT) - 1 - (1U << CONNECTIVITY),
                                            .starts_output = starts_output,
                                            .parts = PARTS};

static bool find_p2p(const struct text *text, size_t from, struct text_span *span)
{
    return titled_matrices_find(&FORMAT, text, from, span);
}

static int read_device(struct p2p *p2p, size_t line, const char *plain)
{
    unsigned long index, bus, device, domain;
    const char *model = device_line(plain, &index);
    const char *model_end = model ? strstr(model, "pciBusID") : NULL;
    if (!model_end)
        return 0;
    model += strspn(model, ", ");
    while (model_end > model && strchr(", ", model_end[-1]))
        model_end--;
    const bool has_address =
        labelled_number(plain, "pciBusID:", 16, &bus) && bus <= UINT8_MAX &&
        labelled_number(plain, "pciDeviceID:", 16, &device) && device < SLOTS_PER_BUS &&
        labelled_number(plain, "pciDomainID:", 16, &domain) && domain <= UINT32_MAX;
    struct bus_id bus_id = {0};
    if (has_address)
        bus_id = (struct bus_id){(uint32_t)domain, (uint8_t)bus, (uint8_t)device, 0};
    return import_list_gpu(&p2p->import, line, index, model, (size_t)(model_end - model),
                           has_address ? &bus_id : NULL);
}

/* "Device=0 CANNOT Access Peer Device=4" */
static void read_access(struct p2p *p2p, const char *plain)
{
    unsigned long from, to;
    if (labelled_number(plain, "Device=", 10, &from) && from < MAX_DEVICES &&
        labelled_number(plain, "Access Peer Device=", 10, &to) && to < MAX_DEVICES)
        p2p->access[from][to] = strstr(plain, "CANNOT") ? ACCESS_DENIED : ACCESS_GRANTED;
}

static int read_connectivity(struct p2p *p2p, const struct table *table)
{
    for (size_t from = 0; from < table->row_count; from++) {
        for (size_t to = 0; to < table->column_count; to++) {
            const double cell = table_cell(table, from, to);
            if (cell != 0 && cell != 1)
                return fail(p2p->import.reading->error,
                            "line %zu: row %zu of this matrix holds a value other than 0 "
                            "and 1; copy the tool's output again",
                            table->line, from);
            p2p->access[from][to] = cell == 1 ? ACCESS_GRANTED : ACCESS_DENIED;
        }
    }
    return 0;
}

/* All but the matrices. */
static int read_lines(struct p2p *p2p, const struct text *text, struct text_span span)
{
    char plain[PLAIN_LINE_SIZE];
    for (size_t i = span.first_line, titled = NO_INDEX, title; i < span.end_line; i++) {
        const size_t header = titled_matrix_at(&FORMAT, text, i, &title);
        titled = header != NO_INDEX ? header : titled;
        p2p->has_untitled |= header == NO_INDEX && i != titled && strstr(text->lines[i], CORNER);
        read_access(p2p, plain_line(text->lines[i], plain));
        p2p->lists_cliques |= strstr(plain, "P2P Cliques") != NULL;
        unsigned long domain;
        if (strstr(plain, "Device:") && !labelled_number(plain, "pciDomainID:", 16, &domain))
            plain_device_line(text, i, plain);
        if (read_device(p2p, text->numbers[i], plain))
            return -1;
    }
    return 0;
}

static double either(double preferred, double fallback)
{
    return isnan(preferred) ? fallback : preferred;
}

static void add_pair(const struct p2p *p2p, size_t from, size_t to)
{
    struct run *run = p2p->import.run;
    const enum access access = p2p->access[from][to];
    const struct peer_access answer = {from, to, access == ACCESS_GRANTED,
                                       .native_atomics = UNKNOWN};
    if (access != ACCESS_UNSAID)
        import_add_access(run, answer);

    double one_way_staged = table_cell(&p2p->matrices[ONE_WAY_DISABLED], from, to);
    double two_way_staged = table_cell(&p2p->matrices[TWO_WAY_DISABLED], from, to);
    double one_way = either(table_cell(&p2p->matrices[ONE_WAY_WRITES], from, to),
                            table_cell(&p2p->matrices[ONE_WAY_READS], to, from));
    double two_way = table_cell(&p2p->matrices[TWO_WAY_ENABLED], from, to);
    if (access == ACCESS_DENIED) { /* then "Enabled" copies go through the host too */
        one_way_staged = either(one_way_staged, one_way);
        two_way_staged = either(two_way_staged, two_way);
        one_way = two_way = NAN;
    }
    import_add_solo(run, OP_STAGED, from, to, one_way_staged);
    import_add_exchange(run, OP_STAGED, from, to, two_way_staged / 2);
    import_add_solo(run, OP_PEER, from, to, one_way);
    import_add_exchange(run, OP_PEER, from, to, two_way / 2);
}

static void add_local_copy(const struct p2p *p2p, size_t gpu)
{
    /* The diagonal counts each byte twice, read and written; the oldest versions count it once. */
    const double counted = p2p->lists_cliques ? 1 : 2;
    double rate = fmax(table_cell(&p2p->matrices[ONE_WAY_WRITES], gpu, gpu),
                       table_cell(&p2p->matrices[TWO_WAY_ENABLED], gpu, gpu));
    rate = either(rate, fmax(table_cell(&p2p->matrices[ONE_WAY_DISABLED], gpu, gpu),
                             table_cell(&p2p->matrices[TWO_WAY_DISABLED], gpu, gpu)));
    import_add_solo(p2p->import.run, OP_PEER, gpu, gpu, rate / counted);
}

static int read_p2p(const struct reading *reading, struct run *run)
{
    static const char untitled[] = "a matrix is left out, since its title is missing or wrapped; "
                                   "redirect the tool's output to a file, and give that";
    struct p2p p2p = {.import = {.reading = reading, .run = run}};
    struct import *import = &p2p.import;
    p2p.access = pool_alloc(reading->scratch, MAX_DEVICES, sizeof *p2p.access);
    if (!p2p.access)
        return fail_no_memory(reading->error);
    if (read_lines(&p2p, reading->text, reading->span) ||
        titled_matrices_read(&FORMAT, p2p.matrices, import) ||
        read_connectivity(&p2p, &p2p.matrices[CONNECTIVITY]))
        return -1;
    import->cut_short |=
        p2p.has_untitled || !p2p.matrices[TWO_WAY_ENABLED].cells; /* printed last */
    if (import_add_machine(import, TOOL))
        return -1;
    if (p2p.has_untitled)
        import_add_note(&run->machine, untitled);
    for (size_t from = 0; from < import->gpu_count; from++)
        for (size_t to = 0; to < import->gpu_count; to++)
            if (from == to)
                add_local_copy(&p2p, from);
            else
                add_pair(&p2p, from, to);
    if (run->trial_count == 0)
        return fail(reading->error,
                    "line %zu: the output of " TOOL " ends before its first whole row of "
                    "rates; copy all of it",
                    reading->text->numbers[reading->span.end_line - 1]);
    return 0;
}

static const struct landmark LANDMARKS[] = {
    {"[P2P (Peer-to-Peer)", NULL},
    {"P2P Connectivity", NULL},
    {"Unidirectional P2P=Disabled", NULL},
    {"Unidirectional P2P=Enabled", NULL},
    {"Bidirectional P2P=Disabled", NULL},
    {"Bidirectional P2P=Enabled", NULL},
    {0},
};
static const char *const FAILURES[] = {"Cuda failure", "CUDA error at", NULL};

const struct text_reader p2p_reader = {.name = TOOL,
                                       .landmarks = LANDMARKS,
                                       .failures = FAILURES,
                                       .find = find_p2p,
                                       .read_run = read_p2p};
