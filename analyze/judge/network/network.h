/* The findings and the verdict of a network whose planes and leaves are known. */
#ifndef TOPO_JUDGE_NETWORK_H
#define TOPO_JUDGE_NETWORK_H

#include "analyze/model/network.h"

/* A failure marks the network's pool as exhausted. */
void network_judge(struct network *network);

/* The rest is for this folder. */

/* Copies the ports, and blames them if the code does. */
void network_add_finding(struct network *network, struct network_finding finding);
/* Are both in one plane, and did both their hosts stay to the end? Else a probe may well fail. */
bool should_reach(const struct network *network, size_t a, size_t b);
void network_judge_cabling(struct network *network);
void network_judge_rates(struct network *network);

/* Over the ports of one position, in the hosts of one kind. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `port` is declared */
#define FOR_EACH_LIKE_PORT(port, network, kind_, position)                                         \
    for (size_t host_ = (kind_), port; host_ < (network)->host_count; host_++)                     \
        if (port = (network)->hosts[host_].first_port + (position),                                \
            (network)->hosts[host_].kind == (kind_))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
