/* Device memory, and host memory that is registered with the runtime. */
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/host.h"

#include <sys/mman.h>

enum {
    REGISTER_PORTABLE = 1,
    REGISTER_MAPPED = 2,
    REGISTER_FLAGS = 0xf,
};

static const double PIN_NS_PER_BYTE = 0.5e9 / (768.0 * 1024 * 1024); /* 768 MiB in 0.5 s */
static const double UNPIN_NS_PER_BYTE = PIN_NS_PER_BYTE / 5, ALLOCATION_NS = 5e5; /* assumptions */

struct region {
    struct region *next;
    struct sim_context *context;
    void *start;
    size_t bytes;
    struct sim_buffer buffer;
    bool portable, mapped;
};

static struct region *regions;

static int add_region(const struct region *region)
{
    struct region *copy = pool_alloc(&sim.pool, 1, sizeof *copy);

    if (!copy)
        return sim_gpu_fail(SIM_NO_MEMORY);
    *copy = *region;
    copy->next = regions;
    regions = copy;
    return SIM_OK;
}

static struct region **find_start(const void *memory, bool on_device)
{
    for (struct region **link = &regions; *link; link = &(*link)->next)
        if ((*link)->start == memory && ((*link)->buffer.device != NULL) == on_device)
            return link;
    return NULL;
}

static const struct region *find_overlap(const void *memory, size_t bytes)
{
    for (const struct region *region = regions; region; region = region->next)
        if (sim_range_holds(region->start, region->bytes, memory, 1) ||
            sim_range_holds(memory, bytes, region->start, 1))
            return region;
    return NULL;
}

void sim_gpu_forget_memory(void)
{
    regions = NULL;
}

int sim_gpu_locate(const struct sim_context *context, const void *memory, size_t bytes,
                   struct sim_buffer *buffer)
{
    const struct region *region = find_overlap(memory, bytes);

    if (!memory || (region && !sim_range_holds(region->start, region->bytes, memory, bytes)))
        return sim_gpu_fail(SIM_INVALID_VALUE);
    if (region && (region->buffer.device || region->portable || region->context == context))
        *buffer = region->buffer;
    else
        *buffer = (struct sim_buffer){.place = {.node = sim.thread.node}, .pageable = true};
    return SIM_OK;
}

static int allocate(void **memory, size_t bytes)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));

    const double room = context->device->free_mib * MIB - (double)context->allocated_bytes;

    *memory = bytes > 0 && (double)bytes <= room ? sim_reserve(bytes) : NULL;
    if (!*memory)
        return bytes == 0 ? SIM_OK : sim_gpu_fail(SIM_NO_MEMORY);
    context->allocated_bytes += bytes;
    sim_spend(ALLOCATION_NS);
    return add_region(&(struct region){
        .context = context, .start = *memory, .bytes = bytes, .buffer.device = context->device});
}

/* Freeing and unregistering wait for all work that could touch the memory. */
static void drain_all(void)
{
    for (size_t i = 0; i < sim.model->device_count; i++)
        if (sim_runtime.contexts[i])
            sim_gpu_drain(sim_runtime.contexts[i]);
}

static int release(void *memory)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));
    if (!memory)
        return SIM_OK;

    struct region **link = find_start(memory, true);

    if (!link)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    drain_all();
    (*link)->context->allocated_bytes -= (*link)->bytes;
    munmap(memory, (*link)->bytes);
    *link = (*link)->next;
    sim_spend(ALLOCATION_NS);
    return SIM_OK;
}

static int host_register(void *memory, size_t bytes, unsigned flags)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));
    if (!memory || bytes == 0 || flags > REGISTER_FLAGS)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    if (sim.model->host.confidential)
        return sim_gpu_fail(SIM_NOT_SUPPORTED);
    if (find_overlap(memory, bytes))
        return sim_gpu_fail(SIM_ALREADY_REGISTERED);
    sim_spend(PIN_NS_PER_BYTE * (double)bytes);
    return add_region(&(struct region){.context = context,
                                       .start = memory,
                                       .bytes = bytes,
                                       .buffer.place = sim_pin(memory, bytes),
                                       .portable = flags & REGISTER_PORTABLE,
                                       .mapped = flags & REGISTER_MAPPED});
}

static int host_unregister(void *memory)
{
    struct sim_context *context;

    SIM_TRY(sim_gpu_current(&context));

    struct region **link = find_start(memory, false);

    if (!link)
        return sim_gpu_fail(SIM_NOT_REGISTERED);
    drain_all();
    sim_spend(UNPIN_NS_PER_BYTE * (double)(*link)->bytes);
    *link = (*link)->next;
    return SIM_OK;
}

/* A kernel may have to use another address than the CPU, so here it always must. */
static int host_get_device_pointer(uintptr_t *address, void *memory, unsigned flags)
{
    struct sim_context *context;
    const struct region *region = find_overlap(memory, 1);

    SIM_TRY(sim_gpu_current(&context));
    if (flags != 0 || !region || !region->mapped ||
        !(region->portable || region->context == context))
        return sim_gpu_fail(SIM_INVALID_VALUE);
    *address = (uintptr_t)memory + SIM_MAPPED_OFFSET;
    return SIM_OK;
}

const struct sim_symbol sim_gpu_memory_symbols[] = {
    SIM_SYMBOL(SIM_RUNTIMES, "Malloc", allocate),
    SIM_SYMBOL(SIM_RUNTIMES, "Free", release),
    SIM_SYMBOL(SIM_RUNTIMES, "HostRegister", host_register),
    SIM_SYMBOL(SIM_RUNTIMES, "HostUnregister", host_unregister),
    SIM_SYMBOL(SIM_DRIVER, "MemHostUnregister", host_unregister),
    SIM_SYMBOL(SIM_RUNTIMES, "HostGetDevicePointer", host_get_device_pointer),
    {0},
};
