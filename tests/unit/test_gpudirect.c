/* Each rule for leads, on runs as another program might write them. Devices are GPUs, then NICs. */
#include "analyze/infer/gpudirect/gpudirect.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

enum {
    ROUNDS = 5,
    SAMPLE_NS = 1000000,
};

#define LIST(type, ...) (const type[]){__VA_ARGS__}, COUNT_OF(((const type[]){__VA_ARGS__}))

static struct run run;
static struct topology topology;
static struct error error;
static size_t gpu_count;
static double noise;

static int finish(void **state)
{
    (void)state;
    pool_free(&topology.pool);
    pool_free(&run.machine.pool);
    run = (struct run){0};
    return 0;
}

static void start(size_t gpus, size_t nics)
{
    finish(NULL);
    gpu_count = gpus;
    noise = 0.003;
    machine_add_node(&run.machine, 0, &error);
    for (size_t device = 0; device < gpus + nics; device++)
        machine_add_device(&run.machine, device < gpus ? DEVICE_GPU : DEVICE_NIC,
                           pool_printf(&run.machine.pool, "%zu", device), &error);
    assert_int_equal(topology_init(&topology, &run.machine, &error), 0);
}

/* Nanoseconds or GB/s; nothing for 0. */
static void add(enum op op, size_t nic, size_t gpu, double value)
{
    for (int round = 0; round < ROUNDS && value > 0; round++) {
        const double noisy = value * (1 + noise * (round % 2 ? 1 : -1));
        run_add_trial(&run, round, &error);
        run_add_flow(&run, op, nic, gpu == NO_INDEX ? 0 : NO_INDEX, gpu, &error);
        run_add_sample(&run, op_is_latency(op) ? 8 : llround(noisy * SAMPLE_NS),
                       op_is_latency(op) ? llround(noisy) : SAMPLE_NS, &error);
    }
}

static void add_pings(size_t nic, double host_ns, const double *gpu_ns, size_t count)
{
    add(OP_PING, nic, NO_INDEX, host_ns);
    for (size_t gpu = 0; gpu < count; gpu++)
        add(OP_GPU_PING, nic, gpu, gpu_ns[gpu]);
}

static struct group *add_uplink(const size_t *members, size_t count)
{
    struct group group = {.gb_per_s = 25};
    for (size_t i = 0; i < count; i++)
        device_set_add(&group.members, members[i]);
    topology_add_group(&topology, group);
    return &topology.groups[topology.group_count - 1];
}

static void infer(void)
{
    struct rates rates;
    topology_arrange(&topology);
    assert_int_equal(rates_compute(&rates, &run, &topology.pool, &error), 0);
    infer_gpudirect(&rates, &topology);
}

/* The first NIC's path to each GPU, as D, R or ?, and then each group. */
static void expect(const char *wanted)
{
    const char *text = "";
    infer();
    for (size_t gpu = 0; gpu < gpu_count; gpu++)
        text = pool_printf(&topology.pool, "%s%c", text,
                           "?DR"[gpudirect_path(&topology, gpu, gpu_count)]);
    for (size_t i = 0; i < topology.group_count; i++)
        text = pool_printf(&topology.pool, "%s (%s)", text,
                           device_names(&run.machine, &topology.groups[i].members, &topology.pool));
    assert_string_equal(text, wanted);
}

static void expect_of_pings(const char *wanted, double host_ns, const double *gpu_ns, size_t count)
{
    start(count, 1);
    add_pings(count, host_ns, gpu_ns, count);
    expect(wanted);
}

