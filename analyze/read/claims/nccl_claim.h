/* From the elements of an NCCL or RCCL topology file to a claim. */
#ifndef TOPO_NCCL_CLAIM_H
#define TOPO_NCCL_CLAIM_H

#include "analyze/read/claims/claim_tree.h"
#include "analyze/read/claims/xml_text.h"

enum {
    MAX_DUMPED_HOSTS = 256, /* an NVL72 rack has 18 */
};

/* Where NVLink spans hosts, NCCL dumps all of them into one file. Gives how many it names. */
size_t nccl_list_hosts(const struct xml_element *system, const char *hashes[MAX_DUMPED_HOSTS]);
/* Fills in the nodes, devices, switches, paths and links of the host at that place in the list. */
int nccl_claim_build(const struct xml_element *system, size_t host, struct claim *claim,
                     struct error *error);

/* The <nvlink>, <xgmi> and <c2c> elements. Each device's source is its <pci>. */
int nccl_claim_links(const struct claim_tree *tree, const struct xml_element *system);

/* An attribute as NCCL reads it. `value` is left alone if it is absent or empty. */
int nccl_claim_integer(const struct xml_element *element, const char *name, int *value,
                       struct error *error);

#endif
