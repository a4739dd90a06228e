/* Figures, shapes and what comparing them shows, in words. */
#ifndef TOPO_COMPARE_WORDS_H
#define TOPO_COMPARE_WORDS_H

#include "analyze/judge/fleet/fleet.h"

extern const char *const OUTCOME_NAMES[];

/* A part of a shape of which nothing is known, and which so differs from no other. */
#define UNDETERMINED_PART "undetermined"

/* Fills in the summary's `parts` and `no_gpudirect`. */
void summary_describe(struct summary *summary, const struct topology *topology);
/* Gives every finding and change its `text`. It follows the fleet's own steps. */
void fleet_word_findings(struct fleet *fleet);

const char *figure_heading(enum figure_kind kind, struct pool *pool); /* with its unit */
const char *figure_text(enum figure_kind kind, double value, struct pool *pool);
/* What a finding about a figure is of: "GPU3", "the uplink of GPU2"; NULL for all or the machine.
 */
const char *figure_subject(const struct summary *run, const struct finding *finding,
                           struct pool *pool);
/* Why the run has its outcome, on one line: every failure, or else the first doubt; or "". */
const char *outcome_reason(const struct summary *run, struct pool *pool);
/* Its label, or its file's name without the folders. */
const char *summary_short_name(const struct summary *summary);
/* Its path, after its label if it has one. */
const char *summary_full_name(const struct summary *summary, struct pool *pool);
/* "gpu7 (runs/7.db)" */
const char *summary_row_name(const struct summary *summary, struct pool *pool);
/* How its shape differs: "its GPU links are NV12, where its peers have NV18". */
const char *summary_contrast(const struct summary *run, const struct summary *usual,
                             enum against against, struct pool *pool);

#endif
