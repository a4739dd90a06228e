/* What the runtime says about each GPU, and access between them. */
#include "measure/platform/sim/gpu.h"

#include <stdio.h>
#include <string.h>

enum {
    NAME_BYTES = 256,
    PROPERTIES_BYTES = 1032, /* cudaDeviceProp in 12.9, which starts with the name and the UUID */
    HIP_PROPERTIES_BYTES = 792,
    HIP_ARCHITECTURE_AT = 396,
    MAX_PEERS = 8, /* CUDA's limit without NVSwitch */
    P2P_ACCESS_SUPPORTED = 2,
    P2P_NATIVE_ATOMICS = 3,
    LINK_TYPE_PCIE = 2,
    LINK_TYPE_XGMI = 4,
};

static const double PEER_MAPPING_NS = 2e6; /* an assumption */

struct cuda_properties;

static int device_get_pci_bus_id(char *text, int length, int ordinal)
{
    const struct sim_device *gpu;

    SIM_TRY(sim_gpu_device(ordinal, &gpu));
    if (length <= 0 ||
        snprintf(text, (size_t)length, "%04X:%02X:%02X.%X", (unsigned)gpu->bus.domain, gpu->bus.bus,
                 gpu->bus.device, gpu->bus.function) >= length)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    return SIM_OK;
}

static int device_get_name(char *name, int length, int ordinal)
{
    const char *given = sim.model->options.gpu_name;
    const struct sim_device *gpu;

    SIM_TRY(sim_gpu_device(ordinal, &gpu));
    if (length <= 0)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    snprintf(name, (size_t)length, "%s%s", given ? given : gpu->gpu->name,
             gpu->mig ? " MIG 1g.5gb" : "");
    return SIM_OK;
}

/* HIP's sixteen bytes are hexadecimal digits. */
static int hip_device_get_uuid(unsigned char *uuid, int ordinal)
{
    const struct sim_device *gpu;
    const int status = sim_gpu_device(ordinal, &gpu);

    for (size_t i = 0; status == SIM_OK && i < SIM_UUID_SIZE; i++)
        uuid[i] = (unsigned char)"0123456789abcdef"[gpu->uuid[i] & 0xf];
    return status;
}

static int cuda_get_device_properties(struct cuda_properties *properties, int ordinal)
{
    char *bytes = (char *)properties;
    const struct sim_device *gpu;

    SIM_TRY(sim_gpu_device(ordinal, &gpu));
    memset(bytes, 0, PROPERTIES_BYTES);
    memcpy(bytes + NAME_BYTES, gpu->uuid, SIM_UUID_SIZE);
    return device_get_name(bytes, NAME_BYTES, ordinal);
}

/* The plain symbol keeps ROCm 5's layout, which has no UUID after the name. */
static int hip_get_device_properties(struct cuda_properties *properties, int ordinal)
{
    char *bytes = (char *)properties;

    memset(bytes, 1, HIP_PROPERTIES_BYTES);
    memcpy(bytes + HIP_ARCHITECTURE_AT, SIM_HIP_ARCHITECTURE, sizeof SIM_HIP_ARCHITECTURE);
    return device_get_name(bytes, NAME_BYTES, ordinal);
}

static bool is_linked(const struct sim_device *from, const struct sim_device *to)
{
    return sim_peer(sim.model, from, to)->gb_per_s > 0;
}

static bool can_access(const struct sim_device *from, const struct sim_device *to)
{
    int reach = sim.model->options.pcie_peer;

    if (reach == SIM_PEER_AUTO && from->gpu->pcie_peer)
        reach = sim.model->amd ? SIM_PEER_ALL : SIM_PEER_SOCKET;
    return from != to && (is_linked(from, to) || reach == SIM_PEER_ALL ||
                          (reach == SIM_PEER_SOCKET && from->node->socket == to->node->socket));
}

static int device_can_access_peer(int *accessible, int ordinal, int peer)
{
    const struct sim_device *from, *to;

    SIM_TRY(sim_gpu_device(ordinal, &from));
    SIM_TRY(sim_gpu_device(peer, &to));
    *accessible = can_access(from, to);
    return SIM_OK;
}