static void a_lead_is_judged_against_the_host_and_the_other_gpus(void **state)
{
    (void)state;
    expect_of_pings("DRR (0, 3)", 1100, LIST(double, 1000, 2200, 2400));
    expect_of_pings("D (0, 1)", 1100, LIST(double, 1350));
    expect_of_pings("?", 1100, LIST(double, 1500));
    expect_of_pings("?", 1100, LIST(double, 1800));
    /* The far socket makes the near one look like a lead. */
    expect_of_pings("RR", 1100, LIST(double, 2200, 4000));
    /* Without the host's read, only the other GPUs can tell. */
    expect_of_pings("DR (0, 2)", 0, LIST(double, 1000, 2200));
    expect_of_pings("??", 0, LIST(double, 2200, 2400));
    start(2, 1);
    add_pings(2, 0, LIST(double, 2200, 4000));
    topology.devices[2].socket = 0;
    topology.devices[1].socket = 1;
    expect("?R");
}

static void noise_and_rates_prove_nothing(void **state)
{
    (void)state;
    start(1, 1);
    noise = 0.12;
    add_pings(1, 1100, LIST(double, 1200));
    expect("?");
    start(2, 1);
    add(OP_GPU_LOOP, 2, 0, 24.6);
    add(OP_GPU_LOOP, 2, 1, 15.6);
    expect("??");
    assert_int_equal(topology.devices[0].gpudirect_nic, 2);
}

/* Five rounds, of which a dip hit each, and by another amount. */
static void add_dipped_pings(size_t nic, size_t gpu, double ns)
{
    for (int round = 0; round < ROUNDS; round++) {
        run_add_trial(&run, round, &error);
        run_add_flow(&run, gpu == NO_INDEX ? OP_PING : OP_GPU_PING, nic,
                     gpu == NO_INDEX ? 0 : NO_INDEX, gpu, &error);
        run_add_sample(&run, 8, llround(ns * (1 + 0.2 * round)), &error);
    }
}

static void rounds_that_disagree_prove_nothing_slow(void **state)
{
    (void)state;
    start(3, 1);
    add_pings(3, 1100, LIST(double, 1000, 0, 2200));
    add_dipped_pings(3, 1, 2200);
    add_uplink(LIST(size_t, 0, 1, 3));
    expect("D?R (0, 1, 3)");
    /* Nor does a read of host memory that seems as slow as those through the root complex. */
    start(2, 1);
    add_pings(2, 0, LIST(double, 2200, 2200));
    add_dipped_pings(2, NO_INDEX, 2100);
    expect("??");
}

static void a_slow_nic_needs_more_than_its_reads_in_host_memory(void **state)
{
    (void)state;
    expect_of_pings("DR (0, 2)", 12000, LIST(double, 11900, 13400));
    expect_of_pings("?", 12000, LIST(double, 11900));
    start(1, 1);
    add_pings(1, 12000, LIST(double, 11900));
    add_uplink(LIST(size_t, 0, 1));
    expect("D (0, 1)");
}

static void quick_reads_everywhere_are_no_lead(void **state)
{
    (void)state;
    expect_of_pings("DD (0, 1, 2)", 1100, LIST(double, 1100, 1100));
    expect_of_pings("???", 1100, LIST(double, 1100, 1100, 1100));
    start(3, 1);
    add_pings(3, 1100, LIST(double, 1100, 1100, 2400));
    topology.devices[0].socket = 0;
    topology.devices[1].socket = 1;
    expect("??R");
}

static void a_set_that_the_line_cuts_through_is_no_group(void **state)
{
    (void)state;
    expect_of_pings("DD?R", 1100, LIST(double, 1000, 1260, 1340, 2200));
    expect_of_pings("D??R (0, 4)", 1100, LIST(double, 1000, 1340, 1340, 2200));
}

