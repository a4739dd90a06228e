/* The runtime's start, its contexts, and its errors. */
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/noise.h"

#include <string.h>

enum {
    NEWEST_DRIVER_MAJOR = 13,
    CONTEXT_MIB = 300, /* what a context itself takes of the GPU's memory */
    /* What a desktop and another job hold and do are assumptions. */
    DESKTOP_MIB = 900,
    DESKTOP_PERCENT = 25,
    OTHER_JOB_MIB = 2048,
};

/* Published: the driver starts in 2.7 s, and on 8 V100 a context takes 0.37 s and a reset 0.42 s.
 * Exit is assumed to cost a reset. */
static const double START_NS = 2.7e9, CONTEXT_NS = 0.4e9;
static const double COLD_START_NS = 25e9; /* more, without persistence mode on a large VM */
static const int64_t CLEAN_UP_NS = 400 * MILLISECOND;
static const double SET_DEVICE_NS = 500; /* an assumption */

struct sim_runtime sim_runtime;

void sim_gpu_reset(bool forked)
{
    const struct sim_runtime before = sim_runtime;

    memset(&sim_runtime, 0, sizeof sim_runtime);
    sim_runtime.major = before.major;
    sim_runtime.forked = forked && (before.started || before.forked);
    sim.thread.gpu_ordinal = sim.thread.last_gpu_error = 0;
    sim.thread.has_gpu_context = false;
    sim_gpu_forget_memory();
}

int sim_gpu_driver_major(void)
{
    if (sim.model->host.no_driver)
        return 0;
    if (sim.model->amd)
        return sim_runtime.major;
    return sim.model->host.old_driver ? SIM_OLD_DRIVER_MAJOR : NEWEST_DRIVER_MAJOR;
}

void sim_gpu_spend_in_turn(double ns)
{
    sim_advance_to(sim_runtime.driver_free_ns);
    sim_spend(ns);
    sim_runtime.driver_free_ns = sim_now();
}

int sim_gpu_enter(void)
{
    if (sim_runtime.major > sim_gpu_driver_major())
        return sim_gpu_fail(sim.model->amd ? SIM_NO_DEVICE : SIM_INSUFFICIENT_DRIVER);
    if (sim.model->host.start_status)
        return sim_gpu_fail(sim.model->host.start_status);
    if (sim_runtime.forked)
        return sim_gpu_fail(SIM_NOT_INITIALIZED);
    if (sim_runtime.broken)
        return sim_gpu_fail(SIM_UNKNOWN_ERROR);
    if (!sim_runtime.started) {
        sim_runtime.started = true;
        sim_runtime.count = sim_list_visible_gpus(sim_runtime.visible);
        sim_spend(START_NS + 1e9 * sim.model->host.slow_start_s +
                  (sim.model->host.no_persistence ? COLD_START_NS : 0));
    }
    return sim_runtime.count > 0 ? SIM_OK : sim_gpu_fail(SIM_NO_DEVICE);
}

int sim_gpu_device(int ordinal, const struct sim_device **device)
{
    SIM_TRY(sim_gpu_enter());
    if (ordinal < 0 || ordinal >= sim_runtime.count)
        return sim_gpu_fail(SIM_INVALID_DEVICE);
    *device = sim_runtime.visible[ordinal];
    return SIM_OK;
}

/* Once a call has met a lost GPU, the whole process is beyond use. */
int sim_gpu_check(struct sim_context *context)
{
    SIM_TRY(sim_gpu_enter());
    sim_enter_driver(context->device);
    sim_catch_up();
    if (sim_has_failed(context->device, SIM_LOST, (double)sim_now())) {
        sim_runtime.broken = true;
        return sim_gpu_fail(SIM_UNKNOWN_ERROR);
    }
    return context->sticky_error ? sim_gpu_fail(context->sticky_error) : SIM_OK;
}

