/*
 * The answers: what inference makes of a run, or what a claim amounts to. Writers only format it.
 * Devices and nodes are indices into the machine. An unknown rate is NAN; all rates are GB/s.
 */
#ifndef TOPO_TOPOLOGY_H
#define TOPO_TOPOLOGY_H

#include "analyze/model/basis.h"
#include "analyze/model/device_link.h"
#include "analyze/model/finding.h"
#include "data/lib/cpu_domains.h"

/* A device's transfers to and from host memory. */
struct solo_rates {
    union {
        struct {
            double h2d, d2h, loop;
        };
        double by_op[HOST_OP_COUNT];
    };
    double ping_ns;
};

struct device_answer {
    size_t node;       /* or NO_INDEX */
    int socket;        /* or UNKNOWN */
    size_t cpu_domain; /* or NO_INDEX. Only where one node hides sockets: it is then `socket` too */
    size_t group;      /* the innermost, or NO_INDEX */
    size_t gpudirect_nic; /* a GPU's nearest NIC among those that read its memory, or NO_INDEX */
    struct home_basis basis;

    struct solo_rates best;       /* from its best node */
    struct solo_rates *by_node;   /* one per node */
    struct solo_rates *by_domain; /* one per CPU domain where pages were sorted; else NULL */
    double far_penalty;           /* the share of its bulk rate lost on its worst node */
    struct solo_rates crowd;      /* while all devices copy, each on its best node */
    struct solo_rates gpu_crowd;  /* likewise while all GPUs copy, and the NICs are idle */
    struct solo_rates two_way;    /* h2d and d2h while it does both at once, and no other copies */
    double local_copy;            /* within its own memory */
    double fan_out;               /* in all, to several peers at once */
    bool held_back;     /* alone, it fills something that it shares, or its node is slow */
    bool narrow_uplink; /* and that is its uplink, in one direction */
};

enum sharing {
    SHARING_UNDETERMINED,
    SHARING_APART,
    SHARING_SHARED,
};

enum gpudirect_path {
    GPUDIRECT_UNDETERMINED,
    GPUDIRECT_DIRECT, /* the traffic stays below the root complex */
    GPUDIRECT_ROOT_COMPLEX,
};

/* A NIC's reads in a GPU's memory. */
struct gpudirect {
    double gb_per_s;
    double ns, error_ns;  /* of one small read */
    bool may_have_dipped; /* no two of its rounds agree, so it may really be quicker */
    bool failed;          /* a read ended in an error, hung, or delivered the wrong bytes */
    enum gpudirect_path path;
};

struct pair_answer {
    enum sharing sharing;
    size_t group;    /* the innermost that holds both, or NO_INDEX */
    double overlap;  /* 0 is no contention and 1 is one link */
    double together; /* their summed rate when both copy */
    double alone;    /* the sum of their solo rates in those trials */
    double bound;    /* any link above both carries at least this much */
    struct gpudirect gpudirect;
    enum pair_reason reason;
    double staged_uplink; /* by staged copies: the rate of the uplink that they might share */
};

enum group_kind {
    GROUP_UPLINK, /* a switch or a host bridge */
    GROUP_CARD,   /* ports or functions of one card */
};

struct group {
    enum group_kind kind;
    struct device_set members; /* two or more */
    size_t parent;             /* the next group out, or NO_INDEX; it comes earlier in the list */
    double gb_per_s;
    bool rate_from_loopback; /* both directions were loaded, so one way alone may be faster */
    bool maybe_host_limit;   /* it could be a limit of the host: nothing takes it for a switch */
    bool has_direct_paths;   /* GPUDirect shows a switch; if it limits nothing, it has no rate */
    struct group_basis basis;
};

enum direction {
    DIRECTION_DOWN, /* from the host to the devices */
    DIRECTION_UP,
    DIRECTION_BOTH, /* the sum of the two */
    DIRECTION_COUNT,
};

enum limit_kind {
    LIMIT_MEMORY,      /* of `node`; loopback counts twice */
    LIMIT_SOCKET_LINK, /* between the members and the memory of another socket */
    LIMIT_SOCKET,      /* on all that the members move, wherever their buffers are */
};

