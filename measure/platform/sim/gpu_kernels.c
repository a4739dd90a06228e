/* Modules, hiprtc, and the one kernel that the simulator can run: the pointer chase. */
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/host.h"
#include "measure/platform/sim/noise.h"

#include <math.h>
#include <string.h>

enum {
    ARGUMENTS = 5,
    WORD = sizeof(uint64_t),
    /* So many hops take as long as a tiny copy, and get as much noise. */
    HOPS_PER_DRAW = 16,
    MOST_HOPS = 1 << 24,
    HIPRTC_INVALID_INPUT = 3,
    HIPRTC_COMPILATION_FAILED = 6,
};

/* Assumptions. The driver keeps what it has compiled, for the next GPU. */
static const double PTX_COMPILE_NS = 30e6, HIP_COMPILE_NS = 500e6, LOAD_NS = 2e6;
static const double BETWEEN_LAUNCHES_NS = 5000;

/* Published hops take about 650 ns, and 10% more from the far socket; a copy 10.5 us and 5%. */
static const double HOP_PER_COPY = 0.062, FAR_HOP_PER_FAR_COPY = 2;

static const char HIP_CODE[] = "\177ELF " SIM_HIP_ARCHITECTURE " chase(";

/* Stands for both a module and its function. */
struct module {
    const struct sim_context *context;
    const char *image;
};

static int current_context(struct sim_context **context)
{
    return sim.model->amd ? sim_gpu_current(context) : sim_driver_current(context);
}

static int module_load_data(struct module **module, const char *image)
{
    struct sim_context *context;

    SIM_TRY(current_context(&context));
    if (sim.model->amd ? strcmp(image, HIP_CODE) != 0 : strstr(image, ".version") != image)
        return sim_gpu_fail(SIM_INVALID_IMAGE);
    if (sim.model->host.no_compiler)
        return SIM_NO_JIT_COMPILER;
    *module = pool_alloc(&sim.pool, 1, sizeof **module);
    if (!*module)
        return sim_gpu_fail(SIM_NO_MEMORY);
    **module = (struct module){context, pool_printf(&sim.pool, "%s", image)};
    sim_gpu_spend_in_turn(sim.model->amd || sim_runtime.compiled ? LOAD_NS : PTX_COMPILE_NS);
    sim_runtime.compiled = true;
    return SIM_OK;
}

static int module_get_function(struct module **function, struct module *module, const char *name)
{
    if (strcmp(name, "chase") != 0 || !strstr(module->image, " chase("))
        return sim_gpu_fail(SIM_NOT_FOUND);
    *function = module;
    return SIM_OK;
}

/* The word that a kernel reaches at `address`, or NULL where it would fault. */
static char *reach(const struct sim_context *context, uint64_t address, struct sim_buffer *buffer)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a kernel's arguments are numbers */
    char *word = (char *)(uintptr_t)(address - SIM_MAPPED_OFFSET);

    return address % WORD == 0 && sim_gpu_locate(context, word, WORD, buffer) == SIM_OK &&
                   !buffer->pageable && !sim.model->host.kernels_fault
               ? word
               : NULL;
}

static double hop_latency(const struct sim_device *gpu, struct sim_place ring)
{
    const double far = ring.cached ? 0 : gpu->far_latency * sim_latency_distance(gpu->node, ring);

    return HOP_PER_COPY * gpu->latency_ns * (1 + FAR_HOP_PER_FAR_COPY * far);
}

static double draw_time(const struct sim_device *gpu, struct sim_place ring, uint64_t address,
                        uint64_t hops)
{
    const double now = (double)sim_now();
    const uint64_t draws = (hops + HOPS_PER_DRAW - 1) / HOPS_PER_DRAW;
    double noise = 0;

    for (uint64_t i = 0; i < draws; i++)
        noise += sim_noise_latency(gpu, address, now) / (double)draws;
    if (sim.model->options.time_slicing > 1)
        noise *= pow(sim.model->options.time_slicing, random_between(&sim.shared->random, 0, 1));
    return BETWEEN_LAUNCHES_NS +
           (double)hops * hop_latency(gpu, ring) * noise * sim_noise_drift(ring.node, now).latency;
}

