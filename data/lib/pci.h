/* PCI addresses and link speeds. */
#ifndef TOPO_PCI_H
#define TOPO_PCI_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BUS_ID_SIZE = sizeof "ffffffff:ff:ff.f",
    PCI_FULL_WIDTH = 16, /* lanes; also what NCCL makes of a width of 0 */
    PCI_MAX_WIDTH = 32,  /* sysfs and hypervisors give 63 or 255 for a link that they cannot read */
};

/* What a function is, as opposed to where. sysfs, NCCL's XML and table `bridge` name them alike. */
enum {
    PCI_ID_COUNT = 4,
};
extern const char *const PCI_ID_NAMES[PCI_ID_COUNT];

struct bus_id {
    uint32_t domain;
    uint8_t bus, device, function;
};

/* Takes either case and a domain of one to eight digits. */
bool bus_id_parse(struct bus_id *id, const char *text);
/* As sysfs spells it: lower case, with a domain of at least four digits. */
void bus_id_format(const struct bus_id *id, char text[BUS_ID_SIZE]);
int bus_id_compare(const struct bus_id *a, const struct bus_id *b);

/* GT/s from "8 GT/s" or "16.0 GT/s PCIe"; 0 for NULL, "Unknown" and the like. */
double pci_parse_speed(const char *text);
int pci_generation(double gt_per_s); /* 0 for 0 */
/* GB/s one way after line coding, before packet overhead: 15.75 for Gen3 x16. */
double pci_wire_gb_per_s(double gt_per_s, int width);

#endif
