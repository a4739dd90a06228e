/* libnvidia-ml.so.1. It sees every GPU of the driver, whatever hides them from CUDA. */
#include "measure/platform/sim/gpu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* As in nvml.h. */
enum {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    GPU_IS_LOST = 15,
    VERSION_MISMATCH = 25,
    VGPU = 2,
    LINK_TO_GPU = 0,
    LINK_TO_SWITCH = 2,
    P2P_NVLINK = 2,
    P2P_OK = 0,
    P2P_NOT_SUPPORTED = 5,
};

static const double INIT_NS = 20e6, CALL_NS = 50e3; /* assumptions */

static int init(void)
{
    sim_spend(INIT_NS);
    sim_runtime.nvml_started = true;
    return SUCCESS;
}

static int enter(const struct sim_device *gpu)
{
    if (!sim_runtime.nvml_started)
        return UNINITIALIZED;
    sim_spend(CALL_NS);
    return gpu && sim_has_failed(gpu, SIM_LOST, (double)sim_now()) ? GPU_IS_LOST : SUCCESS;
}

static int answer(const struct sim_device *gpu, unsigned *to, double value)
{
    const int status = gpu ? enter(gpu) : INVALID_ARGUMENT;

    if (status == SUCCESS)
        *to = (unsigned)value;
    return status;
}

static int get_confidential_state(unsigned state[3])
{
    state[0] = state[2] = 0;
    state[1] = sim.model->host.confidential;
    return enter(NULL);
}

static int get_handle(const char *bus_id, const struct sim_device **handle)
{
    struct bus_id id;

    if (!bus_id_parse(&id, bus_id))
        return INVALID_ARGUMENT;
    for (size_t i = 0; i < sim.model->device_count; i++) {
        *handle = &sim.model->devices[i];
        if ((*handle)->gpu && !(*handle)->missing && bus_id_compare(&(*handle)->bus, &id) == 0)
            return enter(*handle);
    }
    return NOT_FOUND;
}

static int get_vbios(const struct sim_device *gpu, char *text, unsigned length)
{
    return snprintf(text, length, "00.00.00.00.00") < (int)length ? enter(gpu) : INSUFFICIENT_SIZE;
}

static int get_generation(const struct sim_device *gpu, unsigned *generation)
{
    const struct sim_context *context = sim_runtime.contexts[gpu->index];

    return answer(gpu, generation,
                  context && sim_gpu_is_working(context) ? pci_generation(gpu->link->gt_per_s) : 1);
}

static int get_width(const struct sim_device *gpu, unsigned *width)
{
    return answer(gpu, width, sim_link_width(gpu));
}

static int get_max_width(const struct sim_device *gpu, unsigned *width)
{
    return answer(gpu, width, gpu->link->width);
}

static int get_max_generation(const struct sim_device *gpu, unsigned *generation)
{
    return answer(gpu, generation, pci_generation(gpu->link->gt_per_s));
}

static int get_replays(const struct sim_device *gpu, unsigned *count)
{
    return answer(gpu, count, gpu->replays_per_s * (double)sim_now() / 1e9);
}

/* A connection that has lost rate has lost links. */
static unsigned links_up(const struct sim_device *gpu)
{
    const double chosen = sim.model->options.peer_link_gb_per_s;
    const double each = chosen > 0 ? chosen : gpu->gpu->peer_link_gb_per_s;
    double count = round(gpu->switch_gb_per_s / each);

    for (size_t i = 0; i < sim.model->device_count; i++) {
        const struct sim_peer *peer = sim_peer(sim.model, gpu, &sim.model->devices[i]);

        if (!peer->switched && !sim.model->devices[i].missing)
            count += round(peer->gb_per_s / each);
    }
    return (unsigned)count;
}

/* A module has them all, wired or not. A card shows only those of its bridges. */
static unsigned links_fitted(const struct sim_gpu_type *type)
{
    if (!type->card_name || type->name == type->card_name)
        return 0;
    if (type->generation < 80)
        return type->generation < 70 ? 4 : 6;
    return type->generation < 90 ? 12 : 18;
}

static int get_link_state(const struct sim_device *gpu, unsigned link, unsigned *up)
{
    const unsigned count = links_up(gpu);

    if (sim.model->host.vgpu || (link >= count && link >= links_fitted(gpu->gpu)))
        return NOT_SUPPORTED;
    return answer(gpu, up, link < count);
}

static int get_link_type(const struct sim_device *gpu, unsigned link, unsigned *type)
{
    if (link >= links_up(gpu))
        return NOT_SUPPORTED;
    return answer(gpu, type, gpu->switch_gb_per_s > 0 ? LINK_TO_SWITCH : LINK_TO_GPU);
}