/* The chain is followed at once; its result arrives when the launch's time is up. */
static int run_chase(struct sim_context *context, const uint64_t arguments[ARGUMENTS],
                     struct gpu_stream_handle *stream)
{
    const uint64_t ring = arguments[0], hops = arguments[2], mask = arguments[3];
    uint64_t offset = arguments[1];
    struct sim_buffer buffer, unused;
    char *result = reach(context, arguments[4], &unused), *start = reach(context, ring, &buffer);
    const char *word = NULL;

    if (!result || !start || hops == 0 || hops > MOST_HOPS ||
        (hops > 1 && !reach(context, ring + mask, &unused))) {
        context->sticky_error = SIM_ILLEGAL_ADDRESS; /* the next call finds it */
        return SIM_OK;
    }
    for (uint64_t hop = 0; hop < hops; hop++) {
        word = start + (offset & mask);
        memcpy(&offset, word, WORD);
    }
    buffer.place.cached = !sim_is_evicted(start, (size_t)mask + WORD);
    return sim_gpu_queue_kernel(
        context, stream,
        &(struct sim_transfer){
            .route = {SIM_H2D, context->device, .source = buffer.place},
            .bytes = WORD,
            .source = word,
            .destination = result,
            .kernel_ns = draw_time(context->device, buffer.place, ring, hops),
        });
}

static int launch_kernel(const struct module *function, unsigned grid_x, unsigned grid_y,
                         unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, struct gpu_stream_handle *stream, void **pointers,
                         void **extra)
{
    struct sim_context *context;
    uint64_t arguments[ARGUMENTS];

    SIM_TRY(current_context(&context));
    if (!function || function->context != context)
        return sim_gpu_fail(SIM_INVALID_HANDLE);
    if (grid_x * grid_y * grid_z * block_x * block_y * block_z != 1 || shared_bytes || !pointers ||
        extra)
        return sim_gpu_fail(SIM_INVALID_VALUE);
    for (size_t i = 0; i < ARGUMENTS; i++)
        memcpy(&arguments[i], pointers[i], WORD);
    return run_chase(context, arguments, stream);
}

static int hiprtc_create_program(const char **program, const char *source, const char *name,
                                 int header_count, const char **headers, const char **header_names)
{
    *program = source;
    return source && name && (header_count == 0 || (headers && header_names))
               ? 0
               : HIPRTC_INVALID_INPUT;
}

/* Like ROCm without its development package, it must be told the architecture. */
static int hiprtc_compile_program(const char *program, int option_count, const char **options)
{
    sim_spend(HIP_COMPILE_NS);
    if (sim.model->host.no_compiler || !strstr(program, "extern \"C\"") || option_count != 1 ||
        strcmp(options[0], "--gpu-architecture=" SIM_HIP_ARCHITECTURE) != 0)
        return HIPRTC_COMPILATION_FAILED;
    return 0;
}

static int hiprtc_get_code_size(const char *program, size_t *bytes)
{
    *bytes = sizeof HIP_CODE;
    return program ? 0 : HIPRTC_INVALID_INPUT;
}

static int hiprtc_get_code(const char *program, char *code)
{
    memcpy(code, HIP_CODE, sizeof HIP_CODE);
    return program ? 0 : HIPRTC_INVALID_INPUT;
}

static int hiprtc_destroy_program(const char **program)
{
    *program = NULL;
    return 0;
}

const struct sim_symbol sim_gpu_kernel_symbols[] = {
    SIM_SYMBOL(SIM_HIP | SIM_DRIVER, "ModuleLoadData", module_load_data),
    SIM_SYMBOL(SIM_HIP | SIM_DRIVER, "ModuleGetFunction", module_get_function),
    SIM_SYMBOL(SIM_DRIVER, "LaunchKernel", launch_kernel),
    SIM_SYMBOL(SIM_HIP, "ModuleLaunchKernel", launch_kernel),
    SIM_SYMBOL(SIM_HIP, "rtcCreateProgram", hiprtc_create_program),
    SIM_SYMBOL(SIM_HIP, "rtcCompileProgram", hiprtc_compile_program),
    SIM_SYMBOL(SIM_HIP, "rtcGetCodeSize", hiprtc_get_code_size),
    SIM_SYMBOL(SIM_HIP, "rtcGetCode", hiprtc_get_code),
    SIM_SYMBOL(SIM_HIP, "rtcDestroyProgram", hiprtc_destroy_program),
    {0},
};
