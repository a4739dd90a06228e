/* Completion queues, and queue pairs with their state machines. */
#include "measure/platform/sim/verbs.h"

/* What each step to the next state must set, and no more. SRD goes through the states of UD. */
static const int RC_MASKS[] = {
    [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
    [IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                    IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    [IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                    IBV_QP_TIMEOUT,
};
static const int SRD_MASKS[] = {
    [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY,
    [IBV_QPS_RTS] = IBV_QP_SQ_PSN,
};

enum {
    MAX_RETRIES = 7,
    MAX_TIMER = 31,
    FIRST_QP_NUMBER = 0x48, /* the lowest are reserved */
};

static const double CREATE_NS = 5e5, MODIFY_NS = 2e5; /* assumptions */

static struct ibv_cq *create_cq(struct ibv_context *context, int size, void *user,
                                struct ibv_comp_channel *channel, int vector)
{
    const bool valid = size >= 1 && size <= SIM_MAX_COMPLETIONS && !channel && vector == 0;
    struct sim_cq *cq =
        sim_verbs_make(valid ? sim_verbs_enter(context, CREATE_NS) : EINVAL, sizeof *cq);

    if (!cq)
        return NULL;
    cq->verbs.context = context;
    cq->verbs.cq_context = user;
    cq->verbs.cqe = size;
    cq->ring = sim_verbs_make(0, (size_t)size * sizeof *cq->ring);
    return cq->ring ? &cq->verbs : NULL;
}

static int destroy_cq(struct ibv_cq *cq)
{
    struct sim_cq *own = (struct sim_cq *)cq;

    if (own->destroyed || own->queue_pair_count > 0)
        return sim_verbs_fail(own->destroyed ? EINVAL : EBUSY);
    own->destroyed = true;
    return sim_verbs_enter(cq->context, MODIFY_NS);
}

static bool is_usable(const struct ibv_cq *cq, const struct ibv_pd *pd)
{
    return cq && cq->context == pd->context && !((const struct sim_cq *)cq)->destroyed;
}

static int check_creation(const struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted)
{
    if (((const struct sim_pd *)pd)->freed || !is_usable(wanted->send_cq, pd) ||
        !is_usable(wanted->recv_cq, pd) || wanted->cap.max_send_wr > SIM_MAX_WORK_REQUESTS ||
        wanted->cap.max_send_sge > 1)
        return EINVAL;
    return sim_verbs_enter(pd->context, CREATE_NS);
}

struct sim_qp *sim_make_queue_pair(struct ibv_pd *pd, const struct ibv_qp_init_attr *wanted)
{
    struct sim_nic_context *context = (struct sim_nic_context *)pd->context;
    struct sim_qp *qp = sim_verbs_make(check_creation(pd, wanted), sizeof *qp);

    if (!qp)
        return NULL;
    qp->verbs.context = pd->context;
    qp->verbs.qp_context = wanted->qp_context;
    qp->verbs.pd = pd;
    qp->verbs.send_cq = wanted->send_cq;
    qp->verbs.recv_cq = wanted->recv_cq;
    qp->verbs.qp_num =
        context->queue_pairs ? context->queue_pairs->verbs.qp_num + 1 : FIRST_QP_NUMBER;
    qp->verbs.state = IBV_QPS_RESET;
    qp->verbs.qp_type = wanted->qp_type;
    qp->depth = wanted->cap.max_send_wr;
    qp->signal_all = wanted->sq_sig_all;
    qp->queue.device = context->device;
    qp->queue.made_on = sim.thread.node;
    qp->queue.complete = sim_verbs_complete;
    qp->next = context->queue_pairs;
    context->queue_pairs = qp;
    ((struct sim_pd *)pd)->queue_pair_count++;
    ((struct sim_cq *)wanted->send_cq)->queue_pair_count++;
    return qp;
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *wanted)
{
    if (wanted->qp_type != IBV_QPT_RC || sim_nic_of(pd->context)->no_rc)
        return sim_verbs_make(EOPNOTSUPP, 0);
    return (struct ibv_qp *)sim_make_queue_pair(pd, wanted);
}

static int destroy_qp(struct ibv_qp *qp)
{
    struct sim_qp *own = (struct sim_qp *)qp;

    if (own->destroyed)
        return sim_verbs_fail(EINVAL);
    own->destroyed = true;
    sim_flush(&own->queue);
    ((struct sim_pd *)qp->pd)->queue_pair_count--;
    ((struct sim_cq *)qp->send_cq)->queue_pair_count--;
    return sim_verbs_enter(qp->context, CREATE_NS);
}

/* An address that is well formed but leads nowhere fails later, at the first transfer. */
static bool is_well_formed(const struct sim_qp *qp, const struct ibv_ah_attr *address)
{
    const struct sim_device *nic = qp->queue.device;
    union ibv_gid gid;

    if (address->port_num != qp->init.port_num || nic->iwarp)
        return false;
    if (!address->is_global)
        return !nic->roce && !nic->needs_grh;
    return sim_gid(nic, address->port_num, address->grh.sgid_index, &gid) != NULL;
}

static bool may_move(const struct sim_qp *qp, const struct ibv_qp_attr *given, int mask)
{
    const struct sim_device *nic = qp->queue.device;
    const bool srd = qp->verbs.qp_type == IBV_QPT_DRIVER;

    if (qp->destroyed || given->qp_state != qp->verbs.state + 1 || given->qp_state > IBV_QPS_RTS ||
        mask != (IBV_QP_STATE | (srd ? SRD_MASKS : RC_MASKS)[given->qp_state]))
        return false;
    if (given->qp_state == IBV_QPS_INIT)
        return given->pkey_index < (srd ? 1 : SIM_PKEY_COUNT) && given->port_num >= 1 &&
               given->port_num <= (srd ? 1 : nic->ports);
    if (srd)
        return true;
    if (given->qp_state == IBV_QPS_RTR)
        return given->path_mtu >= IBV_MTU_256 &&
               given->path_mtu <= (nic->roce ? IBV_MTU_1024 : IBV_MTU_4096) &&
               given->max_dest_rd_atomic <= SIM_MAX_READS && given->min_rnr_timer <= MAX_TIMER &&
               is_well_formed(qp, &given->ah_attr);
    return given->max_rd_atomic <= SIM_MAX_READS && given->retry_cnt <= MAX_RETRIES &&
           given->rnr_retry <= MAX_RETRIES && given->timeout <= MAX_TIMER;
}

static int modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *given, int mask)
{
    struct sim_qp *own = (struct sim_qp *)qp;
    const int cause = sim_verbs_enter(qp->context, MODIFY_NS);

    if (cause != 0)
        return cause;
    if (!may_move(own, given, mask))
        return sim_verbs_fail(EINVAL);
    qp->state = given->qp_state;
    *(qp->state == IBV_QPS_INIT  ? &own->init
      : qp->state == IBV_QPS_RTR ? &own->rtr
                                 : &own->rts) = *given;
    return 0;
}

static const char *wc_status_str(enum ibv_wc_status status)
{
    static const char *const TEXTS[] = {
        [IBV_WC_SUCCESS] = "success",
        [IBV_WC_LOC_LEN_ERR] = "local length error",
        [IBV_WC_LOC_PROT_ERR] = "local protection error",
        [IBV_WC_WR_FLUSH_ERR] = "Work Request Flushed Error",
        [IBV_WC_REM_INV_REQ_ERR] = "remote invalid request error",
        [IBV_WC_REM_ACCESS_ERR] = "remote access error",
        [IBV_WC_RETRY_EXC_ERR] = "transport retry counter exceeded",
    };

    return status < COUNT_OF(TEXTS) && TEXTS[status] ? TEXTS[status] : "general error";
}

const struct sim_symbol sim_verbs_queue_symbols[] = {
    SIM_SYMBOL(SIM_VERBS, "create_cq", create_cq),
    SIM_SYMBOL(SIM_VERBS, "destroy_cq", destroy_cq),
    SIM_SYMBOL(SIM_VERBS, "create_qp", create_qp),
    SIM_SYMBOL(SIM_VERBS, "destroy_qp", destroy_qp),
    SIM_SYMBOL(SIM_VERBS, "modify_qp", modify_qp),
    SIM_SYMBOL(SIM_VERBS, "wc_status_str", wc_status_str),
    {0},
};
