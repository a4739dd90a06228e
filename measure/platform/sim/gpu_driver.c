/* libcuda.so.1: the runtime's stand-in, behind the driver's own rules and signatures. */
#include "measure/platform/sim/gpu.h"

#include <string.h>

enum {
    BY_POINTERS = 4,
};

struct gpu_event_handle;

/* Calls the runtime's function, as one with these parameters. */
#define RUNTIME(name, ...) ((int (*)(__VA_ARGS__))sim_look_up(SIM_CUDART, name))

static int init(unsigned flags)
{
    if (flags != 0)
        return SIM_INVALID_VALUE;
    /* A runtime that was too new has left nothing behind. */
    if (!sim_runtime.started)
        sim_runtime.major = sim_gpu_driver_major();
    return sim_gpu_enter();
}

static int started(void)
{
    return sim_runtime.started ? sim_gpu_enter() : SIM_NOT_INITIALIZED;
}

int sim_driver_current(struct sim_context **context)
{
    SIM_TRY(started());
    *context = sim.thread.has_gpu_context
                   ? sim_runtime.contexts[sim_runtime.visible[sim.thread.gpu_ordinal]->index]
                   : NULL;
    return *context ? sim_gpu_check(*context) : SIM_INVALID_CONTEXT;
}

/* Gives the call's status, if the thread has a context. */
#define IN_CONTEXT(call)                                                                           \
    struct sim_context *current;                                                                   \
    const int refusal = sim_driver_current(&current);                                              \
    return refusal == SIM_OK ? (call) : refusal

/* -1, which the runtime refuses, for no context. */
static int ordinal_of(const struct sim_context *context)
{
    return context ? context->ordinal : -1;
}

static int get_error_string(int status, const char **text)
{
    *text = ((const char *(*)(int))sim_look_up(SIM_CUDART, "GetErrorString"))(status);
    return SIM_OK;
}

static int device_get_count(int *count)
{
    SIM_TRY(started());
    *count = sim_runtime.count;
    return SIM_OK;
}

static int device_get(int *device, int ordinal)
{
    const struct sim_device *gpu;
    const int status = started();

    *device = ordinal;
    return status == SIM_OK ? sim_gpu_device(ordinal, &gpu) : status;
}

static int device_get_uuid(unsigned char *uuid, int device)
{
    const struct sim_device *gpu;
    const int status = sim_gpu_device(device, &gpu);

    if (status == SIM_OK)
        memcpy(uuid, gpu->uuid, SIM_UUID_SIZE);
    return status;
}

static int primary_context_retain(struct sim_context **context, int device)
{
    SIM_TRY(started());
    return sim_gpu_context(device, context);
}

static int context_set_current(const struct sim_context *context)
{
    return context ? RUNTIME("SetDevice", int)(context->ordinal) : SIM_INVALID_CONTEXT;
}

static int enable_peer_access(const struct sim_context *peer, unsigned flags)
{
    IN_CONTEXT(RUNTIME("DeviceEnablePeerAccess", int, unsigned)(ordinal_of(peer), flags));
}

static int disable_peer_access(const struct sim_context *peer)
{
    IN_CONTEXT(RUNTIME("DeviceDisablePeerAccess", int)(ordinal_of(peer)));
}

static int allocate(void **memory, size_t bytes)
{
    IN_CONTEXT(bytes ? RUNTIME("Malloc", void **, size_t)(memory, bytes) : SIM_INVALID_VALUE);
}

static int release(void *memory)
{
    IN_CONTEXT(memory ? RUNTIME("Free", void *)(memory) : SIM_INVALID_VALUE);
}

static int host_register(void *memory, size_t bytes, unsigned flags)
{
    IN_CONTEXT(RUNTIME("HostRegister", void *, size_t, unsigned)(memory, bytes, flags));
}

static int host_get_device_pointer(uintptr_t *address, void *memory, unsigned flags)
{
    IN_CONTEXT(
        RUNTIME("HostGetDevicePointer", uintptr_t *, void *, unsigned)(address, memory, flags));
}

