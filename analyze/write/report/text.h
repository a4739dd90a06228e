/* The sections of the text report. */
#ifndef TOPO_REPORT_TEXT_H
#define TOPO_REPORT_TEXT_H

#include "analyze/model/answer.h"
#include "analyze/write/evidence.h"
#include "analyze/write/words/prose.h"

#include <stdio.h>

struct page {
    FILE *stream;
    const struct input *input;
    const struct topology *topology;
    const struct machine *machine;
    struct pool pool;
    bool explain;   /* also what carries no news */
    int name_width; /* of the longest device name */
};

static inline const char *name_of(const struct page *page, size_t device)
{
    return page->machine->devices[device].name;
}

void print_tree(struct page *page);
void print_cpu_domains(struct page *page);
void print_gpudirect(struct page *page);
void print_sharing(struct page *page);
void print_limits(struct page *page);
void print_fit(struct page *page);
void print_peer_links(struct page *page);
void print_claimed_paths(struct page *page);
void print_explanations(struct page *page);

/* As write_wrapped. */
void print_paragraph(struct page *page, const char *lead, const char *format, ...)
    PRINTF_LIKE(3, 4);
const char *group_title(struct page *page, const struct group *group);

#endif
