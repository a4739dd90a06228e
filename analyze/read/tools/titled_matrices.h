/* An output that lists devices and then prints square matrices, each under its own title. */
#ifndef TOPO_TITLED_MATRICES_H
#define TOPO_TITLED_MATRICES_H

#include "analyze/read/tools/import.h"

struct matrix_format {
    const char *const *keywords;           /* each line that matters has one; ends with NULL */
    size_t (*title_of)(const char *plain); /* or NO_INDEX */
    size_t title_count;                    /* matrices with higher titles are not read */
    unsigned rate_titles;                  /* a bit each; an output has at least one */
    bool (*starts_output)(const char *plain);
    const char *const *parts; /* words of lines that may stand before its first title; or NULL */
};

/* The header under a title at this line, or NO_INDEX. */
size_t titled_matrix_at(const struct matrix_format *format, const struct text *text, size_t line,
                        size_t *title);
bool titled_matrices_find(const struct matrix_format *format, const struct text *text, size_t from,
                          struct text_span *span);
/* `tables` has one for each title. */
int titled_matrices_read(const struct matrix_format *format, struct table *tables,
                         struct import *import);

#endif
