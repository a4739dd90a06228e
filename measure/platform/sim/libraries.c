#include "measure/platform/sim/libraries.h"

#include "data/lib/starts_with.h"
#include "measure/platform/sim/gpu.h"
#include "measure/platform/sim/verbs.h"

#include <stdio.h>
#include <string.h>

struct library {
    const char *soname, *prefix;
    bool installed;
    unsigned exporters;
    int runtime_major; /* of a GPU runtime; else 0 */
};

static const struct sim_symbol *const TABLES[] = {
    sim_gpu_context_symbols, sim_gpu_device_symbols,   sim_gpu_memory_symbols,
    sim_gpu_stream_symbols,  sim_gpu_kernel_symbols,   sim_gpu_driver_symbols,
    sim_gpu_dmabuf_symbols,  sim_nvml_symbols,         sim_verbs_device_symbols,
    sim_verbs_queue_symbols, sim_verbs_memory_symbols, sim_verbs_srd_symbols,
};

static char last_error[256];

static bool has_cuda(int major)
{
    const struct sim_host *host = &sim.model->host;

    return !sim.model->amd && !host->no_runtime &&
           (major == host->runtime_major || (host->old_driver && major > SIM_OLD_DRIVER_MAJOR));
}

void *sim_open_library(const char *name)
{
    const struct sim_host *host = &sim.model->host;
    const bool nvidia = !sim.model->amd && !host->no_driver;
    const struct library all[] = {
        {"libcudart.so.13", "cuda", has_cuda(13), SIM_CUDART, 13},
        {"libcudart.so.12", "cuda", has_cuda(12), SIM_CUDART | SIM_CUDART_12, 12},
        {"libcudart.so.11.0", "cuda", has_cuda(11), SIM_CUDART, 11},
        {"libamdhip64.so.6", "hip", sim.model->amd && !host->no_runtime, SIM_HIP, 6},
        {"libcuda.so.1", "cu", nvidia, SIM_DRIVER, 0},
        {"libnvidia-ml.so.1", "nvml", nvidia && !host->no_nvml, SIM_NVML, 0},
        {"libefa.so.1", "efadv_", !host->no_verbs && !host->no_libefa, SIM_EFA, 0},
        {"libibverbs.so.1", "ibv_", !host->no_verbs, SIM_VERBS, 0},
    };
    static struct library opened[COUNT_OF(all)];

    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (strcmp(all[i].soname, name) == 0 && all[i].installed)
            return memcpy(&opened[i], &all[i], sizeof all[i]);
    snprintf(last_error, sizeof last_error,
             "%s: cannot open shared object file: No such file or directory", name);
    return NULL;
}

sim_function sim_look_up(unsigned exporters, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TABLES); i++)
        for (const struct sim_symbol *symbol = TABLES[i]; symbol->name; symbol++)
            if (symbol->exporters & exporters && strcmp(symbol->name, name) == 0)
                return symbol->function;
    return NULL;
}

void *sim_find_symbol(void *library, const char *name)
{
    const struct library *own = library;
    sim_function function = NULL;
    void *address;

    if (starts_with(name, own->prefix)) {
        function = sim_look_up(own->exporters, name + strlen(own->prefix));
        if (own->runtime_major != 0) /* the calls belong to the runtime bound last */
            sim_runtime.major = own->runtime_major;
    } else if (own->exporters == SIM_HIP && starts_with(name, "hsa_")) {
        function = sim_look_up(SIM_HSA, name + strlen("hsa_"));
    }
    if (!function)
        snprintf(last_error, sizeof last_error, "%s: undefined symbol: %s", own->soname, name);
    memcpy(&address, &function, sizeof address); /* as POSIX allows, and ISO C does not */
    return address;
}

const char *sim_library_error(void)
{
    return last_error;
}
