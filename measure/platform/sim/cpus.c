/* The simulated processor: cores, chiplets and sockets, and the host's placing of vCPUs on them. */
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/noise.h"
#include "measure/platform/sim/world.h"

#include <math.h>
#include <string.h>

/* A cache line's trip, as published for a Xeon 8275CL and an EPYC 7R13. */
static const double SIBLING_NS = 8, MESH_NS = 46, MESH_ACROSS_NS = 133;
static const double CHIPLET_NS = 22, BETWEEN_CHIPLETS_NS = 107, CHIPLETS_ACROSS_NS = 197;
static const double MESH_SPREAD = 0.12; /* either way, by where two cores lie */
static const double MEMORY_NS = 107, SIBLING_MEMORY_NS = 116, FAR_MEMORY_NS = 200;
/* Assumptions: waking an idle vCPU, and what the Linux hooks do for a line and for a page. */
static const double WAKE_NS = 50000, TRIPS_PER_LINE = 30, LOADS_PER_PAGE = 192;
/* An assumption: how long a busy host leaves unpinned vCPUs in place. */
static const int64_t SETTLED_NS = 200000000;

enum {
    AMD_CHIPLET_CORES = 8,
};

struct core {
    const struct sim_node *node;
    int index; /* within the node */
};

static uint64_t mix(uint64_t a, uint64_t b)
{
    return random_next(&(struct random){random_next(&(struct random){sim.seed + a}) + b});
}

/* Unpinned, every vCPU is put somewhere else now and then, and whenever a survey wakes them all. */
static int host_cpu(int cpu)
{
    const struct sim_host *host = &sim.model->host;
    const int64_t now = sim_now();

    if (!host->unpinned ||
        (host->unpinned_at_s > 0 && !sim_is_due(host->unpinned_at_s, (double)now)))
        return cpu;

    static int shuffled[ID_SET_LIMIT], positions[ID_SET_LIMIT];
    static uint64_t shuffled_by;
    const uint64_t state = mix((uint64_t)(now / SETTLED_NS), sim.shared->cpu_surveys);

    if (state != shuffled_by) {
        size_t count = 0;

        for (size_t i = 0; i < sim.model->node_count; i++) {
            const struct id_set *cpus = &sim.model->nodes[i].cpus;

            FOR_EACH_ID (each, cpus)
                shuffled[positions[each] = (int)count++] = each;
        }
        random_shuffle(&(struct random){state}, shuffled, count, sizeof *shuffled);
        shuffled_by = state;
    }
    return shuffled[positions[cpu]];
}

/* As Linux numbers them: one thread of each core, then their siblings. */
static struct core core_of(int vcpu)
{
    const int cpu = host_cpu(vcpu);
    struct core core = {sim.model->nodes, 0};

    while (!id_set_has(&core.node->cpus, cpu))
        core.node++;

    const struct id_set *cpus = &core.node->cpus;
    const int threads = sim.model->options.threads_per_core;

    for (int each = id_set_next(cpus, -1); each != cpu; each = id_set_next(cpus, each))
        core.index++;
    core.index %= ((int)id_set_count(cpus) + threads - 1) / threads;
    return core;
}

const struct sim_node *sim_node_of_cpu(int cpu)
{
    return core_of(cpu).node;
}

static int chiplet_cores(void)
{
    const char *vendor = xml_attribute(sim.model->cpu, "vendor");

    if (sim.model->options.chiplet_cores >= 0)
        return sim.model->options.chiplet_cores;
    return vendor && strcmp(vendor, "AuthenticAMD") == 0 ? AMD_CHIPLET_CORES : 0;
}

/* Between chiplets a line goes by way of its memory, so it is slow wherever that is far. */
static double trip_ns(struct core a, struct core b, const struct sim_node *memory)
{
    const int cores = chiplet_cores();
    const bool one_socket = a.node->socket == b.node->socket;

    if (a.node == b.node && a.index == b.index)
        return SIBLING_NS;
    if (cores == 0) {
        const uint64_t x = (uint64_t)a.index, y = (uint64_t)b.index;
        struct random random = {mix(x + y, x * y)};

        return (one_socket ? MESH_NS : MESH_ACROSS_NS) +
               MESH_NS * random_between(&random, -MESH_SPREAD, MESH_SPREAD);
    }
    if (a.node == b.node && a.index / cores == b.index / cores)
        return CHIPLET_NS;
    return one_socket && memory->socket == a.node->socket ? BETWEEN_CHIPLETS_NS
                                                          : CHIPLETS_ACROSS_NS;
}

int sim_time_cpu_pairs(struct cpu_latency *pairs, size_t count, char *const *lines,
                       size_t line_count, int64_t deadline_ns)
{
    const struct id_set *allowed = &sim.model->host.allowed_cpus;

    sim.shared->cpu_surveys++;
    for (size_t i = 0; i < count && sim_now() <= deadline_ns; i++) {
        if (!id_set_has(allowed, pairs[i].a) || !id_set_has(allowed, pairs[i].b))
            return sim_refuse(EINVAL);

        const struct core a = core_of(pairs[i].a), b = core_of(pairs[i].b);
        double least = INFINITY, spent = WAKE_NS;

        for (size_t line = 0; line < line_count; line++) {
            const struct sim_node *memory = sim_node_of_page(lines[line]);

            if (!memory)
                return sim_refuse(EFAULT);

            const double ns = trip_ns(a, b, memory) * sim_noise_cpu();

            least = fmin(least, ns);
            spent += TRIPS_PER_LINE * ns;
        }
        pairs[i].ns = least;
        sim_spend(spent);
    }
    return 0;
}

double sim_time_memory(const char *page)
{
    const struct sim_node *memory = sim_node_of_page(page), *own = sim_node_of_cpu(sim.thread.cpu);

    if (!memory)
        return 0;

    const double ns = memory == own                   ? MEMORY_NS
                      : memory->socket == own->socket ? SIBLING_MEMORY_NS
                                                      : FAR_MEMORY_NS;

    sim_spend(LOADS_PER_PAGE * ns);
    return ns * fmin(sim_noise_cpu(), sim_noise_cpu());
}