/* A part of the host that was seen full. */
struct host_limit {
    enum limit_kind kind;
    struct device_set members; /* the devices that it held back */
    size_t node;               /* or NO_INDEX */
    bool of_hidden_socket;     /* it is only that part of the node: */
    size_t cpu_domain;         /* or NO_INDEX */
    enum direction direction;
    double gb_per_s;
};

/* One trial of host transfers against the fitted model. */
struct trial_fit {
    double seconds; /* since the run's first trial */
    double loss;    /* the share of its flows' solo rates that was lost, and to no full resource */
    bool unexplained; /* the loss is beyond the noise, and no passing dip */
};

struct fit_summary {
    struct trial_fit *trials; /* in the order taken; none for a claim */
    size_t trial_count, unexplained_count;
    size_t unchecked_count; /* a flow has no solo, or was slowed in an experiment that ran once */
    size_t drifted_count;   /* the unexplained ones that fit once the host's drift is divided out */
    double misfit;          /* the log likelihood that the model loses, for each trial */
};

enum link_kind {
    LINK_NONE, /* nothing was measured or claimed */
    LINK_UNKNOWN,
    LINK_PCIE,
    LINK_RELAYED, /* over xGMI, by way of other GPUs */
    LINK_NVLINK,
    LINK_XGMI,
};

/* From one GPU to another. The kind and count are the same both ways. */
struct peer_link {
    enum link_kind kind;
    double gb_per_s; /* one way */
    int link_count;  /* or UNKNOWN */
    bool not_direct; /* it is known that no NVLink or xGMI joins the two */
    bool no_access;  /* the runtime denies them peer access */
    bool withheld;   /* they have it, but no copy was risked over PCIe, for the IOMMU's sake */
    double class_gb_per_s;  /* of the direct links like it; NAN where the run cannot tell */
    double staged_gb_per_s; /* of a copy through the host, timed or reckoned; or NAN */
    struct link_basis basis;
};

enum fabric {
    FABRIC_UNKNOWN,
    FABRIC_NONE,   /* no direct links */
    FABRIC_MESH,   /* a GPU's links add up */
    FABRIC_SWITCH, /* they do not */
};

/* How much of GPUDirect a recording tried. */
struct gpudirect_coverage {
    size_t tried, pairs; /* of a GPU and a NIC */
    enum untried_reason why;
    bool cut_off; /* the run ended in its trials of peer DMA, perhaps with the host */
};

struct topology {
    struct pool pool;
    const struct machine *machine;
    struct device_set all, gpus, nics; /* the machine's devices */
    struct device_answer *devices;
    struct pair_answer *pairs; /* use topology_pair */
    struct peer_link *links;   /* use topology_link */
    struct group *groups;      /* every level, outer before inner */
    size_t group_count;
    struct host_limit *limits;
    size_t limit_count;
    struct fit_summary fit;
    struct cpu_domains cpu_domains;
    bool sorted_pages; /* classes of pages stood in for the NUMA nodes, one for each socket */
    size_t *order;     /* the devices in cluster order: by socket, node and group */
    enum fabric fabric;
    struct fabric_basis fabric_basis;
    /* A copy between two GPUs over PCIe failed. The cause is the host's, so no more were tried. */
    bool pcie_peers_failed;
    struct gpudirect_coverage gpudirect;
    struct figures figures;
    struct finding *findings; /* those of inference; writers take the judgement's */
    size_t finding_count;
    double noise; /* the relative spread of a bulk rate between rounds */
};

/* Starts with everything undetermined. The machine must outlive it; pool_free ends it. */
int topology_init(struct topology *topology, const struct machine *machine, struct error *error);

/* The same answer for (a, b) and (b, a). */
const struct pair_answer *topology_pair(const struct topology *topology, size_t a, size_t b);
const struct peer_link *topology_link(const struct topology *topology, size_t from, size_t to);
/* A link's one-way rate in its slower direction. */
double topology_link_rate(const struct topology *topology, size_t a, size_t b);

