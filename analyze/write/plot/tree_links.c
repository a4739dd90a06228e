/* NVLink and xGMI on the topology chart: an arc per link, or one bar when all GPUs are joined. */
#include "analyze/write/plot/tree.h"

#include <math.h>

enum {
    ARC_SEGMENTS = 48,
    BAR_WIDTH = 30,
    MOST_ARCS_ALL_TO_ALL = 4, /* GPUs; arcs between every two of more would be a smear */
    WIDTH_CLASSES = 3,        /* the line styles that plots/topology.gp has */
    SLOW_CLASS = WIDTH_CLASSES,
};
static const char *const CLASS_KINDS[] = {"link1", "link2", "link3", "slow-link"};
static const double ALIKE_RATES = 0.9; /* the key gives one rate for links this near each other */

/* In pixels. An arc between neighbours reaches least; the longest reaches further on a taller
 * chart, up to what the page has room for. The exponent keeps short arcs apart. */
static const double LEAST_REACH = 10, BASE_REACH = 40, MOST_REACH = 240, REACH_BESIDE_BAR = 90;
static const double REACH_PER_HEIGHT = 0.36, REACH_EXPONENT = 0.85;
static const double BAR_PAST_ARCS = 14, BAR_PAST_DEVICES = 44;
static const double KEY_DROP = 26, KEY_LINE = 30, KEY_TEXT_LEFT = 38, KEY_SPACING = 60;

/* Two GPUs that are linked directly. */
struct arc {
    const struct tree_row *from, *to;
    enum link_kind kind;
    int link_count;
    double gb_per_s;
    bool slow;
};

struct arcs {
    struct arc *items;
    size_t count;
    struct device_set linked;
    int most_links, next_most; /* the two highest counts of the sound ones */
};

static void add_arc(struct arcs *arcs, struct arc arc, struct pool *pool)
{
    POOL_APPEND(pool, arcs->items, arcs->count, arc);
    device_set_add(&arcs->linked, arc.from->device);
    device_set_add(&arcs->linked, arc.to->device);
    if (!arc.slow && arc.link_count != arcs->most_links) {
        arcs->next_most = (int)fmax(arcs->next_most, fmin(arcs->most_links, arc.link_count));
        arcs->most_links = (int)fmax(arcs->most_links, arc.link_count);
    }
}

static struct arcs find_arcs(struct tree *tree)
{
    struct arcs arcs = {.most_links = UNKNOWN, .next_most = UNKNOWN};
    const struct device_set blamed = judgement_blamed(tree->chart->judgement);
    const struct tree_row *end = tree->rows + tree->row_count;
    for (const struct tree_row *a = tree->rows; a < end; a++) {
        for (const struct tree_row *b = a + 1; b < end && a->device != NO_INDEX; b++) {
            if (b->device == NO_INDEX)
                continue;
            const struct peer_link *out = topology_link(tree->topology, a->device, b->device);
            const struct peer_link *back = topology_link(tree->topology, b->device, a->device);
            /* A GPU that is to blame says so itself, and is left without its missing links. */
            const bool explained =
                device_set_has(&blamed, a->device) || device_set_has(&blamed, b->device);
            const bool is_slow = link_is_slow(tree->chart->judgement, a->device, b->device);
            if (link_is_direct(out->kind) || (is_slow && !explained))
                add_arc(&arcs,
                        (struct arc){a, b, out->kind, out->link_count,
                                     fmin(out->gb_per_s, back->gb_per_s), is_slow},
                        &tree->chart->pool);
        }
    }
    return arcs;
}

/* 0 for the links with the highest count, 1 for the next, and 2 for all others. */
static size_t class_of(const struct arcs *arcs, const struct arc *arc)
{
    return arc->slow
               ? SLOW_CLASS
               : (size_t)(arc->link_count < arcs->most_links) + (arc->link_count < arcs->next_most);
}

/* A point that is no number lifts gnuplot's pen. */
static void end_curve(struct chart *chart, size_t style)
{
    chart_row(chart, CLASS_KINDS[style], NULL, NAN, NAN);
}

/* Half an ellipse, which reaches further the further apart its ends are. */
static void draw_arc(struct tree *tree, const struct arc *arc, size_t style, double most_reach)
{
    const double half = (arc->to->middle - arc->from->middle) / 2;
    const double reach =
        LEAST_REACH + (most_reach - LEAST_REACH) * pow(2 * half / tree->height, REACH_EXPONENT);
    for (int i = 0; i <= ARC_SEGMENTS; i++) {
        const double angle = M_PI * i / ARC_SEGMENTS;
        chart_row(tree->chart, CLASS_KINDS[style], NULL, tree->device_right + reach * sin(angle),
                  arc->from->middle + half * (1 - cos(angle)));
    }
    end_curve(tree->chart, style);
    tree->width = fmax(tree->width, tree->device_right + reach);
}

