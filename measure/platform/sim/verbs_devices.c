/* RDMA devices and their ports. */
#include "measure/platform/sim/attributes.h"
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/verbs.h"

#include <endian.h>
#include <stdio.h>

enum {
    MELLANOX_VENDOR = 0x15b3,
    CONNECTX_6 = 0x101b,
    /* After two link-local entries and a gap, so that no habitual index is right. */
    FIRST_IPV4_GID = 4,
};

static const double OPEN_NS = 3e6; /* an assumption */

struct listed_device {
    struct ibv_device verbs;
    const struct sim_device *device;
};

unsigned sim_nic_vendor(const struct sim_device *nic)
{
    return (unsigned)sim_xml_number(nic->element, "vendor", MELLANOX_VENDOR) & 0xffff;
}

unsigned sim_nic_part(const struct sim_device *nic)
{
    return (unsigned)sim_xml_number(nic->element, "device", CONNECTX_6) & 0xffff;
}

uint16_t sim_lid(const struct sim_device *nic, int port)
{
    return nic->roce || nic->efa || nic->port_down
               ? 0
               : (uint16_t)((int)nic->index * SIM_MAX_PORTS + port);
}

/* The card's own for part 0; each function's and port's follows it. */
static void write_guid(const struct sim_device *nic, int part, void *guid)
{
    uint8_t *bytes = guid;

    memcpy(bytes, nic->uuid, 7);
    bytes[7] = (uint8_t)part;
}

const char *sim_gid(const struct sim_device *nic, int port, int index, union ibv_gid *gid)
{
    memset(gid, 0, sizeof *gid);
    if (index == 0 || (nic->roce && index == 1)) {
        gid->raw[0] = 0xfe;
        gid->raw[1] = 0x80;
        write_guid(nic, nic->bus.function * SIM_MAX_PORTS + port - 1, gid->raw + 8);
    } else if (nic->roce && (index == FIRST_IPV4_GID || index == FIRST_IPV4_GID + 1)) {
        const uint8_t address[] = {0xff, 0xff, 10, 0, (uint8_t)nic->index, (uint8_t)port};

        memcpy(gid->raw + sizeof gid->raw - sizeof address, address, sizeof address);
    } else {
        return NULL;
    }
    return index % 2 ? "RoCE v2" : "IB/RoCE v1";
}

uint16_t sim_pkey(const struct sim_device *nic, int index)
{
    static const uint16_t OPEN[SIM_PKEY_COUNT] = {0xffff};
    static const uint16_t TENANT[SIM_PKEY_COUNT] = {0x7fff, 0x8000, 0x800b};

    return (nic->partitioned ? TENANT : OPEN)[index];
}

const struct sim_device *sim_nic_of(const struct ibv_context *context)
{
    return ((const struct sim_nic_context *)context)->device;
}

int sim_verbs_fail(int cause)
{
    return errno = cause;
}

int sim_verbs_enter(const struct ibv_context *context, double cost_ns)
{
    if (((const struct sim_nic_context *)context)->closed)
        return sim_verbs_fail(EBADF);
    sim_enter_driver(sim_nic_of(context));
    sim_spend(cost_ns);
    return sim_has_failed(sim_nic_of(context), SIM_LOST, (double)sim_now()) ? sim_verbs_fail(EIO)
                                                                            : 0;
}

void *sim_verbs_make(int cause, size_t size)
{
    void *object = cause == 0 ? pool_alloc(&sim.pool, 1, size) : NULL;

    if (!object)
        errno = cause ? cause : ENOMEM;
    return object;
}

static struct ibv_device **get_device_list(int *count)
{
    const struct sim_device *nics[MAX_DEVICES];
    const size_t all = sim_devices_in_bus_order(sim.model, false, nics);
    struct ibv_device **list = sim_verbs_make(0, (all + 1) * sizeof(struct ibv_device *));
    struct listed_device *devices = sim_verbs_make(0, all * sizeof *devices);
    int listed = 0;

    if (!list || !devices)
        return NULL;
    for (size_t i = 0; i < all; i++) {
        if (sim_has_failed(nics[i], SIM_LOST, (double)sim_now()))
            continue;
        devices[i].device = nics[i];
        devices[i].verbs.node_type = nics[i]->efa ? IBV_NODE_UNSPECIFIED : IBV_NODE_CA;
        devices[i].verbs.transport_type =
            nics[i]->efa ? IBV_TRANSPORT_UNSPECIFIED : IBV_TRANSPORT_IB;
        if (nics[i]->iwarp) {
            devices[i].verbs.node_type = IBV_NODE_RNIC;
            devices[i].verbs.transport_type = IBV_TRANSPORT_IWARP;
        }
        snprintf(devices[i].verbs.name, sizeof devices[i].verbs.name, "%s", nics[i]->name);
        list[listed++] = &devices[i].verbs;
    }
    if (count)
        *count = listed;
    return list;
}

static const char *get_device_name(struct ibv_device *device)
{
    return device->name;
}

