/* Which GPUs had other work while they were measured. */
#include "analyze/judge/rules.h"

#include "data/lib/facts.h"

/* What a GPU may show without a job. */
struct allowance {
    int mib, percent;
};

/* amdgpu counts its own memory, under 300 MiB on an MI300X. A desktop's share is an assumption. */
static const struct allowance HEADLESS = {512, 10}, DESKTOP = {3072, 50};
/* Less than any job's context. A driver that has just started can show work, and no memory. */
static const int LEAST_JOB_MIB = 64;

static bool was_busy(const struct device *gpu)
{
    const struct allowance idle = device_fact_number(gpu, FACT_DISPLAY) > 0 ? DESKTOP : HEADLESS;
    const int used = device_fact_number(gpu, FACT_USED_MIB),
              gained = device_fact_number(gpu, FACT_GAINED_MIB);
    /* Where the host shares a GPU's memory, its page cache may lie there. */
    const bool holds_memory =
        (used > idle.mib || gained > idle.mib) && !device_link_of(gpu).host_link;
    return device_fact_number(gpu, FACT_OTHER_JOBS) > 0 || holds_memory ||
           (used >= LEAST_JOB_MIB && device_fact_number(gpu, FACT_UTILIZATION) > idle.percent);
}

struct device_set find_busy_gpus(const struct machine *machine)
{
    struct device_set busy = {0};
    for (size_t i = 0; i < machine->device_count; i++)
        if (was_busy(&machine->devices[i]))
            device_set_add(&busy, i);
    return busy;
}