static int cuda_device_get_p2p_attribute(int *value, int attribute, int ordinal, int peer)
{
    const struct sim_device *from, *to;

    SIM_TRY(sim_gpu_device(ordinal, &from));
    SIM_TRY(sim_gpu_device(peer, &to));
    if (from == to)
        return sim_gpu_fail(SIM_INVALID_DEVICE);
    if (attribute != P2P_ACCESS_SUPPORTED && attribute != P2P_NATIVE_ATOMICS)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    *value = attribute == P2P_NATIVE_ATOMICS && !sim.model->host.pcie_atomics
                 ? is_linked(from, to)
                 : can_access(from, to);
    return SIM_OK;
}

static int hip_get_link_type_and_hop_count(int ordinal, int peer, unsigned *type, unsigned *hops)
{
    const struct sim_device *from, *to;

    SIM_TRY(sim_gpu_device(ordinal, &from));
    SIM_TRY(sim_gpu_device(peer, &to));
    if (from == to)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    *type = is_linked(from, to) ? LINK_TYPE_XGMI : LINK_TYPE_PCIE;
    *hops = is_linked(from, to) ? 1 + (unsigned)sim_peer(sim.model, from, to)->relays : 2;
    return SIM_OK;
}

static int device_enable_peer_access(int peer, unsigned flags)
{
    struct sim_context *own, *other;

    SIM_TRY(sim_gpu_current(&own));
    SIM_TRY(sim_gpu_context(peer, &other));
    if (flags != 0)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    if (!can_access(own->device, other->device))
        return sim_gpu_fail(own == other ? SIM_INVALID_DEVICE : SIM_PEER_UNSUPPORTED);
    if (device_set_has(&own->peers, other->device->index))
        return sim_gpu_fail(SIM_PEER_ALREADY_ENABLED);
    if (!sim.model->amd && own->device->switch_gb_per_s == 0 &&
        device_set_count(&own->peers) == MAX_PEERS)
        return sim_gpu_fail(SIM_TOO_MANY_PEERS);
    device_set_add(&own->peers, other->device->index);
    sim_spend(PEER_MAPPING_NS);
    return SIM_OK;
}

static int device_disable_peer_access(int peer)
{
    struct sim_context *own;
    const struct sim_device *other;

    SIM_TRY(sim_gpu_current(&own));
    SIM_TRY(sim_gpu_device(peer, &other));
    if (!device_set_has(&own->peers, other->index))
        return sim_gpu_fail(SIM_PEER_NOT_ENABLED);
    device_set_remove(&own->peers, other->index);
    sim_spend(PEER_MAPPING_NS / 2);
    return SIM_OK;
}

const struct sim_symbol sim_gpu_device_symbols[] = {
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "DeviceGetPCIBusId", device_get_pci_bus_id),
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "DeviceCanAccessPeer", device_can_access_peer),
    SIM_SYMBOL(SIM_RUNTIMES, "DeviceEnablePeerAccess", device_enable_peer_access),
    SIM_SYMBOL(SIM_RUNTIMES, "DeviceDisablePeerAccess", device_disable_peer_access),
    SIM_SYMBOL(SIM_CUDART, "GetDeviceProperties", cuda_get_device_properties),
    SIM_SYMBOL(SIM_CUDART_12, "GetDeviceProperties_v2", cuda_get_device_properties),
    SIM_SYMBOL(SIM_CUDART | SIM_DRIVER, "DeviceGetP2PAttribute", cuda_device_get_p2p_attribute),
    SIM_SYMBOL(SIM_HIP | SIM_DRIVER, "DeviceGetName", device_get_name),
    SIM_SYMBOL(SIM_HIP, "GetDeviceProperties", hip_get_device_properties),
    SIM_SYMBOL(SIM_HIP, "DeviceGetUuid", hip_device_get_uuid),
    SIM_SYMBOL(SIM_HIP, "ExtGetLinkTypeAndHopCount", hip_get_link_type_and_hop_count),
    {0},
};