/* Only inference calls these. When memory runs out, they mark the pool as exhausted. */
struct pair_answer *topology_edit_pair(struct topology *topology, size_t a, size_t b);
struct peer_link *topology_edit_link(struct topology *topology, size_t from, size_t to);
/* Groups may come in any order, but two groups must be disjoint or one inside the other. */
void topology_add_group(struct topology *topology, struct group group);
void topology_add_limit(struct topology *topology, struct host_limit limit);
/* Call after the last group and home: sorts and nests the groups, marks their pairs as shared,
 * and fills in `order`. */
void topology_arrange(struct topology *topology);
void topology_add_finding(struct topology *topology, struct finding finding);
/* The same, unless it names no device. */
void topology_add_finding_if_any(struct topology *topology, struct finding finding);

/* The total rate from the host when these GPUs all copy, each from its own node, under the known
 * uplinks and limits. NAN when the rate of one of them is unknown. */
double topology_predict_h2d(const struct topology *topology, const struct device_set *gpus);
/* One GPU's rate from the host while all GPUs copy and the NICs are idle; NAN if unknown. */
double topology_predict_crowd_h2d(const struct topology *topology, size_t gpu);

/* The system's number for a device's NUMA node, or UNKNOWN. */
int device_node_id(const struct topology *topology, size_t device);
/* The CPUs nearest a device: its domain's, else its node's; empty when unknown. */
const char *device_cpus(const struct topology *topology, size_t device, struct pool *pool);
/* Does any device have a CPU domain? What is made from that holds only while vCPUs are pinned. */
bool topology_uses_domains(const struct topology *topology);
/* Is there one node, whose CPUs are seen to fall into what may be sockets? */
bool may_hide_sockets(const struct machine *machine, const struct cpu_domains *domains);
/* Then unless two devices are known to share one, only one of them may be near the memory. */
bool may_be_on_different_hidden_sockets(const struct topology *topology, size_t a, size_t b);
bool sockets_differ(const struct device_answer *a, const struct device_answer *b);
/* Are they known to be on different sockets or NUMA nodes? */
bool homes_differ(const struct device_answer *a, const struct device_answer *b);

/* The node and the socket that any of some devices is known to be on, and whether others differ. */
struct home {
    size_t node;
    int socket;
    bool nodes_differ, sockets_differ;
};
struct home home_of(const struct topology *topology, const struct device_set *devices);

/* Was any device timed with its memory? */
bool node_was_timed(const struct topology *topology, size_t node);
/* Faulty for a device that failed; healthy for what the user or the design left out. */
enum machine_verdict unmeasured_verdict(const struct topology *topology,
                                        const struct unmeasured *item);
/* Does one finding serve both? */
bool unmeasured_are_alike(const struct topology *topology, const struct unmeasured *a,
                          const struct unmeasured *b);

/* Is the device on a direct path with any other? */
bool has_direct_path(const struct topology *topology, size_t device);
bool gpudirect_is_measured(const struct gpudirect *reads);

static inline bool group_has(const struct group *group, size_t device)
{
    return device_set_has(&group->members, device);
}

size_t count_pairs(const struct topology *topology, enum sharing sharing);
size_t count_undetermined_pairs(const struct topology *topology, size_t device);
size_t count_levels(const struct topology *topology);              /* of groups within groups */
size_t group_depth(const struct topology *topology, size_t group); /* 0 for an outermost one */
size_t outermost_group(const struct topology *topology, size_t device); /* or NO_INDEX */
/* The bulk rate by which a device is judged: h2d, else d2h, else loopback. */
double solo_bulk_rate(const struct solo_rates *rates);
/* A device's best one-way rate to or from the host; NAN if unknown. */
double best_host_rate(const struct topology *topology, size_t device);
/* Then its PCIe link says nothing: a hypervisor made it up, it was read while the GPU was idle, or
 * the copies do not take PCIe, as on Grace. */
bool device_outruns_link(const struct topology *topology, size_t device);
const char *rate_text(double gb_per_s, struct pool *pool); /* to three digits */
const char *link_kind_name(enum link_kind kind);           /* NULL for none and unknown */
const char *link_kind_title(enum link_kind kind);          /* "NVLink" */
bool link_is_direct(enum link_kind kind);

#endif
