/* The lines of NCCL's graph log: "CPU/0-1 (1/2/-1)", "+ PCI[24.0] - GPU/0-68000 (8)". */
#ifndef TOPO_NCCL_LOG_LINES_H
#define TOPO_NCCL_LOG_LINES_H

#include "analyze/read/text/reader.h"

#define GRAPH_TITLE "=== System :"

static const double PRINT_ROUNDING = 0.051; /* of a link's rate */

enum graph_link {
    GRAPH_NO_LINK, /* a CPU, which heads a tree */
    GRAPH_PCI_LINK,
    GRAPH_NVLINK,
    GRAPH_XGMI,
    GRAPH_C2C,
    GRAPH_OTHER_LINK,
};

enum graph_node {
    GRAPH_CPU,
    GRAPH_SWITCH,
    GRAPH_GPU,
    GRAPH_NIC,
    GRAPH_PORT,
    GRAPH_NVSWITCH,
    GRAPH_OTHER_NODE,
};

struct graph_line {
    size_t number; /* from 1 */
    size_t indent;
    enum graph_link link;
    double rate; /* in NCCL's own GB/s */
    enum graph_node node;
    uint64_t system, id; /* which host, where NVLink spans several; a bus id, node or HCA */
    long details[2];     /* the first numbers in brackets, or 0 */
};

bool graph_find(const struct text *text, size_t from, struct text_span *span);
void graph_describe(const struct reading *reading, struct text_contents *contents);
/* Of the HCA with this number, where NCCL logged it before the graph: "1" if it can use GPUDirect
 * RDMA and "0" if not, and its name; else NULL. */
const char *graph_find_hca(const struct reading *reading, uint64_t number, const char **name);
bool graph_is_whole(const struct text *text, struct text_span span);
/* The trees of the span's host. */
int graph_read_lines(const struct reading *reading, struct graph_line **lines, size_t *count);

#endif
