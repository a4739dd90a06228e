/* Which devices are found to share an uplink, and which are apart. */
#include "tests/unit/run_fixture.h"

static void start_two_gpus(double far)
{
    start(2, 0, 2, 2);
    add_solos(0, 24, far);
    add_solos(1, 24, far);
}

static void a_slowdown_that_follows_the_buffer_is_a_link(void **state)
{
    (void)state;
    start_two_gpus(24);
    add_pair(0, 1, 0, 25, 25);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    add_pair(0, 1, 1, 25, 25);
    assert_int_equal(sharing(0, 1), SHARING_SHARED);
    assert_float_equal(topology.groups[0].gb_per_s, 25, 0.1);
    assert_false(topology.groups[0].maybe_host_limit);
}

static void a_slowdown_that_vanishes_was_memory(void **state)
{
    (void)state;
    start_two_gpus(24);
    add_pair(0, 1, 0, 36, 36);
    add_pair(0, 1, 1, 48, 48);
    assert_int_equal(sharing(0, 1), SHARING_APART);
}

static void a_weak_control_needs_the_node_to_have_delivered_more(void **state)
{
    (void)state;
    start(3, 0, 2, 2);
    for (size_t device = 0; device < 3; device++)
        add_solos(device, 24, 7);
    add_pair(0, 1, 0, 33, 33);
    add_both_ways((struct share[]){{0, 0, 24}, {1, 1, 7}}, 2);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    add_both_ways((struct share[]){{0, 0, 16.5}, {1, 0, 16.5}, {2, 0, 24}}, 3);
    assert_int_equal(sharing(0, 1), SHARING_SHARED);
}

static void a_pair_tried_only_far_from_home_is_not_cleared(void **state)
{
    (void)state;
    start_two_gpus(15);
    add_both_ways((struct share[]){{0, 0, 24}, {1, 1, 15}}, 2);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    add_pair(0, 1, 0, 48, 48);
    assert_int_equal(sharing(0, 1), SHARING_APART);
}

static void one_direction_is_a_host_limit(void **state)
{
    (void)state;
    start_two_gpus(24);
    add_pair(0, 1, 0, 48, 30);
    add_pair(0, 1, 1, 48, 30);
    assert_int_equal(sharing(0, 1), SHARING_APART);
}

static void dips_make_no_group(void **state)
{
    (void)state;
    start_two_gpus(24);
    const struct share pair[] = {{0, 0, 24}, {1, 1, 24}};
    add_round(OP_H2D, pair, 2, 0.5);
    add_round(OP_D2H, pair, 2, 0.3);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    add_round(OP_H2D, pair, 2, 1);
    add_round(OP_D2H, pair, 2, 1);
    assert_int_equal(sharing(0, 1), SHARING_APART);
}

static void a_nic_joins_gpus_that_cannot_fill_their_uplink(void **state)
{
    (void)state;
    start(2, 1, 2, 2);
    add_solos(0, 26, 26);
    add_solos(1, 26, 26);
    add_solos(2, 48, 48);
    add_pair(0, 1, 0, 52, 52);
    for (size_t gpu = 0; gpu < 2; gpu++)
        for (size_t node = 0; node < 2; node++)
            add_both_ways((struct share[]){{gpu, 0, 20}, {2, node, 35}}, 2);
    assert_int_equal(sharing(0, 1), SHARING_SHARED);
    assert_int_equal(topology.group_count, 1);
    assert_true(topology.groups[0].rate_from_loopback);
}

static void a_device_too_slow_to_fill_the_link_is_undetermined(void **state)
{
    (void)state;
    start(3, 0, 2, 2);
    add_solos(0, 24, 24);
    add_solos(1, 24, 24);
    add_solos(2, 6, 6);
    add_controlled_pair(0, 1, 34);
    for (size_t gpu = 0; gpu < 2; gpu++)
        add_both_ways((struct share[]){{gpu, 0, 24}, {2, 0, 6}}, 2);
    assert_int_equal(sharing(0, 2), SHARING_UNDETERMINED);
    add_both_ways((struct share[]){{0, 0, 17}, {1, 0, 17}, {2, 0, 6}}, 3);
    assert_int_equal(sharing(0, 2), SHARING_APART);
}

static size_t groups_with_outer_capacity(double outer)
{
    finish(NULL);
    start(4, 0, 2, 2);
    for (size_t a = 0; a < 4; a++) {
        add_solos(a, 24, 24);
        for (size_t b = a + 1; b < 4; b++)
            add_controlled_pair(a, b, a / 2 == b / 2 ? 25 : outer);
    }
    infer();
    assert_int_equal(device_set_count(&topology.groups[0].members), 4);
    return topology.group_count;
}

