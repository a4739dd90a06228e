#include "measure/platform/sim/sim.h"

#include "measure/platform/sim/files.h"
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/noise.h"
#include "measure/platform/sim/verbs.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static const int64_t BOOT_NS = 1000000000; /* a monotonic clock does not start at 0 */

static struct utsname names(void)
{
    const char *arch = xml_attribute(sim.model->cpu, "arch");
    struct utsname names = {0};

    if (arch && strcmp(arch, "arm64") == 0)
        arch = "aarch64";
    if (arch && strcmp(arch, "ppc64") == 0)
        arch = "ppc64le";
    snprintf(names.nodename, sizeof names.nodename, "sim-%" PRIu64, sim.seed);
    snprintf(names.machine, sizeof names.machine, "%s", arch ? arch : "x86_64");
    return names;
}

static const struct platform PLATFORM = {
    .now_ns = sim_now,
    .relax = sim_relax,
    .in_parallel = sim_in_parallel,
    .has_exited = sim_has_exited,
    .open_library = sim_open_library,
    .find_symbol = sim_find_symbol,
    .library_error = sim_library_error,
    .read_file = sim_read_file,
    .resolve_path = sim_resolve_path,
    .match_paths = sim_match_paths,
    .uname = names,
    .map_memory = sim_map_memory,
    .unmap_memory = sim_unmap_memory,
    .bind_memory = sim_bind_memory,
    .touch_memory = sim_touch_memory,
    .evict_memory = sim_evict_memory,
    .move_memory = sim_move_memory,
    .locate_pages = sim_locate_pages,
    .time_cpu_pairs = sim_time_cpu_pairs,
    .time_memory = sim_time_memory,
    .bind_thread = sim_bind_thread,
    .raise_memlock_limit = sim_memlock_limit,
};

static void start_process(bool forked)
{
    sim_flows_reset();
    sim_noise_reset();
    sim_gpu_reset(forked);
    sim_verbs_reset();
}

static void after_fork(void)
{
    if (sim.shared)
        start_process(true);
}

static double lone_limit(const struct sim_device *gpu, enum sim_route_kind kind)
{
    const struct sim_place home = {.node = gpu->node};
    struct sim_demand demand = {.weight = 1};

    sim_route_demand(&(struct sim_route){kind, gpu, .source = home, .destination = home}, &demand);
    sim_share(&demand);
    return demand.rate * sim.model->host.speed;
}

static void audit_limits(void)
{
    for (size_t i = 0; i < sim.model->device_count; i++) {
        const struct sim_device *device = &sim.model->devices[i];

        if (device->gpu)
            fprintf(stderr, "audit limit %s %d %.4f %.4f\n", device->name,
                    sim_shown_node(device->node), lone_limit(device, SIM_H2D),
                    lone_limit(device, SIM_D2H));
    }
}

static int share_clock(struct error *error)
{
    static bool watching_forks;
    struct sim_shared *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (shared == MAP_FAILED || (!watching_forks && pthread_atfork(NULL, NULL, after_fork) != 0))
        return fail_no_memory(error);
    watching_forks = true;
    sim.shared = shared;
    shared->now_ns = BOOT_NS;
    shared->random.state = random_next(&(struct random){sim.seed + 2});
    shared->next_stall_ns = BOOT_NS + sim_draw_time_to_stall();
    return 0;
}

const struct platform *sim_start(const struct sim_settings *settings, struct error *error)
{
    pool_free(&sim.pool);
    sim = (struct sim_world){.seed = settings->seed,
                             .noise = settings->noise,
                             .supervisor = getpid(),
                             .audit = getenv("TOPO_SIM_AUDIT") != NULL};
    sim.model = sim_model_load(&sim.pool, settings, error);
    if (!sim.model || sim_routes_reset(error) != 0 || share_clock(error) != 0)
        return NULL;
    start_process(false);
    sim_host_reset();
    sim_files_reset();
    if (pool_check(&sim.pool, error) < 0)
        return NULL;
    if (sim.audit)
        audit_limits();
    return &PLATFORM;
}
