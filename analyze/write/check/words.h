/* A line of a check in words. */
#ifndef TOPO_CHECK_WORDS_H
#define TOPO_CHECK_WORDS_H

#include "analyze/judge/claims/check.h"

struct line_words {
    const char *remark;             /* what it costs the user, or why it cannot be told */
    const char *claimed, *measured; /* both, or neither */
    const char *subject;            /* NULL stands for the line's devices */
};

/* What no number changes: of contradictions and warnings, and of the other lines. */
extern const struct line_words LINE_WORDS[LINE_CODE_COUNT];
extern const char *const LINE_REMARKS[LINE_CODE_COUNT];

struct line_words word_line(struct check *check, const struct claim_line *line);

#endif