static void a_level_needs_a_clearly_different_capacity(void **state)
{
    (void)state;
    assert_int_equal(groups_with_outer_capacity(26), 1);
    assert_int_equal(groups_with_outer_capacity(34), 3);
}

static void one_visible_node_gives_no_socket(void **state)
{
    (void)state;
    start(2, 0, 1, 1);
    add_solos(0, 24, 24);
    add_solos(1, 24, 24);
    add_pair(0, 1, 0, 24.5, 24.5);
    assert_int_equal(sharing(0, 1), SHARING_SHARED);
    assert_false(topology.groups[0].maybe_host_limit);
    assert_int_equal(topology.devices[0].node, 0);
    assert_int_equal(topology.devices[0].socket, UNKNOWN);
}

static void software_devices_have_no_topology(void **state)
{
    (void)state;
    start(0, 2, 2, 2);
    add_solos(0, 0.05, 0.04);
    add_solos(1, 0.05, 0.04);
    add_controlled_pair(0, 1, 0.05);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    assert_int_equal(topology.devices[0].node, NO_INDEX);
}

static void soft_roce_has_no_topology_however_fast(void **state)
{
    (void)state;
    start(0, 2, 2, 2);
    run.machine.devices[0].model = run.machine.devices[1].model = "rxe 2.5 Gb/s";
    add_solos(0, 2, 1.6);
    add_solos(1, 2, 1.6);
    add_controlled_pair(0, 1, 2);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
    assert_int_equal(topology.devices[0].node, NO_INDEX);
}

static void a_few_percent_in_every_pair_is_nothing(void **state)
{
    (void)state;
    start_two_gpus(24);
    add_controlled_pair(0, 1, 46.6);
    assert_int_equal(sharing(0, 1), SHARING_APART);
}

static void a_few_more_are_a_doubt(void **state)
{
    (void)state;
    start(3, 0, 1, 1);
    for (size_t gpu = 0; gpu < 3; gpu++)
        add_solos(gpu, 24, 24);
    add_both_ways((struct share[]){{0, 0, 22.8}, {1, 0, 22.8}, {2, 0, 24}}, 3);
    add_pair(0, 1, 0, 45.6, 45.6);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
}

static void one_round_that_may_have_dipped_buys_no_uplink(void **state)
{
    (void)state;
    start_two_gpus(24);
    add_round(OP_H2D, (struct share[]){{0, 0, 12}, {1, 1, 12}}, 2, 1);
    add_round(OP_D2H, (struct share[]){{0, 0, 12}, {1, 1, 12}}, 2, 1);
    assert_int_equal(sharing(0, 1), SHARING_UNDETERMINED);
}

/* One link, which serves some pairs a tenth better than others. */
static void a_link_that_varies_is_one_link(void **state)
{
    (void)state;
    start(4, 0, 2, 2);
    for (size_t a = 0; a < 4; a++) {
        add_solos(a, 24, 24);
        for (size_t b = a + 1; b < 4; b++)
            add_controlled_pair(a, b, b == 1 ? 24.5 : 27);
    }
    infer();
    assert_int_equal(topology.group_count, 1);
    assert_int_equal(device_set_count(&topology.groups[0].members), 4);
}

/* Memory that only the crowd of six fills may be one uplink, unless none is that wide. */
static size_t groups_on_one_node(double total)
{
    finish(NULL);
    start(6, 0, 1, 1);
    struct share crowd[6];
    for (size_t a = 0; a < 6; a++) {
        add_solos(a, 24, 24);
        for (size_t b = a + 1; b < 6; b++)
            add_pair(a, b, 0, 48, 48);
        crowd[a] = (struct share){a, 0, total / 6};
    }
    add_both_ways(crowd, 6);
    infer();
    return topology.group_count;
}

static void no_uplink_is_as_wide_as_four_devices(void **state)
{
    (void)state;
    assert_int_equal(groups_on_one_node(60), 1);
    assert_true(topology.groups[0].maybe_host_limit);
    assert_int_equal(groups_on_one_node(100), 0);
}

static bool has_finding(enum finding_kind kind)
{
    for (size_t i = 0; i < topology.finding_count; i++)
        if (topology.findings[i].is.kind == kind)
            return true;
    return false;
}