static int stream_create(struct gpu_stream_handle **stream, unsigned flags)
{
    IN_CONTEXT(
        RUNTIME("StreamCreateWithFlags", struct gpu_stream_handle **, unsigned)(stream, flags));
}

static int memcpy_blocking(void *to, const void *from, size_t bytes)
{
    IN_CONTEXT(RUNTIME("Memcpy", void *, const void *, size_t, int)(to, from, bytes, BY_POINTERS));
}

static int memcpy_async(void *to, const void *from, size_t bytes, struct gpu_stream_handle *stream)
{
    IN_CONTEXT(RUNTIME("MemcpyAsync", void *, const void *, size_t, int,
                       struct gpu_stream_handle *)(to, from, bytes, BY_POINTERS, stream));
}

static int memcpy_peer_async(void *to, const struct sim_context *to_context, const void *from,
                             const struct sim_context *from_context, size_t bytes,
                             struct gpu_stream_handle *stream)
{
    IN_CONTEXT(RUNTIME("MemcpyPeerAsync", void *, int, const void *, int, size_t,
                       struct gpu_stream_handle *)(to, ordinal_of(to_context), from,
                                                   ordinal_of(from_context), bytes, stream));
}

/* Any flag but blocking synchronization turns the timing off, or needs it off. */
static int event_create(struct gpu_event_handle **event, unsigned flags)
{
    IN_CONTEXT(flags > 1 ? SIM_INVALID_VALUE
                         : RUNTIME("EventCreate", struct gpu_event_handle **)(event));
}

/* The symbols of CUDA 3.1 are still there, and know nothing of today's contexts. */
static int old_abi(void)
{
    return SIM_INVALID_CONTEXT;
}

/* Those that take the same arguments as the runtime's stand in its tables. */
const struct sim_symbol sim_gpu_driver_symbols[] = {
    SIM_SYMBOL(SIM_DRIVER, "Init", init),
    SIM_SYMBOL(SIM_DRIVER, "GetErrorString", get_error_string),
    SIM_SYMBOL(SIM_DRIVER, "DeviceGetCount", device_get_count),
    SIM_SYMBOL(SIM_DRIVER, "DeviceGet", device_get),
    SIM_SYMBOL(SIM_DRIVER, "DeviceGetUuid_v2", device_get_uuid),
    SIM_SYMBOL(SIM_DRIVER, "DevicePrimaryCtxRetain", primary_context_retain),
    SIM_SYMBOL(SIM_DRIVER, "CtxSetCurrent", context_set_current),
    SIM_SYMBOL(SIM_DRIVER, "CtxEnablePeerAccess", enable_peer_access),
    SIM_SYMBOL(SIM_DRIVER, "CtxDisablePeerAccess", disable_peer_access),
    SIM_SYMBOL(SIM_DRIVER, "MemAlloc_v2", allocate),
    SIM_SYMBOL(SIM_DRIVER, "MemFree_v2", release),
    SIM_SYMBOL(SIM_DRIVER, "MemHostRegister_v2", host_register),
    SIM_SYMBOL(SIM_DRIVER, "MemHostGetDevicePointer_v2", host_get_device_pointer),
    SIM_SYMBOL(SIM_DRIVER, "MemAlloc", old_abi),
    SIM_SYMBOL(SIM_DRIVER, "MemFree", old_abi),
    SIM_SYMBOL(SIM_DRIVER, "MemHostRegister", old_abi),
    SIM_SYMBOL(SIM_DRIVER, "MemHostGetDevicePointer", old_abi),
    SIM_SYMBOL(SIM_DRIVER, "StreamCreate", stream_create),
    SIM_SYMBOL(SIM_DRIVER, "Memcpy", memcpy_blocking),
    SIM_SYMBOL(SIM_DRIVER, "MemcpyAsync", memcpy_async),
    SIM_SYMBOL(SIM_DRIVER, "MemcpyPeerAsync", memcpy_peer_async),
    SIM_SYMBOL(SIM_DRIVER, "EventCreate", event_create),
    {0},
};
