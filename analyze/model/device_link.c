#include "analyze/model/device_link.h"

#include "analyze/model/gpu_models.h"
#include "data/lib/facts.h"
#include "data/lib/pci.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double GT_PER_S[] = {0, 2.5, 5, 8, 16, 32, 64, 128}; /* by generation */

static struct pcie_state make_state(int generation, int width)
{
    return (struct pcie_state){generation > 0 && generation < (int)COUNT_OF(GT_PER_S) ? generation
                                                                                      : 0,
                               width > 0 && width <= PCI_MAX_WIDTH ? width : 0};
}

struct pcie_state pcie_state_stated(const char *speed, int width)
{
    int generation = (int)COUNT_OF(GT_PER_S) - 1;
    while (generation > 0 && GT_PER_S[generation] != pci_parse_speed(speed))
        generation--;
    return make_state(generation, width);
}

/* Runs from before the fact have the rate at the end of the model: "ConnectX-6 200 Gb/s". */
static double port_rate(const struct device *device)
{
    const int mbit_per_s = device_fact_number(device, FACT_PORT_MBIT_PER_S);
    if (mbit_per_s > 0)
        return mbit_per_s / 1000.0;
    const char *number = device->model ? strstr(device->model, " Gb/s") : NULL;
    if (!number)
        return 0;
    while (number > device->model && number[-1] != ' ')
        number--;
    const double rate = strtod(number, NULL);
    return isfinite(rate) && rate > 0 ? rate : 0;
}

/* Some versions of HIP give an MI300A no name of its own. */
static const char *host_link_of(const struct device *device)
{
    if (device->kind != DEVICE_GPU)
        return NULL;
    if (device_is_mi300a(device))
        return HOST_LINK_ON_PACKAGE;
    return device_fact(device, FACT_HOST_LINK) ? HOST_LINK_C2C : gpu_model_host_link(device->model);
}

struct device_link device_link_of(const struct device *device)
{
    /* Such a GPU's PCIe link carries none of its copies. */
    const char *host_link = host_link_of(device);
    if (host_link)
        return (struct device_link){.host_link = host_link};
    struct device_link link = {
        .now = make_state(device_fact_number(device, FACT_PCIE_GENERATION),
                          device_fact_number(device, FACT_PCIE_WIDTH)),
        .max = make_state(device_fact_number(device, FACT_PCIE_MAX_GENERATION),
                          device_fact_number(device, FACT_PCIE_MAX_WIDTH)),
        .final = make_state(device_fact_number(device, FACT_FINAL_PCIE_GENERATION),
                            device_fact_number(device, FACT_FINAL_PCIE_WIDTH)),
        .port_gbit_per_s = device->kind == DEVICE_NIC ? port_rate(device) : 0,
    };
    const bool by_sysfs = !link.now.generation && !link.now.width;
    if (by_sysfs) {
        link.now = pcie_state_stated(device->claimed_link_speed, device->claimed_link_width);
        link.max =
            pcie_state_stated(device->claimed_max_link_speed, device->claimed_max_link_width);
    }
    /* A card may do more than its slot. A port that does less than the link is a hypervisor's. */
    const struct pcie_state slot = pcie_state_stated(device_fact(device, FACT_SLOT_SPEED),
                                                     device_fact_number(device, FACT_SLOT_WIDTH));
    if (slot.generation && slot.width && !pcie_state_is_below(slot, link.now)) {
        link.max.generation =
            slot.generation < link.max.generation ? slot.generation : link.max.generation;
        link.max.width = slot.width < link.max.width ? slot.width : link.max.width;
    }
    /* sysfs is read while a GPU is idle, and then it lowers its speed. */
    if (by_sysfs && device->kind == DEVICE_GPU && link.now.generation < link.max.generation)
        link.now.generation = 0;
    return link;
}

double pcie_state_gt_per_s(struct pcie_state state)
{
    return GT_PER_S[state.generation];
}

double pcie_state_gb_per_s(struct pcie_state state)
{
    return state.generation && state.width
               ? pci_wire_gb_per_s(GT_PER_S[state.generation], state.width)
               : NAN;
}

bool pcie_state_is_below(struct pcie_state state, struct pcie_state other)
{
    return (state.generation && state.generation < other.generation) ||
           (state.width && state.width < other.width);
}

const char *pcie_state_name(struct pcie_state state, struct pool *pool)
{
    return pool_join(pool, state.generation ? pool_printf(pool, "Gen%d", state.generation) : "",
                     " ", state.width ? pool_printf(pool, "x%d", state.width) : "");
}

const char *device_link_text(const struct device *device, struct pool *pool)
{
    const struct device_link link = device_link_of(device);
    const char *text = link.host_link ? link.host_link : pcie_state_name(link.now, pool);
    if (pcie_state_is_below(link.now, link.max))
        text = pool_printf(pool, "%s (of %s)", text, pcie_state_name(link.max, pool));
    if (link.port_gbit_per_s > 0)
        text = pool_join(pool, text, ", ", pool_printf(pool, "%g Gb/s", link.port_gbit_per_s));
    return text;
}
