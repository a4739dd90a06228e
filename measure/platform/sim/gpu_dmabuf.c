/* Exports of GPU memory. A dma-buf is a real descriptor, so that closing it too soon is noticed. */
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/verbs.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    HANDLE_DMABUF = 1,
    HSA_OFFSET = 2 << 20, /* HSA exports the whole allocation, of which ours may be a later part */
};

static int export_memory(uintptr_t address, size_t bytes, size_t offset, int *fd)
{
    struct sim_buffer buffer;
    char *memory;

    memcpy(&memory, &address, sizeof memory);
    if (sim_gpu_locate(NULL, memory, bytes, &buffer) != SIM_OK || !buffer.device)
        return SIM_INVALID_VALUE;
    if (!sim_has_dmabuf(buffer.device))
        return SIM_NOT_SUPPORTED;

    const struct sim_dmabuf content = {buffer.device, memory, offset, bytes};

    *fd = memfd_create("dma-buf", MFD_CLOEXEC);
    return write(*fd, &content, sizeof content) == sizeof content ? SIM_OK : SIM_UNKNOWN_ERROR;
}

static int export_range(void *fd, unsigned long long address, size_t bytes, unsigned kind,
                        unsigned long long flags)
{
    struct sim_context *context;

    SIM_TRY(sim_driver_current(&context));
    if (kind != HANDLE_DMABUF || flags != 0 || (address | bytes) % SIM_PAGE_BYTES != 0)
        return SIM_INVALID_VALUE;
    return export_memory(address, bytes, 0, fd);
}

static int export_portable(const void *memory, size_t bytes, int *fd, uint64_t *offset)
{
    *offset = HSA_OFFSET;
    return export_memory((uintptr_t)memory, bytes, HSA_OFFSET, fd);
}

const struct sim_symbol sim_gpu_dmabuf_symbols[] = {
    SIM_SYMBOL(SIM_DRIVER, "MemGetHandleForAddressRange", export_range),
    SIM_SYMBOL(SIM_HSA, "amd_portable_export_dmabuf", export_portable),
    {0},
};