static void draw_line(struct chart *chart, size_t style, double left, double right, double y)
{
    chart_row(chart, CLASS_KINDS[style], NULL, left, y);
    chart_row(chart, CLASS_KINDS[style], NULL, right, y);
    end_curve(chart, style);
}

static void draw_bar(struct tree *tree, const struct arcs *arcs, double left)
{
    double top = INFINITY, bottom = 0;
    for (size_t row = 0; row < tree->row_count; row++) {
        if (tree->rows[row].device == NO_INDEX ||
            !device_set_has(&arcs->linked, tree->rows[row].device))
            continue;
        draw_line(tree->chart, 0, tree->device_right, left, tree->rows[row].middle);
        top = fmin(top, tree->rows[row].top);
        bottom = tree->rows[row].bottom;
    }
    const bool nvswitch =
        tree->topology->fabric == FABRIC_SWITCH && arcs->items[0].kind == LINK_NVLINK;
    chart_row(tree->chart, "fabric", NULL, left, top, left + BAR_WIDTH, bottom);
    chart_row(tree->chart, "along", nvswitch ? "NVSwitch" : "every pair linked",
              left + BAR_WIDTH / 2.0, (top + bottom) / 2);
    tree->width = left + BAR_WIDTH;
}

/* What the links of one class have in common. */
struct class_summary {
    const struct arc *first;
    double slowest, fastest;
    bool counts_differ;
};

static const char *describe_class(const struct class_summary *style, struct pool *pool)
{
    const struct arc *arc = style->first;
    const char *text = arc->slow ? "slow or missing link" : link_kind_title(arc->kind);
    if (!arc->slow && arc->link_count > 0 && !style->counts_differ)
        text = pool_printf(pool, "%s ×%d", text, arc->link_count);
    if (!(style->fastest > 0))
        return text;
    if (style->slowest > ALIKE_RATES * style->fastest)
        return pool_printf(pool, "%s, %s GB/s", text,
                           rate_text((style->slowest + style->fastest) / 2, pool));
    return pool_printf(pool, "%s, %s to %s GB/s", text, rate_text(style->slowest, pool),
                       rate_text(style->fastest, pool));
}

static void draw_key(struct tree *tree, const struct class_summary *classes)
{
    const double y = tree->height + KEY_DROP;
    double x = 0;
    for (size_t style = 0; style <= SLOW_CLASS; style++) {
        if (!classes[style].first)
            continue;
        const char *text = describe_class(&classes[style], &tree->chart->pool);
        draw_line(tree->chart, style, x, x + KEY_LINE, y);
        chart_row(tree->chart, "detail", text, x + KEY_TEXT_LEFT, y);
        x += KEY_SPACING + SMALL_LETTER * (double)text_letters(text);
    }
    tree->height = y + 2;
    tree->width = fmax(tree->width, x);
}

void tree_draw_links(struct tree *tree)
{
    const struct arcs arcs = find_arcs(tree);
    if (arcs.count == 0)
        return;
    const size_t gpus = machine_count_devices(tree->topology->machine, DEVICE_GPU);
    struct class_summary classes[SLOW_CLASS + 1] = {{0}};
    size_t direct = 0;
    for (size_t i = 0; i < arcs.count; i++) {
        const struct arc *arc = &arcs.items[i];
        struct class_summary *style = &classes[class_of(&arcs, arc)];
        if (!style->first)
            *style = (struct class_summary){arc, NAN, NAN, false};
        style->slowest = fmin(style->slowest, arc->gb_per_s);
        style->fastest = fmax(style->fastest, arc->gb_per_s);
        style->counts_differ |= arc->link_count != style->first->link_count;
        direct += link_is_direct(arc->kind);
    }

    const bool bar =
        tree->topology->fabric == FABRIC_SWITCH ||
        (gpus > MOST_ARCS_ALL_TO_ALL && direct == gpus * (gpus - 1) / 2 && !classes[1].first);
    const double most_reach =
        bar ? REACH_BESIDE_BAR : fmin(MOST_REACH, BASE_REACH + REACH_PER_HEIGHT * tree->height);
    for (size_t i = 0; i < arcs.count; i++)
        if (!bar || arcs.items[i].slow)
            draw_arc(tree, &arcs.items[i], class_of(&arcs, &arcs.items[i]), most_reach);
    if (bar)
        draw_bar(tree, &arcs,
                 fmax(tree->width + BAR_PAST_ARCS, tree->device_right + BAR_PAST_DEVICES));
    draw_key(tree, classes);
}
