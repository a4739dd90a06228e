/* Keeps untrusted text plain inside XML, SVG, HTML and shell scripts. */
#ifndef TOPO_MARKUP_H
#define TOPO_MARKUP_H

#include "data/lib/pool.h"

/* With `new` for each `old`. Neither may be empty. */
const char *text_replace(const char *text, const char *old, const char *new, struct pool *pool);

/*
 * The result is safe between tags and inside an attribute in double quotes, but not in a comment
 * or a script. Apostrophes stay, since hwloc cannot decode their entity. Characters that XML
 * forbids become '?', and NULL is the empty text.
 */
const char *markup_text(const char *text, struct pool *pool);

/* One quoted word of a POSIX shell. */
const char *shell_word(const char *text, struct pool *pool);
/* As RFC 4180 quotes it, and never a formula. NULL is an empty cell. */
const char *csv_cell(const char *text, struct pool *pool);

#endif
