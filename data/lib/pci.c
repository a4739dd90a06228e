#include "data/lib/pci.h"

#include "data/lib/starts_with.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const PCI_ID_NAMES[PCI_ID_COUNT] = {"vendor", "device", "subsystem_vendor",
                                                "subsystem_device"};

/* One to `max_digits` hex digits and then `end`. */
static bool take_hex(const char **text, size_t max_digits, char end, uint32_t *value)
{
    const size_t digits = strspn(*text, "0123456789abcdefABCDEF");
    if (digits == 0 || digits > max_digits || (*text)[digits] != end)
        return false;
    *value = (uint32_t)strtoul(*text, NULL, 16);
    *text += digits + 1;
    return true;
}

bool bus_id_parse(struct bus_id *id, const char *text)
{
    uint32_t domain, bus, device, function;
    if (!text || !take_hex(&text, 8, ':', &domain) || !take_hex(&text, 2, ':', &bus) ||
        !take_hex(&text, 2, '.', &device) || !take_hex(&text, 1, '\0', &function))
        return false;
    *id = (struct bus_id){domain, (uint8_t)bus, (uint8_t)device, (uint8_t)function};
    return true;
}

void bus_id_format(const struct bus_id *id, char text[BUS_ID_SIZE])
{
    snprintf(text, BUS_ID_SIZE, "%04" PRIx32 ":%02x:%02x.%x", id->domain, id->bus, id->device,
             id->function & 0xfU);
}

static uint64_t sort_key(const struct bus_id *id)
{
    return (uint64_t)id->domain << 24 | (uint64_t)id->bus << 16 | (uint64_t)id->device << 8 |
           id->function;
}

int bus_id_compare(const struct bus_id *a, const struct bus_id *b)
{
    return (sort_key(a) > sort_key(b)) - (sort_key(a) < sort_key(b));
}

double pci_parse_speed(const char *text)
{
    static const double FASTEST_GT_PER_S = 1024; /* three generations past PCIe 7 */
    if (!text || !isdigit((unsigned char)*text))
        return 0;
    char *unit;
    const double speed = strtod(text, &unit);
    unit += strspn(unit, " ");
    return starts_with(unit, "GT/s") && speed <= FASTEST_GT_PER_S ? speed : 0;
}

/* 2.5 and 5 GT/s, then 8 for the third, and twice as much for each after it. */
int pci_generation(double gt_per_s)
{
    return (int)lround(gt_per_s < 8 ? gt_per_s / 2.5 : log2(gt_per_s));
}

double pci_wire_gb_per_s(double gt_per_s, int width)
{
    /* 8b/10b up to Gen2, 128b/130b up to Gen5, then flits of 242 useful bytes in 256. */
    const double coding = gt_per_s < 8 ? 8.0 / 10 : gt_per_s < 64 ? 128.0 / 130 : 242.0 / 256;
    return gt_per_s * coding * width / 8;
}
