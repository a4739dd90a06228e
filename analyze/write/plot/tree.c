/* The topology chart: from sockets on the left, over nodes and uplinks, to devices on the right. */
#include "analyze/write/plot/tree.h"

#include "analyze/write/words/findings.h"
#include "analyze/write/words/prose.h"

#include <math.h>
#include <string.h>

enum {
    SOCKET_WIDTH = 34,
    NODE_LEFT = SOCKET_WIDTH + 3,
    NODE_WIDTH = 126,
    UPLINK_WIDTH = 116,
    ROOMY_ROWS = 16, /* with more, rows get lower */
    ROOMY_ROW_HEIGHT = 34,
    ROW_HEIGHT = 24,
    CPU_LETTERS = 12,
    NOTED_FINDINGS = 6,
    /* Pixels between two rows: the further out they part, the more. */
    SOCKET_GAP = 20,
    NODE_GAP = 12,
    GROUP_GAP = 10,
    UNPLACED_GAP = 8,
    ROW_GAP = 4,
};

/* Where the home is undetermined, a common box would claim more than that a group has one home. */
static bool one_home(const struct tree_row *a, const struct tree_row *b)
{
    if (a->node != NO_INDEX || b->node != NO_INDEX)
        return a->node == b->node;
    return a->group != NO_INDEX && a->group == b->group;
}

static bool same_socket(const struct tree_row *a, const struct tree_row *b)
{
    return a->socket == b->socket && (a->socket != UNKNOWN || one_home(a, b));
}

static bool same_node(const struct tree_row *a, const struct tree_row *b)
{
    return same_socket(a, b) && one_home(a, b);
}

/* A node without devices goes after the other rows of its socket. */
static void add_bare_node(struct tree *tree, size_t node)
{
    const struct node *bare = &tree->topology->machine->nodes[node];
    size_t place = tree->row_count;
    for (size_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].node == node)
            return;
        if (tree->rows[row].socket == bare->socket)
            place = row + 1;
    }
    if (!bare->cpus || !*bare->cpus)
        return;
    memmove(&tree->rows[place + 1], &tree->rows[place],
            (tree->row_count++ - place) * sizeof *tree->rows);
    tree->rows[place] = (struct tree_row){
        .device = NO_INDEX, .group = NO_INDEX, .node = node, .socket = bare->socket};
}

static double gap_between(const struct tree_row *a, const struct tree_row *b)
{
    if (a->socket != b->socket)
        return SOCKET_GAP;
    if (!same_node(a, b))
        return a->node == b->node ? UNPLACED_GAP : NODE_GAP;
    return a->group == b->group ? ROW_GAP : GROUP_GAP;
}

static void lay_out_rows(struct tree *tree)
{
    const struct topology *topology = tree->topology;
    for (size_t i = 0; i < topology->machine->device_count; i++) {
        const struct device_answer *answer = &topology->devices[topology->order[i]];
        tree->rows[tree->row_count++] =
            (struct tree_row){.device = topology->order[i],
                              .group = outermost_group(topology, topology->order[i]),
                              .node = answer->node,
                              .socket = answer->socket};
    }
    for (size_t node = 0; node < topology->machine->node_count; node++)
        add_bare_node(tree, node);

    const double height = tree->row_count <= ROOMY_ROWS ? ROOMY_ROW_HEIGHT : ROW_HEIGHT;
    for (size_t i = 0; i < tree->row_count; i++) {
        struct tree_row *row = &tree->rows[i];
        row->top = i == 0 ? 0 : tree->height + gap_between(row - 1, row);
        row->middle = row->top + height / 2;
        row->bottom = tree->height = row->top + height;
    }
}

struct box {
    double left, top, right, bottom;
};

/* Centres as many of the lines as fit, of which the first is bold. */
static void draw_box(struct chart *chart, const char *kind, struct box box,
                     const char *const *lines, size_t count)
{
    static const double LINE = 15;
    chart_row(chart, kind, NULL, box.left, box.top, box.right, box.bottom);
    while (count > 1 && (!lines[count - 1] || (double)count * LINE > box.bottom - box.top))
        count--;
    const double first = (box.top + box.bottom - (double)(count - 1) * LINE) / 2;
    for (size_t i = 0; i < count; i++)
        chart_row(chart, i == 0 ? "heading" : "caption", lines[i], (box.left + box.right) / 2,
                  first + (double)i * LINE);
}

static void draw_socket(struct tree *tree, const struct tree_row *first,
                        const struct tree_row *last)
{
    static const double ROOM_FOR_WORDS = 68;
    struct chart *chart = tree->chart;
    const double x = SOCKET_WIDTH / 2.0, y = (first->top + last->bottom) / 2;
    const char *number = id_text(first->socket, "?", &chart->pool);
    chart_row(chart, first->socket == UNKNOWN ? "no-socket" : "socket", NULL, 0, first->top,
              SOCKET_WIDTH, last->bottom);
    if (last->bottom - first->top >= ROOM_FOR_WORDS)
        chart_row(chart, "along", pool_printf(&chart->pool, "socket %s", number), x, y);
    else
        chart_row(chart, "bright", pool_printf(&chart->pool, "S%s", number), x, y);
}

