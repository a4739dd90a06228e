/* The spread of raw samples: each device alone, against the same device in a pair. */
#include "analyze/write/plot/charts.h"

#include "data/lib/stats.h"
#include "data/lib/units.h"

#include <math.h>

enum lane {
    LANE_ALONE,
    LANE_OTHER,
    LANE_SHARING,
    LANE_COUNT,
};

static const struct {
    const char *kind, *key;
    double key_x;
} LANES[LANE_COUNT] = {
    {"alone", "alone", 0},
    {"other", "with any other device", 80},
    {"sharing", "with a device on its uplink", 270},
};

enum {
    DOTS_PER_LANE = 60, /* more would only overprint, and swell the file */
    MOST_DOTS = 4000,   /* in all, or the page of a large machine would be slow to open */
};
static const double LANE_HEIGHT = 0.29, DOTS_HEIGHT = 0.203; /* in rows */

/* The one kind of transfer by which a device is shown, so that its lanes compare like with like. */
struct setting {
    enum op op;
    size_t node;
};

struct lane_samples {
    double *rates;
    size_t count;
};

static bool is_pair(const struct run *run, const struct trial *trial)
{
    const struct flow *flows = &run->flows[trial->first_flow];
    return trial->flow_count == 2 && flows[0].device != flows[1].device;
}

static const enum op SHOWN_OPS[] = {OP_H2D, OP_LOOP, OP_D2H, OP_STAGED}; /* by preference */

/* How well each op and node would show a device. The last node is the unnamed one. */
struct scores {
    unsigned of[OP_COUNT][MAX_NODES + 1];
};

/* A node scores most for pairs, and then for being the device's own. */
static void score_settings(const struct input *input, struct scores *scores)
{
    const struct run *run = input->run;
    for (const struct trial *trial = run->trials; trial < run->trials + run->trial_count; trial++) {
        for (size_t i = 0; i < trial->flow_count && trial->flow_count <= 2; i++) {
            const struct flow *flow = &run->flows[trial->first_flow + i];
            const size_t home = chart_home(&input->topology.devices[flow->device]);
            unsigned *score =
                &scores[flow->device].of[flow->op][size_min(flow_memory(flow), MAX_NODES)];
            *score += is_pair(run, trial) ? 2 : *score == 0 || flow_memory(flow) == home;
        }
    }
}

static struct setting choose_setting(const struct scores *scores)
{
    for (size_t i = 0; i < COUNT_OF(SHOWN_OPS); i++) {
        const unsigned *by_node = scores->of[SHOWN_OPS[i]];
        size_t best = 0;
        for (size_t node = 1; node <= MAX_NODES; node++)
            if (by_node[node] > by_node[best])
                best = node;
        if (by_node[best] > 0)
            return (struct setting){SHOWN_OPS[i], best == MAX_NODES ? NO_INDEX : best};
    }
    return (struct setting){OP_COUNT, NO_INDEX};
}

/* LANE_COUNT for a flow that is not shown, such as one in a control or a crowd. */
static enum lane lane_of(const struct input *input, const struct setting *settings,
                         const struct trial *trial, size_t position)
{
    const struct flow *flows = &input->run->flows[trial->first_flow];
    const struct setting own = settings[flows[position].device];
    if (flows[position].op != own.op || flow_memory(&flows[position]) != own.node)
        return LANE_COUNT;
    if (trial->flow_count == 1)
        return LANE_ALONE;
    if (!is_pair(input->run, trial))
        return LANE_COUNT;
    const struct flow *partner = &flows[1 - position];
    if (flow_memory(partner) != settings[partner->device].node)
        return LANE_COUNT;
    return topology_pair(&input->topology, flows[0].device, flows[1].device)->sharing ==
                   SHARING_SHARED
               ? LANE_SHARING
               : LANE_OTHER;
}

