/* Findings, checks and the verdict in words. */
#ifndef TOPO_WRITE_FINDINGS_H
#define TOPO_WRITE_FINDINGS_H

#include "analyze/model/answer.h"
#include "analyze/write/words/prose.h"

/* What was seen and, after a semicolon, what to do. It has no capital and no full stop, so that it
 * fits into a line; as_sentence adds them. */
const char *finding_text(const struct topology *topology, const struct finding *finding,
                         struct pool *pool);
/* The findings from worst to best: the one after `last`, or for NULL the first. NULL at the end. */
const struct finding *next_worst(const struct judgement *judgement, const struct finding *last);
/* The first line without the verdict's name: "slow device (GPU3); not checked: gpudirect". Empty
 * for a healthy machine on which all was checked. */
const char *verdict_reason(const struct input *input, struct pool *pool);
/* "Verdict: faulty: REASON" */
const char *verdict_line(enum machine_verdict verdict, const char *reason, struct pool *pool);
/* The mask of the topics whose checks have this result. */
unsigned topics_with(const struct judgement *judgement, enum check_result result);
const char *topic_names(unsigned topics, struct pool *pool); /* "nics, shape" */
/* "not checked: nics, gpudirect", or "". */
const char *unchecked_text(const struct judgement *judgement, struct pool *pool);
/* Why the check has its result. `untried` is why GPUDirect was not tried, or NULL. */
const char *check_text(const struct judgement *judgement, enum topic topic, const char *untried,
                       struct pool *pool);

/* Why GPUDirect was not tried for every pair, and how to ask for it; NULL if it was. */
const char *gpudirect_untried_reason(const struct topology *topology);
/* The same as a sentence: "GPUDirect was not tried: ...". */
const char *gpudirect_untried(const struct topology *topology, struct pool *pool);

#endif
