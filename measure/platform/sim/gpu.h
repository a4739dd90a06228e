/* The stand-in for the CUDA runtime and driver, and for HIP. */
#ifndef TOPO_SIM_GPU_H
#define TOPO_SIM_GPU_H

#include "measure/platform/sim/flows.h"
#include "measure/platform/sim/libraries.h"
#include "measure/platform/sim/world.h"

enum {
    SIM_OLD_DRIVER_MAJOR = 12,
};

#define SIM_HIP_ARCHITECTURE "gfx90a:sramecc+:xnack-"

/* From a CPU's address of host memory to a kernel's. */
#define SIM_MAPPED_OFFSET (UINTPTR_MAX / 4 + 1)

/* X(name, number as in driver_types.h, text) */
#define SIM_GPU_STATUSES(X)                                                                        \
    X(OK, 0, "no error")                                                                           \
    X(INVALID_VALUE, 1, "invalid argument")                                                        \
    X(NO_MEMORY, 2, "out of memory")                                                               \
    X(NOT_INITIALIZED, 3, "initialization error")                                                  \
    X(INVALID_DIRECTION, 21, "invalid copy direction for memcpy")                                  \
    X(INSUFFICIENT_DRIVER, 35, "CUDA driver version is insufficient for CUDA runtime version")     \
    X(DEVICE_BUSY, 46, "CUDA-capable device(s) is/are busy or unavailable")                        \
    X(NO_DEVICE, 100, "no device is detected")                                                     \
    X(INVALID_DEVICE, 101, "invalid device ordinal")                                               \
    X(INVALID_IMAGE, 200, "device kernel image is invalid")                                        \
    X(INVALID_CONTEXT, 201, "invalid device context")                                              \
    X(ECC_ERROR, 214, "uncorrectable ECC error encountered")                                       \
    X(PEER_UNSUPPORTED, 217, "peer access is not supported between these two devices")             \
    X(NO_JIT_COMPILER, 221, "PTX JIT compiler library not found")                                  \
    X(INVALID_HANDLE, 400, "invalid resource handle")                                              \
    X(NOT_FOUND, 500, "named symbol not found")                                                    \
    X(NOT_READY, 600, "device not ready")                                                          \
    X(ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")                            \
    X(PEER_ALREADY_ENABLED, 704, "peer access is already enabled")                                 \
    X(PEER_NOT_ENABLED, 705, "peer access has not been enabled")                                   \
    X(TOO_MANY_PEERS, 711, "peer mapping resources exhausted")                                     \
    X(ALREADY_REGISTERED, 712, "part or all of the requested memory range is already mapped")      \
    X(NOT_REGISTERED, 713, "pointer does not correspond to a registered memory region")            \
    X(NOT_SUPPORTED, 801, "operation not supported")                                               \
    X(UNKNOWN_ERROR, 999, "unknown error")

#define SIM_DECLARE_STATUS(name, number, text) SIM_##name = (number),
enum sim_gpu_status {
    SIM_GPU_STATUSES(SIM_DECLARE_STATUS)
};

/* Leaves the calling function with the call's status, unless that is SIM_OK. */
#define SIM_TRY(call)                                                                              \
    do {                                                                                           \
        const int status_ = (call);                                                                \
        if (status_ != SIM_OK)                                                                     \
            return status_;                                                                        \
    } while (0)

/* A GPU's primary context. */
struct sim_context {
    const struct sim_device *device;
    int ordinal;
    const struct sim_node *made_on;
    int sticky_error;
    size_t allocated_bytes;
    struct device_set peers;
    struct gpu_stream_handle *streams, *default_stream;
};

struct sim_runtime {
    int major;
    bool started, forked, broken, compiled, nvml_started;
    int64_t driver_free_ns; /* see sim_gpu_spend_in_turn */
    int count;
    const struct sim_device *visible[MAX_DEVICES];
    struct sim_context *contexts[MAX_DEVICES]; /* by the device's index */
};

/* Device memory, or host memory and where it is. */
struct sim_buffer {
    const struct sim_device *device;
    struct sim_place place;
    bool pageable;
};

extern struct sim_runtime sim_runtime;
extern const struct sim_symbol sim_gpu_context_symbols[], sim_gpu_device_symbols[],
    sim_gpu_memory_symbols[], sim_gpu_stream_symbols[], sim_gpu_kernel_symbols[],
    sim_gpu_driver_symbols[], sim_gpu_dmabuf_symbols[], sim_nvml_symbols[];

static inline int sim_gpu_fail(int status)
{
    return sim.thread.last_gpu_error = status;
}

/* gpu_contexts.c. Each int is a status, already noted for GetLastError. */
void sim_gpu_reset(bool forked);
int sim_gpu_enter(void);
int sim_gpu_driver_major(void);
/* The cost of a call that holds the driver's lock, so that other threads wait for it. */
void sim_gpu_spend_in_turn(double ns);
int sim_gpu_device(int ordinal, const struct sim_device **device);
/* Makes the context if there is none, and checks it. */
int sim_gpu_context(int ordinal, struct sim_context **context);
int sim_gpu_current(struct sim_context **context); /* the same for the thread's GPU */
int sim_gpu_check(struct sim_context *context);
/* Without the driver's own memory; and in percent. */
size_t sim_gpu_used_bytes(const struct sim_device *gpu);
unsigned sim_gpu_utilization(const struct sim_device *gpu);
bool sim_gpu_other_jobs(const struct sim_device *gpu);

/* gpu_driver.c. Unlike the runtime, the driver makes no context current by itself. */
int sim_driver_current(struct sim_context **context);

/* gpu_visible.c */
int sim_list_visible_gpus(const struct sim_device **visible);

/* gpu_memory.c */
void sim_gpu_forget_memory(void);
int sim_gpu_locate(const struct sim_context *context, const void *memory, size_t bytes,
                   struct sim_buffer *buffer);

/* gpu_streams.c */
void sim_gpu_drain(struct sim_context *context);
bool sim_gpu_is_working(const struct sim_context *context);
int sim_gpu_queue_kernel(const struct sim_context *context, struct gpu_stream_handle *stream,
                         const struct sim_transfer *kernel);

#endif
