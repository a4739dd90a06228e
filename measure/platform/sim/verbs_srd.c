/* The stand-in for libefa, and the calls of libibverbs that only its SRD queue pairs need. */
#include "measure/nic/efa.h"
#include "measure/platform/sim/verbs.h"

static bool can_read(void)
{
    return !sim.model->host.efa_lacks_reads;
}

static int query_device(struct ibv_context *context, struct efa_device *device, uint32_t size)
{
    if (!sim_nic_of(context)->efa)
        return EOPNOTSUPP;
    if (size != sizeof *device)
        return EINVAL;
    *device = (struct efa_device){.max_sq_wr = SIM_EFA_MAX_WORK_REQUESTS,
                                  .max_rq_wr = SIM_MAX_WORK_REQUESTS,
                                  .max_sq_sge = 1,
                                  .max_rq_sge = 1,
                                  .device_caps = can_read() ? EFA_CAN_READ : 0,
                                  .max_rdma_size = can_read() ? SIM_MAX_MESSAGE_BYTES : 0};
    return 0;
}

static struct sim_srd_request *request_of(struct ibv_qp_ex *qp)
{
    return &((struct sim_qp *)qp)->request;
}

static void start_request(struct ibv_qp_ex *qp)
{
    *request_of(qp) = (struct sim_srd_request){0};
}

/* The id and the flags count as they stand at this call. */
static void begin_read(struct ibv_qp_ex *qp, uint32_t key, uint64_t address)
{
    request_of(qp)->verbs = (struct ibv_send_wr){.wr_id = qp->wr_id,
                                                 .opcode = IBV_WR_RDMA_READ,
                                                 .send_flags = qp->wr_flags,
                                                 .wr.rdma = {address, key}};
}

static void set_piece(struct ibv_qp_ex *qp, uint32_t key, uint64_t address, uint32_t bytes)
{
    struct sim_srd_request *request = request_of(qp);

    request->piece = (struct ibv_sge){address, bytes, key};
    request->verbs.sg_list = &request->piece;
    request->verbs.num_sge = 1;
}

static void set_destination(struct ibv_qp_ex *qp, struct ibv_ah *address, uint32_t qp_number,
                            uint32_t queue_key)
{
    struct sim_srd_request *request = request_of(qp);

    request->address = (const struct sim_ah *)address;
    request->qp_number = qp_number;
    request->queue_key = queue_key;
}

static int complete_request(struct ibv_qp_ex *qp)
{
    struct sim_qp *own = (struct sim_qp *)qp;
    int cause = sim_verbs_enter(own->verbs.context, 0);

    if (cause == 0 && (!own->request.address ||
                       !(own->signal_all || own->request.verbs.send_flags & IBV_SEND_SIGNALED)))
        cause = EINVAL;
    if (cause == 0)
        cause = sim_post_one(own, &own->request.verbs);
    start_request(qp);
    return cause;
}

static int check_creation(const struct ibv_context *context,
                          const struct ibv_qp_init_attr_ex *wanted, const struct efa_queue *kind,
                          uint32_t size)
{
    const uint32_t mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    const uint64_t offered = IBV_QP_EX_WITH_SEND | (can_read() ? IBV_QP_EX_WITH_RDMA_READ : 0);

    if (!sim_nic_of(context)->efa)
        return EOPNOTSUPP;
    if (wanted->qp_type != IBV_QPT_DRIVER || size != sizeof *kind || kind->comp_mask != 0 ||
        wanted->comp_mask != mask || wanted->cap.max_send_wr > SIM_EFA_MAX_WORK_REQUESTS)
        return EINVAL;
    return kind->driver_qp_type != EFA_QUEUE_SRD || wanted->send_ops_flags & ~offered ? EOPNOTSUPP
                                                                                      : 0;
}

static struct ibv_qp *create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *wanted,
                                   struct efa_queue *kind, uint32_t size)
{
    const int cause = check_creation(context, wanted, kind, size);

    if (cause != 0)
        return sim_verbs_make(cause, 0);

    struct sim_qp *qp = sim_make_queue_pair(
        wanted->pd, &(struct ibv_qp_init_attr){.send_cq = wanted->send_cq,
                                               .recv_cq = wanted->recv_cq,
                                               .cap = wanted->cap,
                                               .qp_type = IBV_QPT_DRIVER,
                                               .sq_sig_all = wanted->sq_sig_all});

    if (!qp)
        return NULL;
    qp->extended.wr_start = start_request;
    qp->extended.wr_rdma_read =
        wanted->send_ops_flags & IBV_QP_EX_WITH_RDMA_READ ? begin_read : NULL;
    qp->extended.wr_set_sge = set_piece;
    qp->extended.wr_set_ud_addr = set_destination;
    qp->extended.wr_complete = complete_request;
    return &qp->verbs;
}

static struct ibv_qp_ex *qp_to_qp_ex(struct ibv_qp *qp)
{
    return qp->qp_type == IBV_QPT_DRIVER ? &((struct sim_qp *)qp)->extended : NULL;
}

static struct ibv_ah *create_ah(struct ibv_pd *pd, struct ibv_ah_attr *given)
{
    const bool valid = given->is_global && given->port_num == 1 && given->grh.sgid_index == 0;
    struct sim_ah *address = sim_verbs_make(
        valid ? sim_verbs_enter(pd->context, SIM_COMMAND_NS) : EINVAL, sizeof *address);
    union ibv_gid own;

    if (!address)
        return NULL;
    sim_gid(sim_nic_of(pd->context), 1, 0, &own);
    address->verbs = (struct ibv_ah){.context = pd->context, .pd = pd};
    address->leads_back = memcmp(own.raw, given->grh.dgid.raw, sizeof own.raw) == 0;
    ((struct sim_pd *)pd)->address_count++;
    return &address->verbs;
}

static int destroy_ah(struct ibv_ah *address)
{
    ((struct sim_ah *)address)->leads_back = false;
    ((struct sim_pd *)address->pd)->address_count--;
    return sim_verbs_enter(address->context, SIM_COMMAND_NS);
}

const struct sim_symbol sim_verbs_srd_symbols[] = {
    SIM_SYMBOL(SIM_EFA, "query_device", query_device),
    SIM_SYMBOL(SIM_EFA, "create_qp_ex", create_qp_ex),
    SIM_SYMBOL(SIM_VERBS, "qp_to_qp_ex", qp_to_qp_ex),
    SIM_SYMBOL(SIM_VERBS, "create_ah", create_ah),
    SIM_SYMBOL(SIM_VERBS, "destroy_ah", destroy_ah),
    {0},
};
