#include "analyze/model/gpu_numbers.h"

#include "data/lib/starts_with.h"

#include <stdlib.h>
#include <string.h>

enum {
    GPU_NUMBER_DIGITS = 3, /* enough for MAX_DEVICES */
};

bool is_bus_order(const char *device_order)
{
    return device_order && strcmp(device_order, "PCI_BUS_ID") == 0;
}

const char *const *gpu_filters(bool amd, bool has_hip_variable)
{
    static const char *const NVIDIA[] = {"CUDA_VISIBLE_DEVICES", NULL};
    static const char *const AMD[] = {"HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", NULL};
    static const char *const AMD_BY_CUDA_NAME[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                   NULL};
    return !amd ? NVIDIA : has_hip_variable ? AMD : AMD_BY_CUDA_NAME;
}

const char *const *recorded_gpu_filters(const struct machine *machine, bool amd)
{
    return gpu_filters(amd, machine_fact(machine, "HIP_VISIBLE_DEVICES"));
}

int gpu_number_parse(const char *text)
{
    const size_t digits = strspn(text, "0123456789");
    return digits > 0 && digits <= GPU_NUMBER_DIGITS && (!text[digits] || text[digits] == ',')
               ? (int)strtol(text, NULL, 10)
               : UNKNOWN;
}

int gpu_bus_number(const struct device *gpu)
{
    return starts_with(gpu->name, "GPU") ? gpu_number_parse(gpu->name + 3) : UNKNOWN;
}

static int nth_number(const char *list, int position)
{
    for (; list && position > 0; position--)
        list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL;
    return list ? gpu_number_parse(list) : UNKNOWN;
}

int gpu_runtime_number(const struct machine *machine, const struct device *gpu, bool amd)
{
    int number =
        !amd && is_bus_order(machine_fact(machine, DEVICE_ORDER_VARIABLE)) ? UNKNOWN : gpu->ordinal;
    for (const char *const *filter = recorded_gpu_filters(machine, amd); *filter; filter++)
        if (number >= 0 && machine_fact(machine, *filter))
            number = nth_number(machine_fact(machine, *filter), number);
    return number >= 0 ? number : UNKNOWN;
}
