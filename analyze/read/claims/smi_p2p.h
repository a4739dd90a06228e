/* The matrix of `nvidia-smi topo -p2p`. */
#ifndef TOPO_SMI_P2P_H
#define TOPO_SMI_P2P_H

#include "analyze/read/text/reader.h"

/* The matrix looks the same whatever was asked. Only the command tells, if it was pasted too. */
enum p2p_query {
    QUERY_READ,
    QUERY_WRITE,
    QUERY_NVLINK,
    QUERY_ATOMICS,
    QUERY_PCIE,
    QUERY_UNKNOWN,
    QUERY_AMBIGUOUS, /* unknown, and some cell is NS: no peer access, or only no NVLink */
    QUERY_COUNT,
};

/* Does a matrix start at this line? */
bool smi_p2p_at(const struct text *text, size_t line);
enum p2p_query smi_p2p_query(const struct text *text, struct text_span span);
/* Adds to the claim, and lists the GPUs if it has none yet. */
int smi_p2p_read(const struct reading *reading, struct claim *claim);

#endif
