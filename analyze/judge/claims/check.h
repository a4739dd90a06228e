/* A claim held against measurements, or against another claim. write/check/ words the lines. */
#ifndef TOPO_CHECK_H
#define TOPO_CHECK_H

#include "analyze/model/answer.h"

/* By level and kind, as they are printed. The comments name the fields that a line uses. */
enum line_code {
    /* Contradictions: the input shows that the claim is wrong. */
    LINE_OTHER_MACHINE,  /* quote: the CPU's fact that differs; found: 1 if by bus id; a of b match
                          */
    LINE_OTHER_CPU,      /* likewise */
    LINE_UNLISTED_GPU,   /* quote: its bus id */
    LINE_WRONG_NODE,     /* claimed, found: ids; a: the socket, where only that is known */
    LINE_CPUS_EXCHANGED, /* claimed, found: the two nodes; quote, other_quote: their claimed CPUs */
    LINE_WRONG_CPUS,     /* claimed: the node; found: whose they are; quote */
    LINE_WRONG_HIDDEN_SOCKET, /* quote, other_quote: the claimed CPUs and the near ones */
    LINE_PATH_JOINS,
    LINE_PATH_PARTS,
    LINE_HIDDEN_UPLINK, /* claimed: a path, or UNKNOWN; found: 1 if it parts a GPU from a NIC; rate
                         */
    LINE_HIDDEN_SWITCH, /* likewise, of one that only the system shows */
    LINE_INVENTED_UPLINK,    /* rate; found, low, a, b: the refutation */
    LINE_WRONG_UPLINK_SPEED, /* rate, low */
    /* A device's path to the host: quote, rate; claimed: a link_place. */
    LINE_FASTER_THAN_LINK, /* found: the generation that its rate fits, negative if it is below */
    LINE_SLOWER_THAN_LINK,
    LINE_SLOWER_THAN_SIBLINGS,
    LINE_SPEEDS_DIFFER, /* other_quote; found: its link_place */
    /* A link between GPUs: a: its kind; claimed: its count. */
    LINE_LINK_WITHOUT_ACCESS,
    LINE_LINK_OVER_PCIE,
    LINE_LINK_TOO_SLOW_FOR_ONE,
    LINE_LINK_ONLY_CLAIMED, /* b, found: the same of the input */
    LINE_LINK_BELOW_ITS_LIKE,
    LINE_LINK_BELOW_COUNT, /* rate: what that many give */
    LINE_LINK_BELOW_ANY,
    LINE_LINK_ABOVE_COUNT, /* rate */
    LINE_LINK_DENIED,
    LINE_LINK_ONLY_IN_INPUT, /* b, found */
    LINE_ACCESS_ABSENT,
    LINE_ACCESS_PRESENT,

    /* Warnings: flaws that are no contradiction. */
    LINE_MISREAD_SPEED, /* quote */
    LINE_WRONG_VERSION,
    LINE_PITFALL,       /* quote */
    LINE_DAMAGED,       /* quote */
    LINE_WEAK_INPUT,    /* quote */
    LINE_UNLISTED_NIC,  /* quote: its bus id */
    LINE_UNSTATED_NODE, /* found */

    /* What the input cannot tell. */
    LINE_NOT_IN_JOB,
    LINE_KIND_UNKNOWN,
    LINE_NO_BUS_IDS,
    LINE_NO_SUCH_NAME,
    LINE_ONLY_IN_INPUT,
    LINE_ONLY_IN_CLAIM, /* quote: their names */
    LINE_NO_NODE_GIVEN,
    LINE_NO_NODE_TIMED,
    LINE_ONE_NODE,
    LINE_NODE_NOT_MEASURED,
    LINE_NODE_UNVERIFIED,
    LINE_NO_NEAREST_NODE,
    LINE_ONLY_SOCKET_KNOWN,
    LINE_CPUS_UNLISTED, /* quote: the nodes; found: how many */
    LINE_SWITCH_AS_SHOWN,
    LINE_SWITCH_IDLE,
    LINE_SWITCH_MASKED,
    LINE_SWITCH_OPEN,
    LINE_MAYBE_HOST_LIMIT,
    LINE_MAYBE_HOST_BRIDGE,
    LINE_PATH_UNSTATED,
    LINE_APART_OPEN,
    LINE_NO_HOST_RATE,
    LINE_ABOVE_NOMINAL,
    LINE_MAYBE_OFF_PCIE,
    LINE_HELD_BY_HOST,
    LINE_LOOPBACK_BELOW_LINK,
    LINE_PATH_SPEED_UNKNOWN,
    LINE_BELOW_MAXIMUM,
    LINE_NO_SPEED_GIVEN,
    LINE_LINK_NOT_TIMED,
    LINE_LINK_FITS_EITHER,
    LINE_MAYBE_RELAYED,
    LINE_LINK_RELAYED,
    LINE_ABSENCE_OPEN,
    LINE_LINK_UNSTATED,
    LINE_ACCESS_UNSTATED,

    /* What it confirms. */
    LINE_RIGHT_NODE,
    LINE_RIGHT_CPUS, /* quote, found */
    LINE_RIGHT_HIDDEN_SOCKET,
    LINE_RIGHT_UPLINK,
    LINE_RIGHT_APART,
    LINE_RIGHT_SPEED,
    LINE_SAME_SPEED,
    LINE_RIGHT_LINK,
    LINE_RIGHT_ABSENCE,
    LINE_SAME_LINK,
    LINE_RIGHT_ACCESS,
    LINE_RIGHT_DENIAL,
    LINE_CODE_COUNT,
};

/* Where the narrowest link of a device's path lies. */
enum link_place {
    LINK_OF_DEVICE,
    LINK_OF_SWITCH,
    LINK_TO_CPU,
};

enum {
    MAX_LINE_ITEMS = 8, /* what a line of a terminal holds, twice wrapped */
};

struct claim_line {
    enum line_code code;
    struct device_set devices; /* the input's */
    /* Lines in which all of these agree are one. */
    int claimed, found;
    size_t a, b;
    double rate; /* 0 or NAN for none */
    const char *quote, *other_quote;
    /* What it gathers from those. */
    double low, high;                        /* measured rates; 0 for none */
    struct device_set items[MAX_LINE_ITEMS]; /* the first of the pairs or groups that it is about */
    size_t item_count;
};

struct check {
    struct pool pool;
    const struct input *input;
    const struct machine *machine;   /* the input's */
    const struct topology *measured; /* the input's, also where that is a claim */
    const struct claim *claim;
    const char *claim_name;
    const struct topology *claimed;  /* what the claim amounts to */
    size_t counterpart[MAX_DEVICES]; /* per device of the input: the claim's, or NO_INDEX */
    struct device_set listed;        /* those that have one */
    struct device_set off_pcie;      /* those that may reach the host over another link than PCIe */
    struct claim_line *lines;        /* by code */
    size_t line_count;
};

/* The input and the claim must outlive it. Free its pool whether it succeeds or not. */
int check_run(struct check *check, const struct input *input, const struct claim *claim,
              const struct topology *claimed, const char *claim_name, struct error *error);

#endif