/* GPU0 loses another share beside each of its first `odd` partners, which no link can do. */
static void start_with_odd_pairs(size_t odd)
{
    finish(NULL);
    start(12, 0, 1, 1);
    for (size_t a = 0; a < 12; a++)
        add_solos(a, 24, 24);
    for (size_t a = 0; a < 12; a++) {
        for (size_t b = a + 1; b < 12; b++) {
            const double rate = a == 0 && b <= odd ? 2 + 1.5 * (double)b : 24;
            add(OP_H2D, (struct share[]){{a, 0, rate}, {b, 0, 24}}, 2);
            add(OP_D2H, (struct share[]){{a, 0, 24}, {b, 0, 24}}, 2);
        }
    }
    infer();
}

static void much_unexplained_is_a_finding_and_withholds(void **state)
{
    (void)state;
    start_with_odd_pairs(4);
    assert_false(has_finding(FINDING_UNEXPLAINED));
    assert_int_equal(sharing(0, 11), SHARING_APART);
    start_with_odd_pairs(9);
    assert_true(has_finding(FINDING_UNEXPLAINED));
    assert_int_equal(sharing(0, 11), SHARING_UNDETERMINED);
    assert_int_equal(sharing(10, 11), SHARING_APART);
}

/* The outer link is found first, and the GPU and NIC that fill only the inner one after. */
static void a_link_is_found_inside_another(void **state)
{
    (void)state;
    start(2, 1, 2, 2);
    add_solos(0, 24, 24);
    add_solos(1, 24, 24);
    add_solos(2, 11, 11);
    add_controlled_pair(0, 1, 37);
    for (size_t node = 0; node < 2; node++) {
        add_both_ways((struct share[]){{0, 0, 24}, {2, node, 11}}, 2);
        add_both_ways((struct share[]){{1, 0, 14}, {2, node, 11}}, 2);
    }
    assert_int_equal(sharing(1, 2), SHARING_SHARED);
    assert_int_equal(topology.group_count, 2);
}

/* The host is a fifth slower for one pass. A trial of three GPUs near its end was not hit, so the
 * correction would have their memory carry 45 where it carries 36. */
static void a_round_at_the_end_of_a_drift_sets_no_capacity(void **state)
{
    (void)state;
    static const double SPEEDS[] = {1, 0.8, 1.003, 0.997};
    start(8, 0, 1, 1);
    for (size_t pass = 0; pass < COUNT_OF(SPEEDS); pass++) {
        for (size_t a = 0; a < 8; a++) {
            add_round(OP_H2D, &(struct share){a, 0, 24}, 1, SPEEDS[pass]);
            for (size_t b = 0; b < a; b++) {
                if (pass == 1 && a == 7 && b == 6)
                    add_round(OP_H2D, (struct share[]){{0, 0, 12}, {1, 0, 12}, {2, 0, 12}}, 3, 1);
                add_round(OP_H2D, (struct share[]){{b, 0, 18}, {a, 0, 18}}, 2, SPEEDS[pass]);
            }
        }
    }
    infer();
    assert_true(has_finding(FINDING_DRIFT));
    assert_false(has_finding(FINDING_UNEXPLAINED));
    assert_float_equal(topology.limits[0].gb_per_s, 36, 0.5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_slowdown_that_follows_the_buffer_is_a_link),
        TEST(a_slowdown_that_vanishes_was_memory),
        TEST(a_weak_control_needs_the_node_to_have_delivered_more),
        TEST(a_pair_tried_only_far_from_home_is_not_cleared),
        TEST(one_direction_is_a_host_limit),
        TEST(dips_make_no_group),
        TEST(a_nic_joins_gpus_that_cannot_fill_their_uplink),
        TEST(a_device_too_slow_to_fill_the_link_is_undetermined),
        TEST(a_level_needs_a_clearly_different_capacity),
        TEST(one_visible_node_gives_no_socket),
        TEST(software_devices_have_no_topology),
        TEST(soft_roce_has_no_topology_however_fast),
        TEST(a_few_percent_in_every_pair_is_nothing),
        TEST(a_few_more_are_a_doubt),
        TEST(one_round_that_may_have_dipped_buys_no_uplink),
        TEST(a_link_that_varies_is_one_link),
        TEST(no_uplink_is_as_wide_as_four_devices),
        TEST(much_unexplained_is_a_finding_and_withholds),
        TEST(a_link_is_found_inside_another),
        TEST(a_round_at_the_end_of_a_drift_sets_no_capacity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
