/* The parts of judge_machine, and what they share. */
#ifndef TOPO_JUDGE_RULES_H
#define TOPO_JUDGE_RULES_H

#include "analyze/judge/reference.h"
#include "analyze/model/answer.h"

/* What a link between two GPUs has and should have: a rate, a count, or at all. */
struct link_loss {
    enum figure_kind figure;
    double value, reference;
};

struct judge {
    const struct input *input;
    const struct topology *topology;
    const struct machine *machine;
    struct device_set busy; /* the GPUs that had other work */
    struct judgement result;
    struct pool *pool;
    struct link_loss *losses; /* per pair, where the result calls its link slow */
};

/* In this order. */
void judge_link_rates(struct judge *judge);
void judge_fabric(struct judge *judge);
void judge_peer_access(struct judge *judge);
void judge_device_rates(struct judge *judge);
void judge_device_facts(struct judge *judge);
void judge_gpudirect(struct judge *judge);
void judge_claimed_ports(struct judge *judge); /* for a claim, in place of the last three */

struct device_set find_busy_gpus(const struct machine *machine);

static inline bool are_siblings(const struct judge *judge, size_t a, size_t b)
{
    return devices_are_siblings(&judge->machine->devices[a], &judge->machine->devices[b]);
}

static inline bool under_one_switch(const struct judge *judge, size_t a, size_t b)
{
    return pci_tree_common(&judge->input->tree, a, b) != NO_INDEX;
}

void judge_add(struct judge *judge, struct finding finding);
/* The same, unless it names no device. */
void judge_report(struct judge *judge, struct finding finding);
/* Marks the topic as good or open. True if the figure is below. */
bool judge_weigh(struct judge *judge, const struct figure *figure, enum standing standing);
/* Of a reference that was timed in another stage of the run than its figure. */
double error_across_stages(const struct judge *judge);
void judge_mark_link(struct judge *judge, size_t a, size_t b, struct link_loss loss);
/* Is its PCIe link all that its slot can do, or is it a NIC that no GPU depends on? */
bool link_is_as_designed(const struct judge *judge, size_t device);

#endif