static void draw_node(struct tree *tree, const struct tree_row *first, const struct tree_row *last)
{
    struct pool *pool = &tree->chart->pool;
    const struct box box = {NODE_LEFT, first->top, NODE_LEFT + NODE_WIDTH, last->bottom};
    if (first->node == NO_INDEX) {
        draw_box(tree->chart, "unknown", box, (const char *[]){"NUMA node ?", "undetermined"}, 2);
        return;
    }
    const struct node *node = &tree->topology->machine->nodes[first->node];
    const bool part =
        first->device != NO_INDEX && tree->topology->devices[first->device].cpu_domain != NO_INDEX;
    const char *cpus = part ? device_cpus(tree->topology, first->device, pool) : node->cpus;
    const char *lines[3] = {pool_printf(pool, part ? "In NUMA node %d" : "NUMA node %d", node->id)};
    if (cpus && *cpus) {
        const char *comma = strlen(cpus) > CPU_LETTERS ? strchr(cpus, ',') : NULL;
        lines[1] = comma ? pool_printf(pool, "CPUs %.*s", (int)(comma - cpus) + 1, cpus)
                         : pool_printf(pool, "CPUs %s", cpus);
        lines[2] = comma ? text_shorten(comma + 1, CPU_LETTERS + sizeof "CPUs", pool) : NULL;
    }
    draw_box(tree->chart, "node", box, lines, COUNT_OF(lines));
}

/* Calls `draw` for each span of rows that are alike. */
static void
draw_spans(struct tree *tree, bool (*alike)(const struct tree_row *, const struct tree_row *),
           void (*draw)(struct tree *, const struct tree_row *, const struct tree_row *))
{
    for (size_t first = 0, last = 0; first < tree->row_count; first = ++last) {
        while (last + 1 < tree->row_count && alike(&tree->rows[first], &tree->rows[last + 1]))
            last++;
        draw(tree, &tree->rows[first], &tree->rows[last]);
    }
}

double tree_wire_start(size_t depth)
{
    return NODE_LEFT + NODE_WIDTH + (double)depth * (WIRE_LENGTH + UPLINK_WIDTH);
}

static void draw_group(struct tree *tree, size_t g)
{
    const struct group *group = &tree->topology->groups[g];
    struct pool *pool = &tree->chart->pool;
    const double start = tree_wire_start(group_depth(tree->topology, g));
    struct box box = {start + WIRE_LENGTH, INFINITY, start + WIRE_LENGTH + UPLINK_WIDTH, 0};
    for (size_t i = 0; i < tree->row_count; i++) {
        if (tree->rows[i].device != NO_INDEX && group_has(group, tree->rows[i].device)) {
            box.top = fmin(box.top, tree->rows[i].top);
            box.bottom = tree->rows[i].bottom;
        }
    }

    const char *what = group->kind == GROUP_CARD                           ? "one card"
                       : tree->topology->machine->source == SOURCE_CLAIMED ? "switch"
                                                                           : "shared uplink";
    const char *doubt = group->maybe_host_limit     ? "or a host limit"
                        : group->rate_from_loopback ? "both ways at once"
                                                    : NULL;
    const bool rated = group->gb_per_s > 0;
    const char *lines[] = {pool_printf(pool, "%s GB/s", rate_text(group->gb_per_s, pool)), what,
                           doubt};
    draw_box(tree->chart, "uplink", box, lines + !rated, COUNT_OF(lines) - !rated);
    if (group->maybe_host_limit)
        chart_row(tree->chart, "doubtful", NULL, box.left, box.top, box.right, box.bottom);
    const double middle = (box.top + box.bottom) / 2;
    chart_row(tree->chart, "trunk", NULL, start, middle, box.left, middle);
}

static void write_notes(struct chart *chart, const struct topology *topology)
{
    bool unsure = false, rated = false;
    for (size_t device = 0; device < topology->machine->device_count; device++) {
        unsure |= is_in_doubt(topology, device);
        rated |= solo_bulk_rate(&topology->devices[device].best) > 0;
    }
    if (rated)
        chart_note(chart, "A device's rate is what it gets alone: host to device for a GPU, RDMA "
                          "loopback for a NIC.");
    if (unsure)
        chart_note(chart,
                   "A dotted wire with a ? marks a device that may share an uplink with another: "
                   "that is undetermined.");
    size_t faults = 0;
    for (const struct finding *finding = NULL; (finding = next_worst(chart->judgement, finding));) {
        if (finding->is.kind != FINDING_NOTE && ++faults <= NOTED_FINDINGS)
            chart_note(chart, "%s", as_sentence(finding->text, &chart->pool));
    }
    if (faults > NOTED_FINDINGS)
        chart_note(chart, "The report has %s.",
                   pool_counted(&chart->pool, faults - NOTED_FINDINGS, "more finding"));
}

bool chart_topology(struct chart *chart, const void *subject)
{
    const struct input *input = subject;
    const struct topology *topology = &input->topology;
    struct tree tree = {.chart = chart, .topology = topology};
    if (topology->machine->device_count + topology->machine->unmeasured_count == 0 && input->run &&
        input->run->cpu_latency_count > 0)
        return false;
    const char *host = machine_fact(topology->machine, "host");
    chart_title(chart, "Sockets, uplinks and devices of %s",
                host ? text_shorten(host, CHART_NAME_LIMIT, &chart->pool) : "the machine");
    lay_out_rows(&tree);
    draw_spans(&tree, same_socket, draw_socket);
    draw_spans(&tree, same_node, draw_node);
    for (size_t g = 0; g < topology->group_count; g++)
        draw_group(&tree, g);
    tree_draw_devices(&tree);
    tree_draw_links(&tree);
    write_notes(chart, topology);
    chart_row(chart, "size", NULL, tree.height, tree.width, 0);
    return true;
}
