/* The stand-in for libibverbs. Each object starts with the library's own struct. */
#ifndef TOPO_SIM_VERBS_H
#define TOPO_SIM_VERBS_H

#include "measure/platform/sim/flows.h"
#include "measure/platform/sim/libraries.h"
#include "measure/platform/sim/world.h"

#include <infiniband/verbs.h>

/* Limits as on ConnectX cards. */
enum {
    SIM_GID_COUNT = 8,
    SIM_PKEY_COUNT = 4,
    SIM_MAX_READS = 16,
    SIM_MAX_WORK_REQUESTS = 32768,
    SIM_MAX_COMPLETIONS = 4194303,
    SIM_MAX_MESSAGE_BYTES = 1 << 30,
    SIM_EFA_MAX_WORK_REQUESTS = 4096,
    SIM_EFA_MTU = 8928,
};

#define SIM_COMMAND_NS 1e5 /* to the firmware; an assumption */

struct sim_nic_context {
    struct ibv_context verbs;
    const struct sim_device *device;
    struct sim_qp *queue_pairs;
    bool closed;
};

struct sim_pd {
    struct ibv_pd verbs;
    struct sim_mr *regions;
    size_t queue_pair_count, address_count;
    bool freed;
};

struct sim_mr {
    struct ibv_mr verbs;
    struct sim_mr *next;
    unsigned access;
    struct sim_place place;
    const struct sim_device *gpu; /* whose memory it is, or NULL */
};

/* The content of the file that stands for a dma-buf. */
struct sim_dmabuf {
    const struct sim_device *gpu;
    char *start;
    size_t offset, bytes; /* `start` lies at that offset */
};

struct sim_completion {
    struct ibv_wc verbs;
    struct sim_qp *queue_pair;
    unsigned slots; /* of the send queue, freed when this is polled */
};

struct sim_cq {
    struct ibv_cq verbs;
    struct sim_completion *ring;
    size_t first, count, queue_pair_count;
    bool overrun, destroyed;
};

struct sim_ah {
    struct ibv_ah verbs;
    bool leads_back;
};

/* What the ibv_wr_* calls have said since ibv_wr_start. */
struct sim_srd_request {
    struct ibv_send_wr verbs;
    struct ibv_sge piece;
    const struct sim_ah *address;
    uint32_t qp_number, queue_key;
};

struct sim_qp {
    union {
        struct ibv_qp verbs;
        struct ibv_qp_ex extended; /* only of SRD */
    };
    struct sim_srd_request request;
    struct sim_qp *next;
    struct ibv_qp_attr init, rtr, rts; /* as given for each state */
    unsigned depth, used_slots, unsignalled;
    bool signal_all, destroyed;
    struct sim_queue queue;
};

extern const struct sim_symbol sim_verbs_device_symbols[], sim_verbs_queue_symbols[],
    sim_verbs_memory_symbols[], sim_verbs_srd_symbols[];

/* verbs_devices.c */
unsigned sim_nic_vendor(const struct sim_device *nic);
unsigned sim_nic_part(const struct sim_device *nic);
uint16_t sim_lid(const struct sim_device *nic, int port);
/* The entry's type as sysfs spells it, or NULL for an empty entry. */
const char *sim_gid(const struct sim_device *nic, int port, int index, union ibv_gid *gid);
uint16_t sim_pkey(const struct sim_device *nic, int index);
const struct sim_device *sim_nic_of(const struct ibv_context *context);
/* Charges the call. Gives 0 or an errno value, which it also puts in errno. */
int sim_verbs_enter(const struct ibv_context *context, double cost_ns);
int sim_verbs_fail(int cause);
/* Zeroed, for a call whose checks gave `cause`; NULL with errno set unless that is 0. */
void *sim_verbs_make(int cause, size_t size);

/* verbs_memory.c */
void sim_verbs_reset(void);
/* NVIDIA's open kernel modules, which dma-buf needs, begin with Turing. Else peermem is loaded. */
bool sim_has_dmabuf(const struct sim_device *gpu);
/* A registration has had amdgpu move its buffer to host memory. */
bool sim_buffer_has_moved(const struct sim_device *gpu);

/* verbs_queues.c: in state RESET, or NULL with errno set. */
struct sim_qp *sim_make_queue_pair(struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted);

/* verbs_transfers.c */
void sim_verbs_complete(struct sim_queue *queue, const struct sim_transfer *transfer, double at_ns,
                        bool failed);
int sim_post_one(struct sim_qp *qp, const struct ibv_send_wr *request);
int sim_post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **bad);
int sim_poll_cq(struct ibv_cq *cq, int room, struct ibv_wc *completions);

#endif
