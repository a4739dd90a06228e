/* A matrix of words from GPU to GPU, as `nvidia-smi topo -p2p` and rocm-smi print. */
#ifndef TOPO_GPU_MATRIX_H
#define TOPO_GPU_MATRIX_H

#include "analyze/read/claims/smi_words.h"

struct gpu_matrix {
    size_t line; /* the number of its header's line */
    size_t count;
    const char *names[MAX_DEVICES]; /* "GPU0" */
    const char **cells;             /* row by row */
};

/* How many GPUs the line heads, if it is a header with its first row below; else 0. */
size_t gpu_matrix_at(const struct text *text, size_t header, struct smi_words *first_row);
/* The line after its last row. */
size_t gpu_matrix_end(const struct text *text, size_t header);
int gpu_matrix_read(struct gpu_matrix *matrix, const struct reading *reading, size_t header);

/* Adds a cell to what is claimed of its pair, or gives false for an unknown word. `meaning` says
 * which of the tool's matrices it is from. */
typedef bool cell_reader(struct claimed_pair *pair, int meaning, const char *cell);
int gpu_matrix_apply(const struct gpu_matrix *matrix, cell_reader *read_cell, int meaning,
                     struct claim *claim, struct error *error);

#endif
