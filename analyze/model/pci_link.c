#include "analyze/model/pci_link.h"

#include "data/lib/pci.h"

#include <math.h>

/* Links come in steps of two, and a rate tells only the product of speed and width. */
static const struct pci_link STEPS[] = {
    {2.5, 1}, {5, 1}, {8, 1}, {8, 2}, {8, 4}, {8, 8}, {8, 16}, {16, 16}, {32, 16}, {64, 16},
};

/* Line codings make links of one step differ by up to 4%; the next step is twice as fast. */
static const double SAME_STEP = 1.1;

double pci_link_gb_per_s(struct pci_link link)
{
    return pci_wire_gb_per_s(link.gt_per_s, link.width);
}

bool pci_link_faster(struct pci_link a, struct pci_link b)
{
    return pci_link_gb_per_s(a) > pci_link_gb_per_s(b) * SAME_STEP;
}

struct pci_link pci_link_for_rate(double gb_per_s)
{
    for (size_t i = 0; i < COUNT_OF(STEPS); i++)
        if (gb_per_s <= pci_link_gb_per_s(STEPS[i]))
            return STEPS[i];
    return (struct pci_link){0};
}

struct pci_link pci_link_widest(void)
{
    return STEPS[COUNT_OF(STEPS) - 1];
}

struct pci_link pci_link_stated(const char *speed, int width)
{
    const double gt_per_s = pci_parse_speed(speed);
    if (width <= 0) /* as NCCL reads it */
        width = PCI_FULL_WIDTH;
    for (size_t i = 0; i < COUNT_OF(STEPS); i++)
        if (gt_per_s == STEPS[i].gt_per_s && width <= PCI_MAX_WIDTH)
            return (struct pci_link){gt_per_s, width};
    return (struct pci_link){0};
}