static struct ibv_context *open_device(struct ibv_device *device)
{
    struct sim_nic_context *context = sim_verbs_make(0, sizeof *context);

    if (!context)
        return NULL;
    context->device = ((const struct listed_device *)device)->device;
    context->verbs.device = device;
    context->verbs.ops.post_send = sim_post_send;
    context->verbs.ops.poll_cq = sim_poll_cq;
    return sim_verbs_enter(&context->verbs, OPEN_NS) == 0 ? &context->verbs : NULL;
}

static int close_device(struct ibv_context *context)
{
    struct sim_nic_context *own = (struct sim_nic_context *)context;
    const int cause = sim_verbs_enter(context, SIM_COMMAND_NS);

    for (struct sim_qp *qp = own->queue_pairs; qp; qp = qp->next)
        sim_flush(&qp->queue);
    own->closed = true;
    return cause == 0 ? 0 : -1;
}

static int query_device(struct ibv_context *context, struct ibv_device_attr *attributes)
{
    const struct sim_device *nic = sim_nic_of(context);

    *attributes = (struct ibv_device_attr){.fw_ver = "1.0.0",
                                           .vendor_id = sim_nic_vendor(nic),
                                           .vendor_part_id = sim_nic_part(nic),
                                           .max_mr_size = UINT64_MAX,
                                           .max_qp_wr = SIM_MAX_WORK_REQUESTS,
                                           .max_sge = 1,
                                           .max_cqe = SIM_MAX_COMPLETIONS,
                                           .max_qp_rd_atom = nic->no_rc ? 0 : SIM_MAX_READS,
                                           .max_qp_init_rd_atom = nic->no_rc ? 0 : SIM_MAX_READS,
                                           .phys_port_cnt = (uint8_t)nic->ports};
    if (nic->efa)
        attributes->max_qp_wr = SIM_EFA_MAX_WORK_REQUESTS;
    if (nic->switchdev)
        attributes->phys_port_cnt = UINT8_MAX;
    write_guid(nic, nic->bus.function * SIM_MAX_PORTS, &attributes->node_guid);
    write_guid(nic, 0, &attributes->sys_image_guid);
    return sim_verbs_enter(context, SIM_COMMAND_NS);
}

/* The exported symbol takes the old struct, which ends with `flags`. */
static int query_port(struct ibv_context *context, uint8_t port,
                      struct _compat_ibv_port_attr *attributes)
{
    const struct sim_device *nic = sim_nic_of(context);
    const uint8_t other_layer = nic->efa ? IBV_LINK_LAYER_UNSPECIFIED : IBV_LINK_LAYER_INFINIBAND;
    const struct ibv_port_attr answer = {
        .state = nic->port_down ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = nic->roce ? IBV_MTU_1024 : IBV_MTU_4096,
        .gid_tbl_len = SIM_GID_COUNT,
        .max_msg_sz = nic->efa ? SIM_EFA_MTU : SIM_MAX_MESSAGE_BYTES,
        .pkey_tbl_len = SIM_PKEY_COUNT,
        .lid = sim_lid(nic, port),
        .link_layer = nic->roce ? IBV_LINK_LAYER_ETHERNET : other_layer,
        .flags = nic->needs_grh || nic->roce ? IBV_QPF_GRH_REQUIRED : 0,
    };

    if (port < 1 || port > nic->ports)
        return sim_verbs_fail(EINVAL);
    memcpy(attributes, &answer, offsetof(struct ibv_port_attr, flags) + sizeof answer.flags);
    return sim_verbs_enter(context, SIM_COMMAND_NS);
}

static int query_gid(struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)
{
    const struct sim_device *nic = sim_nic_of(context);

    if (port < 1 || port > nic->ports || index < 0 || index >= SIM_GID_COUNT)
        return sim_refuse(EINVAL);
    sim_gid(nic, port, index, gid);
    return sim_verbs_enter(context, 0) == 0 ? 0 : -1;
}

static int query_pkey(struct ibv_context *context, uint8_t port, int index, __be16 *key)
{
    const struct sim_device *nic = sim_nic_of(context);

    if (port < 1 || port > nic->ports || index < 0 || index >= SIM_PKEY_COUNT)
        return sim_refuse(EINVAL);
    *key = htobe16(sim_pkey(nic, index));
    return sim_verbs_enter(context, 0) == 0 ? 0 : -1;
}

const struct sim_symbol sim_verbs_device_symbols[] = {
    SIM_SYMBOL(SIM_VERBS, "get_device_list", get_device_list),
    SIM_SYMBOL(SIM_VERBS, "get_device_name", get_device_name),
    SIM_SYMBOL(SIM_VERBS, "open_device", open_device),
    SIM_SYMBOL(SIM_VERBS, "close_device", close_device),
    SIM_SYMBOL(SIM_VERBS, "query_device", query_device),
    SIM_SYMBOL(SIM_VERBS, "query_port", query_port),
    SIM_SYMBOL(SIM_VERBS, "query_gid", query_gid),
    SIM_SYMBOL(SIM_VERBS, "query_pkey", query_pkey),
    {0},
};
