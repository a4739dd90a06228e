/* The text of `nvidia-smi topo -m` as a table of cells, and the claim that such a table makes. */
#ifndef TOPO_SMI_TABLE_H
#define TOPO_SMI_TABLE_H

#include "analyze/read/text/reader.h"

enum smi_cell_kind {
    SMI_ABSENT, /* its row or column was lost */
    SMI_SELF,
    SMI_PATH, /* also "?" */
    SMI_LINK,
};

struct smi_cell {
    enum smi_cell_kind kind;
    enum path_class path;
    enum link_kind link;
    int link_count;
};

struct smi_device {
    const char *label; /* as in the matrix: "GPU0", "NIC3", "mlx5_0" */
    const char *name;  /* from the NIC legend, else the label */
    size_t line;       /* of its row, from 1; 0 if it has none */
    const char *cpus;  /* or NULL */
    bool cpus_cut;     /* nvidia-smi printed only their start */
    int node;
};

struct smi_table {
    struct smi_device devices[MAX_DEVICES];
    size_t device_count;
    struct smi_cell *cells; /* use smi_table_cell */
    bool pcie_only;         /* from `topo -mp`, which leaves NVLink out */
};

/* The cell in a's row and b's column. */
struct smi_cell *smi_table_cell(const struct smi_table *table, size_t a, size_t b);
bool smi_is_gpu(const char *label);

/* Does a matrix start at this line? */
bool smi_table_at(const struct text *text, size_t line, struct text_span *span);
/* Damage that leaves the rest sound is noted in the claim. The table lives in the scratch pool. */
int smi_table_read(struct smi_table *table, const struct reading *reading, struct claim *claim);

/* Fills in a zeroed claim, short of claim_finish. */
int smi_claim_build(struct smi_table *table, struct claim *claim, struct error *error);

#endif
