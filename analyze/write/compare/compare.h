/* compare's results, for people and for programs. */
#ifndef TOPO_COMPARE_WRITE_H
#define TOPO_COMPARE_WRITE_H

#include "analyze/write/compare/columns.h"
#include "analyze/write/compare/sheet.h"
#include "analyze/write/compare/words.h"

enum {
    MOST_FAILURES_IN_FULL = 25, /* machines; nobody reads more, so the rest are folded or listed */
};

struct comparison {
    const struct fleet *fleet;
    struct columns columns;
    bool all_mappings; /* also for shapes of many runs */
};

typedef int comparison_writer(const struct comparison *comparison, FILE *stream,
                              struct error *error);
/* The gate's text is a line for each run, and errors go to standard error. */
comparison_writer comparison_write_text, comparison_write_json, comparison_write_csv,
    gate_write_text, gate_write_json;
/* The charts and compare.html. The gallery has only its formats chosen. */
int comparison_draw(const struct comparison *comparison, struct gallery *gallery,
                    const char *folder, struct error *error);

/* All sections in their order, as text or on the page. */
void write_comparison(struct sheet *sheet, const struct comparison *comparison);
void write_overview(struct sheet *sheet, const struct fleet *fleet);
void write_doubts(struct sheet *sheet, const struct fleet *fleet);
void write_unchecked(struct sheet *sheet, const struct fleet *fleet);
void write_side_by_side(struct sheet *sheet, const struct columns *columns);
void write_details(struct sheet *sheet, const struct columns *columns);
/* Only in the text. */
void write_failures(struct sheet *sheet, const struct fleet *fleet);
/* Only on the page: the grid of machines by checks, and all that a vendor needs of each failure. */
void write_acceptance(struct web_page *page, const struct fleet *fleet);
chart_filler chart_history; /* of a struct comparison */

/* "gpu7 (runs/7.db) fails nics, shape" */
const char *failure_heading(const struct summary *run, struct pool *pool);
/* The driver, firmware and the like that changed, in words; or "". */
const char *changed_facts(const struct difference *difference, struct pool *pool);
bool has_stepped(const struct difference *difference); /* in some figure */

/* Each node of `from` that holds a device, and the node of `to` that holds its counterparts. */
struct node_pairs {
    int from[MAX_DEVICES], to[MAX_DEVICES];
    size_t count;
};
struct node_pairs pair_nodes(const struct summary *from, const struct summary *to,
                             const uint16_t *counterpart);

/* What follows its outcome on the gate's line. */
const char *gate_reason(const struct fleet *fleet, const struct summary *run, struct pool *pool);

#endif
