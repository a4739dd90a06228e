/* Shows that wrapping is why a text cannot be read, by undoing it. */
#ifndef TOPO_TEXT_WRAPPING_H
#define TOPO_TEXT_WRAPPING_H

#include "analyze/read/readers.h"

/* Replaces the error if the text reads whole once its full lines are joined to the next. `reader`
 * is the one that failed, or NULL. */
void blame_wrapping(const struct text *text, const struct text_reader *reader, struct error *error);
/* For a text in which only claims were found: fails if joining its lines brings measurements. */
int refuse_wrapped_measurements(const struct text *text, struct error *error);

#endif