static int ensure_context(int ordinal, const struct sim_device *device)
{
    if (sim_runtime.contexts[device->index])
        return SIM_OK;
    if (device->other_job_share == 1)
        return sim_gpu_fail(SIM_DEVICE_BUSY);

    struct sim_context *context =
        device->free_mib < CONTEXT_MIB ? NULL : pool_alloc(&sim.pool, 1, sizeof *context);

    if (!context)
        return sim_gpu_fail(SIM_NO_MEMORY);
    context->device = device;
    context->made_on = sim.thread.node;
    context->ordinal = ordinal;
    context->allocated_bytes = CONTEXT_MIB * MIB;
    sim_runtime.contexts[device->index] = context;
    sim.shared->clean_up_ns += CLEAN_UP_NS;
    sim_noise_cool(device);
    sim_gpu_spend_in_turn(CONTEXT_NS);
    return SIM_OK;
}

int sim_gpu_context(int ordinal, struct sim_context **context)
{
    const struct sim_device *device;

    SIM_TRY(sim_gpu_device(ordinal, &device));
    SIM_TRY(ensure_context(ordinal, device));
    *context = sim_runtime.contexts[device->index];
    return sim_gpu_check(*context);
}

int sim_gpu_current(struct sim_context **context)
{
    return sim_gpu_context(sim.thread.gpu_ordinal, context);
}

size_t sim_gpu_used_bytes(const struct sim_device *gpu)
{
    const struct sim_context *own = sim_runtime.contexts[gpu->index];

    return (own ? own->allocated_bytes : 0) + (gpu->display ? DESKTOP_MIB * MIB : 0) +
           (sim_gpu_other_jobs(gpu) ? OTHER_JOB_MIB * MIB : 0);
}

unsigned sim_gpu_utilization(const struct sim_device *gpu)
{
    return sim_gpu_other_jobs(gpu) ? 100 : gpu->display ? DESKTOP_PERCENT : 0;
}

bool sim_gpu_other_jobs(const struct sim_device *gpu)
{
    return gpu->other_job_share > 0 || sim_has_failed(gpu, SIM_LATE_JOB, (double)sim_now());
}

static int get_device_count(int *count)
{
    const int status = sim_gpu_enter();

    if (status == SIM_OK || status == SIM_NO_DEVICE) /* other errors leave it unwritten */
        *count = sim_runtime.count;
    return status;
}

static int version_number(int major)
{
    return major * (sim.model->amd ? 10000000 : 1000);
}

static int driver_get_version(int *version)
{
    *version = version_number(sim_gpu_driver_major());
    return SIM_OK;
}

static int runtime_get_version(int *version)
{
    *version = version_number(sim_runtime.major);
    return SIM_OK;
}

/* From CUDA 12 this also makes the context. */
static int set_device(int ordinal)
{
    const struct sim_device *device;

    SIM_TRY(sim_gpu_device(ordinal, &device));
    sim_spend(SET_DEVICE_NS);
    if (sim_runtime.major >= 12)
        SIM_TRY(ensure_context(ordinal, device));
    sim.thread.gpu_ordinal = ordinal;
    sim.thread.has_gpu_context = true;
    return SIM_OK;
}

static int get_last_error(void)
{
    const int status = sim.thread.last_gpu_error;

    sim.thread.last_gpu_error = SIM_OK;
    return status;
}

static const char *get_error_string(int status)
{
#define TEXT_IF_EQUAL(name, number, text) status == (number) ? (text):
    return SIM_GPU_STATUSES(TEXT_IF_EQUAL) "unknown error";
}

const struct sim_symbol sim_gpu_context_symbols[] = {
    SIM_SYMBOL(SIM_RUNTIMES, "GetDeviceCount", get_device_count),
    SIM_SYMBOL(SIM_RUNTIMES | SIM_DRIVER, "DriverGetVersion", driver_get_version),
    SIM_SYMBOL(SIM_RUNTIMES, "RuntimeGetVersion", runtime_get_version),
    SIM_SYMBOL(SIM_RUNTIMES, "SetDevice", set_device),
    SIM_SYMBOL(SIM_RUNTIMES, "GetLastError", get_last_error),
    SIM_SYMBOL(SIM_RUNTIMES, "GetErrorString", get_error_string),
    {0},
};
