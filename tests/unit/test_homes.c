/* Which socket and NUMA node a device is given. */
#include "tests/unit/run_fixture.h"

static const struct device_answer *home_from(const double *pings, const double *rates, int nodes)
{
    finish(NULL);
    start(1, 0, nodes, 2);
    for (size_t node = 0; node < (size_t)nodes; node++) {
        for (int repeat = 0; repeat < 4 && !isnan(pings[node]); repeat++) {
            add(OP_PING, &(struct share){0, node, pings[node]}, 1);
            add_both_ways(&(struct share){0, node, rates[node]}, 1);
        }
    }
    infer();
    return &topology.devices[0];
}

static void latency_or_rate_names_a_home(void **state)
{
    (void)state;
    assert_int_equal(home_from((double[]){10400, 10000}, (double[]){12.1, 12}, 2)->node, 1);
    assert_int_equal(home_from((double[]){10000, 10000}, (double[]){12, 8}, 2)->node, 0);
}

static void trifles_and_contradictions_name_none(void **state)
{
    (void)state;
    assert_int_equal(home_from((double[]){10030, 10000}, (double[]){12, 12.1}, 2)->node, NO_INDEX);
    assert_int_equal(home_from((double[]){10400, 10000}, (double[]){12, 8}, 2)->node, NO_INDEX);
}

static void the_socket_may_be_known_without_the_node(void **state)
{
    (void)state;
    const double rates[] = {12, 12, 12, 12};
    const struct device_answer *tied = home_from((double[]){10500, 10500, 10000, 10000}, rates, 4);
    assert_true(tied->socket == 1 && tied->node == NO_INDEX);
    const struct device_answer *gap = home_from((double[]){10500, 10500, 10000, NAN}, rates, 4);
    assert_true(gap->socket == 1 && gap->node == NO_INDEX);
}

/* Six rounds of which half lie `spread` above and half below. */
static void add_noisy(enum op op, struct share share, double spread)
{
    for (int round = 0; round < 6; round++)
        add_round(op, &share, 1,
                  1 + spread * ((share.device + (size_t)round) % 2 ? 1 : -1) * (1 + round % 3) / 2);
}

/* Each GPU is so many nanoseconds further from node 1 than from node 0, with 2% of noise. */
static void start_with_leads(const double *leads, int count)
{
    start(count, 0, 2, 2);
    for (size_t gpu = 0; gpu < (size_t)count; gpu++) {
        add_noisy(OP_PING, (struct share){gpu, 0, 10000}, 0.015);
        add_noisy(OP_PING, (struct share){gpu, 1, 10000 + leads[gpu]}, 0.015);
    }
    infer();
}

static void a_lone_lead_must_be_sure(void **state)
{
    start_with_leads((double[]){520}, 1);
    assert_int_equal(topology.devices[0].node, NO_INDEX);
    finish(state);
    start_with_leads((double[]){1000}, 1);
    assert_int_equal(topology.devices[0].node, 0);
}

static void less_will_do_once_nodes_differ_but_not_anything(void **state)
{
    (void)state;
    start_with_leads((double[]){1000, -1000, 480, 150}, 4);
    assert_int_equal(topology.devices[2].node, 0);
    assert_int_equal(topology.devices[3].node, NO_INDEX);
}

static void a_sure_trifle_in_latency_names_no_home(void **state)
{
    (void)state;
    start(8, 0, 2, 2);
    for (size_t gpu = 0; gpu < 8; gpu++)
        for (size_t node = 0; node < 2; node++)
            for (int round = 0; round < 8; round++)
                add_round(OP_PING, &(struct share){gpu, node, node == gpu % 2 ? 10000 : 10040}, 1,
                          1);
    infer();
    assert_int_equal(topology.devices[0].node, NO_INDEX);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(latency_or_rate_names_a_home),
        TEST(trifles_and_contradictions_name_none),
        TEST(the_socket_may_be_known_without_the_node),
        TEST(a_lone_lead_must_be_sure),
        TEST(less_will_do_once_nodes_differ_but_not_anything),
        TEST(a_sure_trifle_in_latency_names_no_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