static void gather(const struct input *input, const struct setting *settings,
                   struct lane_samples *lanes, struct pool *pool)
{
    const struct run *run = input->run;
    for (size_t t = 0; t < run->trial_count; t++) {
        for (size_t i = 0; i < run->trials[t].flow_count; i++) {
            const struct flow *flow = &run->flows[run->trials[t].first_flow + i];
            const enum lane lane = lane_of(input, settings, &run->trials[t], i);
            for (size_t s = 0; s < flow->sample_count && lane != LANE_COUNT; s++) {
                const struct sample *sample = &run->samples[flow->first_sample + s];
                struct lane_samples *samples = &lanes[flow->device * LANE_COUNT + lane];
                POOL_APPEND(pool, samples->rates, samples->count,
                            (double)sample->bytes / (double)sample->ns);
            }
        }
    }
}

/* Scatters evenly spaced ranks, which keeps the distribution and both extremes. Gives the fastest.
 */
static double write_lane(struct chart *chart, struct lane_samples *samples, enum lane lane,
                         size_t row, size_t most_dots)
{
    static const double GOLDEN_RATIO = 0.6180339887; /* its multiples scatter most evenly */
    const double middle = (double)row + ((double)lane - 1) * LANE_HEIGHT;
    const size_t count = samples->count, dots = size_min(count, most_dots);
    if (count == 0)
        return 0;
    /* The median sorts them. */
    chart_row(chart, "median", NULL, stats_median(samples->rates, count), middle, LANE_HEIGHT / 2);
    for (size_t i = 0; i < dots; i++)
        chart_row(chart, LANES[lane].kind, NULL,
                  samples->rates[dots > 1 ? i * (count - 1) / (dots - 1) : 0],
                  middle + DOTS_HEIGHT * (fmod(0.5 + (double)i * GOLDEN_RATIO, 1) - 0.5));
    return samples->rates[count - 1];
}

static void write_note(struct chart *chart, const struct setting *settings, size_t count,
                       size_t dots)
{
    static const char *const PHRASES[OP_COUNT] = {
        [OP_H2D] = "copies from host to GPU",
        [OP_D2H] = "copies from GPU to host",
        [OP_LOOP] = "RDMA loopback on NICs",
        [OP_STAGED] = "copies between GPUs through host memory",
    };
    const char *text = "";
    for (enum op op = 0; op < OP_COUNT; op++) {
        bool used = false;
        for (size_t device = 0; device < count; device++)
            used |= settings[device].op == op;
        if (used)
            text = pool_join(&chart->pool, text, " and ", PHRASES[op]);
    }
    chart_note(chart,
               "The dots are samples of %s; higher is better. A bar marks the median. "
               "Where there are more than %zu, "
               "an even selection from the slowest to the fastest is drawn.",
               text, dots);
}

bool chart_samples(struct chart *chart, const void *subject)
{
    const struct input *input = subject;
    const struct topology *topology = &input->topology;
    const size_t count = topology->machine->device_count;
    struct scores *scores = pool_alloc(&chart->pool, count, sizeof *scores);
    if (!input->run || !scores || count == 0)
        return false;
    score_settings(input, scores);
    struct setting settings[MAX_DEVICES];
    for (size_t device = 0; device < count; device++)
        settings[device] = choose_setting(&scores[device]);
    struct lane_samples lanes[MAX_DEVICES * LANE_COUNT] = {{0}};
    gather(input, settings, lanes, &chart->pool);
    const size_t dots = size_min(DOTS_PER_LANE, MOST_DOTS / (count * LANE_COUNT));

    chart_title(chart, "Each device's raw rates with the host, alone and beside another device");
    double fastest = 0;
    for (enum lane lane = 0; lane < LANE_COUNT; lane++) {
        chart_row(chart, "key", LANES[lane].key, (double)lane + 1, LANES[lane].key_x);
        for (size_t row = 0; row < count; row++)
            fastest =
                fmax(fastest, write_lane(chart, &lanes[topology->order[row] * LANE_COUNT + lane],
                                         lane, row, dots));
    }
    chart_device_rows(chart, topology, &topology->all, fastest);
    write_note(chart, settings, count, dots);
    return fastest > 0;
}
