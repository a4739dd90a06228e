/* Protection domains, and the memory that is registered in them. */
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/verbs.h"

#include <unistd.h>

enum {
    TURING = 75,
};

static const double REGISTER_NS_PER_BYTE = 0.05; /* pinning huge pages; an assumption */

static const double MAP_GPU_NS = 1e6; /* a call into its driver; another */

static struct {
    size_t locked_bytes, bar1_bytes[MAX_DEVICES];
    struct device_set moved;
    uint32_t last_key;
} process;

void sim_verbs_reset(void)
{
    memset(&process, 0, sizeof process);
}

static struct ibv_pd *alloc_pd(struct ibv_context *context)
{
    struct sim_pd *pd = sim_verbs_make(sim_verbs_enter(context, SIM_COMMAND_NS), sizeof *pd);

    if (!pd)
        return NULL;
    pd->verbs.context = context;
    return &pd->verbs;
}

static int dealloc_pd(struct ibv_pd *pd)
{
    struct sim_pd *own = (struct sim_pd *)pd;

    if (own->freed || own->regions || own->queue_pair_count > 0 || own->address_count > 0)
        return sim_verbs_fail(own->freed ? EINVAL : EBUSY);
    own->freed = true;
    return sim_verbs_enter(pd->context, SIM_COMMAND_NS);
}

static size_t whole_pages(const void *memory, size_t bytes)
{
    return ((uintptr_t)memory % SIM_PAGE_BYTES + bytes + SIM_PAGE_BYTES - 1) / SIM_PAGE_BYTES *
           SIM_PAGE_BYTES;
}

bool sim_has_dmabuf(const struct sim_device *gpu)
{
    return !sim.model->host.no_gpudirect && !sim.model->host.no_dmabuf &&
           (gpu->gpu->amd || gpu->gpu->generation >= TURING);
}

bool sim_buffer_has_moved(const struct sim_device *gpu)
{
    return device_set_has(&process.moved, gpu->index);
}

/* Host memory counts against the locked-memory limit, and a GPU's against its BAR1 window. */
static size_t *account_of(const struct sim_device *gpu)
{
    return gpu ? &process.bar1_bytes[gpu->index] : &process.locked_bytes;
}

static int check_registration(const struct sim_pd *pd, const struct sim_device *gpu,
                              const void *memory, size_t bytes, unsigned access)
{
    const struct sim_device *nic = sim_nic_of(pd->verbs.context);
    const size_t total = *account_of(gpu) + whole_pages(memory, bytes);

    if (pd->freed || bytes == 0 ||
        ((access & IBV_ACCESS_REMOTE_WRITE) && !(access & IBV_ACCESS_LOCAL_WRITE)) ||
        ((access & IBV_ACCESS_RELAXED_ORDERING) && nic->no_relaxed_ordering))
        return EINVAL;
    if (nic->efa && (access & IBV_ACCESS_REMOTE_WRITE))
        return EOPNOTSUPP; /* as on p4d */
    if (!memory)
        return EFAULT;
    if (gpu && gpu->bar1_mib > 0 && (double)total > gpu->bar1_mib * MIB)
        return ENOMEM;
    if (!gpu && total > sim_memlock_limit())
        return sim_memlock_limit() == 0 ? EPERM : ENOMEM;
    return sim_verbs_enter(pd->verbs.context,
                           gpu ? MAP_GPU_NS
                               : SIM_COMMAND_NS + REGISTER_NS_PER_BYTE * (double)bytes);
}

static struct ibv_mr *add_region(struct ibv_pd *pd, const struct sim_device *gpu, void *memory,
                                 size_t bytes, unsigned access)
{
    struct sim_pd *owner = (struct sim_pd *)pd;
    struct sim_mr *region =
        sim_verbs_make(check_registration(owner, gpu, memory, bytes, access), sizeof *region);

    if (!region)
        return NULL;
    region->verbs =
        (struct ibv_mr){.context = pd->context, .pd = pd, .addr = memory, .length = bytes};
    region->verbs.lkey = ++process.last_key;
    region->verbs.rkey = ++process.last_key;
    region->access = access;
    region->gpu = gpu;
    region->place = gpu ? (struct sim_place){.node = gpu->node} : sim_pin(memory, bytes);
    region->next = owner->regions;
    owner->regions = region;
    *account_of(gpu) += whole_pages(memory, bytes);
    return &region->verbs;
}

static struct ibv_mr *reg_mr_iova2(struct ibv_pd *pd, void *memory, size_t bytes, uint64_t iova,
                                   unsigned access)
{
    struct sim_buffer buffer = {0};

    if (iova != (uintptr_t)memory)
        return sim_verbs_make(EOPNOTSUPP, 0);
    if (memory)
        sim_gpu_locate(NULL, memory, 1, &buffer);
    if (buffer.device && (sim.model->host.no_gpudirect ||
                          (sim_has_dmabuf(buffer.device) && !sim.model->host.peermem)))
        return sim_verbs_make(EFAULT, 0); /* without peermem, the kernel finds no pages there */
    return add_region(pd, buffer.device, memory, bytes, access);
}

static struct ibv_mr *reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t bytes, uint64_t iova,
                                    int fd, int access)
{
    struct sim_dmabuf buffer;

    if (pread(fd, &buffer, sizeof buffer, 0) != sizeof buffer)
        return sim_verbs_make(EBADF, 0);
    if (offset != buffer.offset || bytes > buffer.bytes || iova != (uintptr_t)buffer.start)
        return sim_verbs_make(EINVAL, 0);
    if (sim.model->amd && sim.model->host.dmabuf_moves)
        device_set_add(&process.moved, buffer.gpu->index);
    return add_region(pd, buffer.gpu, buffer.start, bytes, (unsigned)access);
}

static struct ibv_mr *reg_mr(struct ibv_pd *pd, void *memory, size_t bytes, int access)
{
    return reg_mr_iova2(pd, memory, bytes, (uintptr_t)memory, (unsigned)access);
}

static int dereg_mr(struct ibv_mr *region)
{
    for (struct sim_mr **link = &((struct sim_pd *)region->pd)->regions; *link;
         link = &(*link)->next) {
        if (&(*link)->verbs == region) {
            *account_of((*link)->gpu) -= whole_pages(region->addr, region->length);
            *link = (*link)->next;
            return sim_verbs_enter(region->context, SIM_COMMAND_NS);
        }
    }
    return sim_verbs_fail(EINVAL);
}

const struct sim_symbol sim_verbs_memory_symbols[] = {
    SIM_SYMBOL(SIM_VERBS, "alloc_pd", alloc_pd),
    SIM_SYMBOL(SIM_VERBS, "dealloc_pd", dealloc_pd),
    SIM_SYMBOL(SIM_VERBS, "reg_mr", reg_mr),
    SIM_SYMBOL(SIM_VERBS, "reg_mr_iova2", reg_mr_iova2),
    SIM_SYMBOL(SIM_VERBS, "reg_dmabuf_mr", reg_dmabuf_mr),
    SIM_SYMBOL(SIM_VERBS, "dereg_mr", dereg_mr),
    {0},
};
