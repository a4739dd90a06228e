/* Loads and opens the GPUs, and reads each one's timer and NVML's view of it. */
#include "data/lib/facts.h"
#include "measure/engine/flow.h"
#include "measure/gpu/amdgpu.h"
#include "measure/gpu/discover.h"
#include "measure/worker/setup.h"
#include "measure/worker/trial.h"

#include <string.h>

/* Copies on and between GPUs rotate through this much, which no GPU's cache holds. Below the
 * second size, a chunk is too short to fill a link. */
static const size_t BUFFER_BYTES = 512 * MIB, LEAST_BUFFER_BYTES = 16 * MIB;
/* Even a short copy outlasts a tick of the timer; the further tries are a margin. */
static const size_t TIMER_TRIES = 8;

static void ask_nvml_of_each(struct rig *rig, nvml_reader *ask)
{
    const struct device_set gpus = inventory_usable_of(rig->inventory, DEVICE_GPU);
    FOR_EACH_DEVICE (gpu, &gpus) {
        rig_enter(rig, CALLEE_NVML);
        nvml_device handle = nvml_find(&rig->nvml, &rig->inventory->devices[gpu]);
        if (handle)
            ask(&rig->nvml, &rig->inventory->devices[gpu], handle);
        rig_leave(rig, CALLEE_NVML, 0);
        rig_heartbeat(rig);
    }
}

/* Its GPUs' transfers are encrypted by the CPU, and host memory cannot be registered. */
static void omit_confidential(struct inventory *inventory, const struct device_set *gpus)
{
    static const char REASON[] = "confidential computing is on, which bars the GPU from host "
                                 "memory; measure with it off (see nvidia-smi conf-compute -f)";
    /* CUDA may not even start, until the GPUs are attested. */
    for (size_t i = 0; i < inventory->omission_count; i++)
        if (strcmp(inventory->omissions[i].kind, device_kind_name(DEVICE_GPU)) == 0)
            SET_TEXT(inventory->omissions[i].reason, "%s", REASON);
    FOR_EACH_DEVICE (i, gpus)
        inventory_omit_device(inventory, &inventory->devices[i], REASON);
}

static void load(struct rig *rig, bool discover)
{
    struct inventory *inventory = rig->inventory;
    int64_t since_ns = rig->platform->now_ns();
    struct error error;
    if (rig_may_call(rig, CALLEE_GPU_LIBRARY, &rig->gpu_absence) &&
        gpu_runtime_load(&rig->runtime, rig->platform, rig->settings->gpu_runtime, &error) < 0)
        rig->gpu_absence = error;
    if (discover)
        gpus_discover(&rig->runtime, rig->platform, rig->gpu_absence.text, inventory);
    const struct device_set gpus = inventory_of_kind(inventory, DEVICE_GPU);
    FOR_EACH_DEVICE (gpu, &gpus) {
        rig->gpus[gpu].runtime = &rig->runtime;
        rig->gpus[gpu].ordinal = gpu_find_ordinal(&rig->runtime, &inventory->devices[gpu]);
    }
    rig_leave(rig, CALLEE_GPU_LIBRARY, 0);
    since_ns = rig_end_stage(rig, "driver", since_ns);

    if (device_set_is_empty(&gpus) || inventory->hip || !rig_may_call(rig, CALLEE_NVML, &error))
        return;
    nvml_load(&rig->nvml, rig->platform);
    if (discover && nvml_is_confidential(&rig->nvml))
        omit_confidential(inventory, &gpus);
    rig_leave(rig, CALLEE_NVML, 0);
    if (discover)
        ask_nvml_of_each(rig, nvml_read_before);
    rig_end_stage(rig, "nvml", since_ns);
}

/* A GPU that opened before and now refuses may have spoilt the process for all the others. */
static int open_gpu(const struct setup *setup, size_t index, struct error *error)
{
    struct rig *rig = setup->rig;
    struct device *device = &rig->inventory->devices[index];
    if (rig->gpus[index].ordinal < 0)
        return fail(error, "the runtime no longer shows it (%s); check the kernel log",
                    rig->gpu_absence.text[0] ? rig->gpu_absence.text : "it fell off the bus");
    const size_t bytes = size_max(BUFFER_BYTES, 2 * given_or(rig->settings->length, 0));
    rig_enter(rig, index);
    const int status = gpu_open(&rig->gpus[index], bytes, LEAST_BUFFER_BYTES, error);
    rig_leave(rig, index, device->has_opened ? status : 0);
    device->has_opened |= status == 0;
    return status;
}

const struct device_driver GPU_DRIVER = {load, open_gpu};

void gpus_confirm_links(struct rig *rig)
{
    if (rig->inventory->hip)
        return;
    const struct device_set gpus = inventory_usable_of(rig->inventory, DEVICE_GPU);
    rig_enter(rig, CALLEE_NVML);
    FOR_EACH_DEVICE (gpu, &gpus)
        nvml_confirm_links(&rig->nvml, rig->inventory, gpu);
    rig_leave(rig, CALLEE_NVML, 0);
}

static int check_timer(struct flow *flow, struct error *error)
{
    struct inventory *inventory = flow->rig->inventory;
    int64_t ns = 0;
    for (size_t tried = 0; ns <= 0 && tried < TIMER_TRIES; tried++)
        if (flow_transfer(flow, &ns, error) < 0)
            return -1;
    if (ns <= 0)
        inventory_omit_device(inventory, &inventory->devices[flow->spec.device],
                              NO_POSITIVE_INTERVAL);
    return 0;
}

int gpus_check_timers(struct rig *rig, struct error *error)
{
    return rig_with_each(rig, inventory_usable_of(rig->inventory, DEVICE_GPU), check_timer, error);
}

static long long used_mib(struct rig *rig, size_t index)
{
    const struct device *gpu = &rig->inventory->devices[index];
    if (rig->inventory->hip)
        return amdgpu_used_mib(rig->platform, gpu);
    rig_enter(rig, CALLEE_NVML);
    const long long mib = nvml_used_mib(&rig->nvml, gpu);
    rig_leave(rig, CALLEE_NVML, 0);
    return mib;
}

void gpus_note_memory(struct rig *rig)
{
    const struct device_set gpus = inventory_usable_of(rig->inventory, DEVICE_GPU);
    FOR_EACH_DEVICE (gpu, &gpus)
        rig->used_mib[gpu] = used_mib(rig, gpu);
}

void gpus_read_counters(struct rig *rig)
{
    const struct device_set gpus = inventory_usable_of(rig->inventory, DEVICE_GPU);
    ask_nvml_of_each(rig, nvml_read_after);
    FOR_EACH_DEVICE (gpu, &gpus)
        if (rig->used_mib[gpu] >= 0)
            facts_set_if_known(&rig->inventory->devices[gpu].facts, FACT_GAINED_MIB,
                               used_mib(rig, gpu) - rig->used_mib[gpu]);
}