static void switches_fit_into_the_known_uplinks(void **state)
{
    (void)state;
    const double BOUNDS[] = {26, 30};
    const char *const WANTED[] = {"DDR (0, 1, 3)", "DDR (0, 1, 3) (0, 1)"};
    for (size_t i = 0; i < COUNT_OF(BOUNDS); i++) {
        start(3, 1);
        add_pings(3, 1100, LIST(double, 1000, 1000, 2200));
        add_uplink(LIST(size_t, 0, 1));
        topology_edit_pair(&topology, 0, 3)->bound = BOUNDS[i];
        expect(WANTED[i]);
    }
    /* A host bridge over a switch and another GPU. */
    start(2, 1);
    add_pings(2, 1100, LIST(double, 1000, 2200));
    add_uplink(LIST(size_t, 0, 1));
    expect("DR (0, 1, 2) (0, 2)");
    /* A GPU that was not tried may be on the switch too. */
    start(2, 1);
    add_pings(2, 1100, LIST(double, 1000, 0));
    add_uplink(LIST(size_t, 0, 1, 2));
    expect("D? (0, 1, 2)");
    /* Leads that cut across two uplinks contradict them. */
    start(4, 1);
    add_pings(4, 1100, LIST(double, 1000, 2200, 1000, 2200));
    add_uplink(LIST(size_t, 0, 1));
    add_uplink(LIST(size_t, 2, 3));
    expect("DRDR (0, 1) (2, 3)");
}

static void a_switch_gives_its_members_one_home(void **state)
{
    (void)state;
    start(2, 1);
    add_pings(2, 1100, LIST(double, 1000, 2200));
    topology.devices[2].node = 0;
    topology.devices[2].socket = 1;
    expect("DR (0, 2)");
    assert_int_equal(topology.devices[0].node, 0);
    assert_int_equal(topology.devices[0].socket, 1);
    assert_int_equal(topology.devices[1].socket, UNKNOWN);
}

static void a_detour_shows_a_host_bridge(void **state)
{
    (void)state;
    for (size_t wide = 0; wide < 2; wide++) {
        start(1, 1);
        add_pings(1, 1100, LIST(double, 2200));
        add_uplink(LIST(size_t, 0, 1))->maybe_host_limit = wide;
        expect("R (0, 1)");
    }
    start(2, 2);
    add_pings(2, 1100, LIST(double, 1000, 2200));
    add_pings(3, 1100, LIST(double, 2200, 1000));
    add_uplink(LIST(size_t, 0, 1, 2, 3));
    expect("DR (0, 1, 2, 3) (0, 2) (1, 3)");
    assert_true(topology.groups[0].maybe_host_limit);
}

static void gpus_take_turns_among_the_fastest_near_nics(void **state)
{
    (void)state;
    const double RATES[] = {3, 24, 23};
    start(3, COUNT_OF(RATES));
    for (size_t nic = 0; nic < COUNT_OF(RATES); nic++) {
        add_pings(3 + nic, 1100, LIST(double, 1000, 1000, nic == 2 ? 2200 : 2400));
        for (size_t gpu = 0; gpu < 3; gpu++)
            add(OP_GPU_LOOP, 3 + nic, gpu, RATES[nic]);
    }
    infer();
    assert_int_equal(topology.devices[0].gpudirect_nic, 4);
    assert_int_equal(topology.devices[1].gpudirect_nic, 5);
    assert_int_equal(topology.devices[2].gpudirect_nic, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lead_is_judged_against_the_host_and_the_other_gpus),
        cmocka_unit_test(noise_and_rates_prove_nothing),
        cmocka_unit_test(rounds_that_disagree_prove_nothing_slow),
        cmocka_unit_test(a_slow_nic_needs_more_than_its_reads_in_host_memory),
        cmocka_unit_test(quick_reads_everywhere_are_no_lead),
        cmocka_unit_test(a_set_that_the_line_cuts_through_is_no_group),
        cmocka_unit_test(switches_fit_into_the_known_uplinks),
        cmocka_unit_test(a_switch_gives_its_members_one_home),
        cmocka_unit_test(a_detour_shows_a_host_bridge),
        cmocka_unit_test(gpus_take_turns_among_the_fastest_near_nics),
    };
    return cmocka_run_group_tests(tests, NULL, finish);
}
