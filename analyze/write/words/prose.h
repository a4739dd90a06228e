/* Sentences, lists, and paragraphs that fit a terminal. */
#ifndef TOPO_PROSE_H
#define TOPO_PROSE_H

#include "analyze/model/machine.h"

#include <stdio.h>

enum {
    PAGE_WIDTH = 100,
    MOST_NAMES = 8, /* keeps a list near one line */
};

/* It counts every name, and keeps the first MOST_NAMES. It starts as {"", 0}. */
struct name_list {
    const char *text;
    size_t count;
};

void name_list_add(struct name_list *list, const char *name, struct pool *pool);
/* "GPU0, GPU1 and 5 more", for a text that names `named` of `total`. */
const char *and_more(const char *text, size_t named, size_t total, struct pool *pool);

/* Each line of the text wrapped at spaces; `lead` starts the first and sets the indent. */
void write_wrapped(FILE *stream, const char *lead, const char *text);
/* A clause that stands alone: with a full stop, and a capital unless it starts with a name. */
const char *as_sentence(const char *clause, struct pool *pool);
/* "23.9 to 24.4", or one figure if both read the same. */
const char *range_text(double low, double high, int decimals, struct pool *pool);
/* A node's, a socket's or a GPU's number; `otherwise` for UNKNOWN. */
const char *id_text(int id, const char *otherwise, struct pool *pool);

#endif
