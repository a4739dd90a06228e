#include "data/lib/nccl_xml.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool starts_in_any_case(const char *text, const char *prefix)
{
    return text && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* The kernel's RDMA drivers name devices DRIVER_N; rdma-core's udev rules rename them by slot. */
static bool named_like_verbs_device(const char *name)
{
    static const char *const PREFIXES[] = {
        "mlx4_", "mlx5_",  "bnxt_re", "irdma", "hfi1_",  "qib", "qedr", "efa_",
        "mana_", "ionic_", "hns_",    "erdma", "cxgb4_", "rxe", "siw",  "rocep",
        "roceo", "roces",  "rdmap",   "iwp",   "opap",   "ibp", "ibo",  "ibs",
    };
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (starts_in_any_case(name, PREFIXES[i]))
            return true;
    return false;
}

const struct xml_element *nccl_next_port(const struct xml_element *parent,
                                         const struct xml_element *port)
{
    for (const struct xml_element *nic = port ? port->parent : parent->first_child; nic;
         nic = nic->next_sibling, port = NULL) {
        if (strcmp(nic->name, "nic") != 0)
            continue;
        for (port = port ? port->next_sibling : nic->first_child; port; port = port->next_sibling)
            if (named_like_verbs_device(xml_attribute(port, "name")))
                return port;
    }
    return NULL;
}

const char *nccl_verbs_name(const struct xml_element *pci)
{
    const struct xml_element *port = nccl_next_port(pci, NULL);
    return port ? xml_attribute(port, "name") : NULL;
}

bool nccl_is_efa(const struct xml_element *pci)
{
    return starts_in_any_case(xml_attribute(pci, "vendor"), "0x1d0f") &&
           starts_in_any_case(xml_attribute(pci, "device"), "0xefa");
}

enum pci_role nccl_pci_role(const struct xml_element *pci)
{
    const char *class = xml_attribute(pci, "class");
    /* AMD's MI300 is a processing accelerator (0x1200), not a display controller (0x03). */
    if (xml_child(pci, "gpu") || starts_in_any_case(class, "0x03") ||
        starts_in_any_case(class, "0x1200"))
        return PCI_ROLE_GPU;
    if (starts_in_any_case(class, "0x0604") || xml_child(pci, "pci"))
        return PCI_ROLE_BRIDGE;
    if (starts_in_any_case(class, "0x0207") || nccl_verbs_name(pci) || nccl_is_efa(pci))
        return PCI_ROLE_RDMA_NIC;
    const struct xml_element *nic = xml_child(pci, "nic");
    const bool has_net = nic && xml_child(nic, "net");
    return starts_in_any_case(class, "0x0200") && !has_net ? PCI_ROLE_RDMA_NIC : PCI_ROLE_OTHER;
}

double nccl_c2c_gb_per_s(const struct xml_element *pci)
{
    const struct xml_element *gpu = xml_child(pci, "gpu");
    const struct xml_element *c2c = gpu ? xml_child(gpu, "c2c") : NULL;
    const char *mb_per_s = c2c ? xml_attribute(c2c, "bw") : NULL;
    const char *count = c2c ? xml_attribute(c2c, "count") : NULL;
    const double each = mb_per_s ? (double)strtol(mb_per_s, NULL, 0) / 1000 : 0;
    const double links = count ? (double)strtol(count, NULL, 0) : 1;
    return each > 0 && links > 0 ? each * links : 0;
}
