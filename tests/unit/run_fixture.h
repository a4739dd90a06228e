/* Small runs, written out by a test, and their inference. Devices are GPUs, then NICs. */
#ifndef TOPO_RUN_FIXTURE_H
#define TOPO_RUN_FIXTURE_H

#include "analyze/infer/infer.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

enum {
    ROUNDS = 3,
    SAMPLE_NS = 1000000,
};

static struct run run;
static struct topology topology;
static struct error error;

static inline void start(int gpus, int nics, int nodes, int sockets)
{
    for (int node = 0; node < nodes; node++)
        machine_add_node(&run.machine, node, &error)->socket = node * sockets / nodes;
    for (int device = 0; device < gpus + nics; device++)
        machine_add_device(&run.machine, device < gpus ? DEVICE_GPU : DEVICE_NIC,
                           pool_printf(&run.machine.pool, "D%d", device), &error);
}

static inline int finish(void **state)
{
    (void)state;
    pool_free(&topology.pool);
    pool_free(&run.machine.pool);
    run = (struct run){0};
    return 0;
}

struct share {
    size_t device, node;
    double rate; /* nanoseconds for a ping */
};

static inline void add_round(enum op op, const struct share *shares, size_t count, double factor)
{
    run_add_trial(&run, 0, &error);
    for (const struct share *share = shares; share < shares + count; share++) {
        const bool nic = run.machine.devices[share->device].kind == DEVICE_NIC;
        run_add_flow(&run, nic && op != OP_PING ? OP_LOOP : op, share->device, share->node,
                     NO_INDEX, &error);
        if (op == OP_PING)
            run_add_sample(&run, 256, llround(share->rate * factor), &error);
        else
            run_add_sample(&run, llround(share->rate * factor * SAMPLE_NS), SAMPLE_NS, &error);
    }
}

static inline void add(enum op op, const struct share *shares, size_t count)
{
    for (int round = 0; round < ROUNDS; round++)
        add_round(op, shares, count, 1 + 0.003 * (round - 1));
}

static inline void add_both_ways(const struct share *shares, size_t count)
{
    add(OP_H2D, shares, count);
    add(OP_D2H, shares, count);
}

/* A device at home on node 0. */
static inline void add_solos(size_t device, double near, double far)
{
    for (size_t node = 0; node < run.machine.node_count; node++) {
        add_both_ways(&(struct share){device, node, node ? far : near}, 1);
        add(OP_PING, &(struct share){device, node, node ? 10500 : 10000}, 1);
    }
}

static inline void add_pair(size_t a, size_t b, size_t node_of_b, double h2d_total,
                            double d2h_total)
{
    add(OP_H2D, (struct share[]){{a, 0, h2d_total / 2}, {b, node_of_b, h2d_total / 2}}, 2);
    add(OP_D2H, (struct share[]){{a, 0, d2h_total / 2}, {b, node_of_b, d2h_total / 2}}, 2);
}

static inline void add_controlled_pair(size_t a, size_t b, double total)
{
    add_pair(a, b, 0, total, total);
    add_pair(a, b, 1, total, total);
}

static inline void infer(void)
{
    pool_free(&topology.pool);
    assert_int_equal(infer_topology(&run, &topology, &error), 0);
}

static inline enum sharing sharing(size_t a, size_t b)
{
    infer();
    return topology_pair(&topology, a, b)->sharing;
}

#define TEST(name) cmocka_unit_test_teardown(name, finish)

#endif
