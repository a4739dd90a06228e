/* Shows that wrapping is why a text cannot be read, by undoing it. */
#ifndef TOPO_TEXT_WRAPPING_H
#define TOPO_TEXT_WRAPPING_H

#include "analyze/read/text_catalog.h"

/* What the text lacks as it stands. Zero asks for anything. */
struct sought {
    const struct text_reader *reader;
    bool measurements;
    bool undamaged;
    size_t fewer_runs_than;             /* the pieces of one output can pass for several */
    const struct catalog_entry *longer; /* this entry, with more content than it has */
    size_t content;
};

/* Devices and samples. Either may be NULL. */
size_t content_of(const struct run *run, const struct claim *claim);

/* Replaces the error if the catalog's text has that, and can be read, once its full lines are
 * joined to the next. The catalog may be one that catalog_build() failed to fill. */
bool blame_wrapping(const struct catalog *catalog, struct sought sought, struct error *error);

#endif