static int get_p2p_status(const struct sim_device *gpu, const struct sim_device *peer,
                          unsigned capability, unsigned *status)
{
    if (!gpu || !peer || capability != P2P_NVLINK) /* the others are not simulated */
        return INVALID_ARGUMENT;
    return answer(gpu, status,
                  sim_peer(sim.model, gpu, peer)->gb_per_s > 0 ? P2P_OK : P2P_NOT_SUPPORTED);
}

static int get_processes(const struct sim_device *gpu, unsigned *count, const void *processes)
{
    if (*count > 0 || processes) /* the list itself is not simulated */
        return INVALID_ARGUMENT;

    /* The driver leaves out the processes of other PID namespaces. */
    const int status = answer(gpu, count,
                              (sim_gpu_other_jobs(gpu) && !sim.model->host.container) +
                                  (sim_runtime.contexts[gpu->index] != NULL));

    return status == SUCCESS && *count > 0 ? INSUFFICIENT_SIZE : status;
}

struct memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

static int get_memory(const struct sim_device *gpu, struct memory *memory)
{
    if (memory->version != (sizeof *memory | 2U << 24))
        return VERSION_MISMATCH;
    memory->total = (unsigned long long)gpu->gpu->memory_gib * GIB;
    memory->reserved = 560 * MIB;
    memory->used = sim_gpu_used_bytes(gpu);
    memory->free = memory->total - memory->reserved - memory->used;
    return enter(gpu);
}

static int get_utilization(const struct sim_device *gpu, unsigned percent[2])
{
    percent[1] = 0;
    return gpu->mig ? NOT_SUPPORTED : answer(gpu, percent, sim_gpu_utilization(gpu));
}

static int get_display(const struct sim_device *gpu, unsigned *active)
{
    return answer(gpu, active, gpu->display);
}

static int get_persistence(const struct sim_device *gpu, unsigned *mode)
{
    return answer(gpu, mode, !sim.model->host.no_persistence);
}

static int get_virtualization(const struct sim_device *gpu, unsigned *mode)
{
    return answer(gpu, mode, sim.model->host.vgpu ? VGPU : sim.model->options.platform == SIM_VM);
}

/* On Grace, a GPU that outruns the widest PCIe link is not on one. */
static int get_c2c_mode(const struct sim_device *gpu, unsigned *enabled)
{
    return sim.model->options.platform == SIM_GRACE &&
                   gpu->link->gb_per_s[SIM_DOWN] > pci_wire_gb_per_s(64, 16)
               ? answer(gpu, enabled, true)
               : NOT_SUPPORTED;
}

const struct sim_symbol sim_nvml_symbols[] = {
    SIM_SYMBOL(SIM_NVML, "DeviceGetMemoryInfo_v2", get_memory),
    SIM_SYMBOL(SIM_NVML, "DeviceGetUtilizationRates", get_utilization),
    SIM_SYMBOL(SIM_NVML, "DeviceGetDisplayActive", get_display),
    SIM_SYMBOL(SIM_NVML, "DeviceGetPersistenceMode", get_persistence),
    SIM_SYMBOL(SIM_NVML, "DeviceGetVirtualizationMode", get_virtualization),
    SIM_SYMBOL(SIM_NVML, "DeviceGetC2cModeInfoV", get_c2c_mode),
    SIM_SYMBOL(SIM_NVML, "Init_v2", init),
    SIM_SYMBOL(SIM_NVML, "SystemGetConfComputeState", get_confidential_state),
    SIM_SYMBOL(SIM_NVML, "DeviceGetHandleByPciBusId_v2", get_handle),
    SIM_SYMBOL(SIM_NVML, "DeviceGetVbiosVersion", get_vbios),
    SIM_SYMBOL(SIM_NVML, "DeviceGetCurrPcieLinkGeneration", get_generation),
    SIM_SYMBOL(SIM_NVML, "DeviceGetCurrPcieLinkWidth", get_width),
    SIM_SYMBOL(SIM_NVML, "DeviceGetMaxPcieLinkGeneration", get_max_generation),
    SIM_SYMBOL(SIM_NVML, "DeviceGetMaxPcieLinkWidth", get_max_width),
    SIM_SYMBOL(SIM_NVML, "DeviceGetPcieReplayCounter", get_replays),
    SIM_SYMBOL(SIM_NVML, "DeviceGetNvLinkState", get_link_state),
    SIM_SYMBOL(SIM_NVML, "DeviceGetNvLinkRemoteDeviceType", get_link_type),
    SIM_SYMBOL(SIM_NVML, "DeviceGetP2PStatus", get_p2p_status),
    SIM_SYMBOL(SIM_NVML, "DeviceGetComputeRunningProcesses_v3", get_processes),
    {0},
};
