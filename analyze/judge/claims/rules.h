/* The rules of a check, and what they share. A failed allocation marks the check's pool. */
#ifndef TOPO_CHECK_RULES_H
#define TOPO_CHECK_RULES_H

#include "analyze/judge/claims/check.h"

/* Matches the devices. False if the claim is of another machine, so the rest is moot. */
bool check_devices(struct check *check);
/* One side may list only some GPUs, so that its GPU0 could be any GPU of the other. */
bool check_numbers_differ(const struct check *check);
void check_nodes(struct check *check);
void check_cpus(struct check *check);
void check_speeds(struct check *check);
void check_claimed_uplinks(struct check *check);
void check_hidden_uplinks(struct check *check);
void check_links(struct check *check);

/* Each joins the line to an earlier one that says the same, if there is one. */
void check_add(struct check *check, struct claim_line line);
void check_add_group(struct check *check, struct claim_line line, const struct device_set *group);
void check_add_pair(struct check *check, struct claim_line line, size_t a, size_t b);
/* Does a line with a code in this range name any of these devices? */
bool check_blames(const struct check *check, enum line_code first, enum line_code last,
                  const struct device_set *devices);

/* What the claim says of two of the input's devices; NULL unless it has them as two. */
const struct claimed_pair *check_claimed_pair(const struct check *check, size_t a, size_t b);
/* The most that the input can show through a link of that wire rate, noise and all. */
double check_ceiling(const struct check *check, double wire_gb_per_s);
/* Would a link of half that wire rate carry it? */
bool check_falls_short(const struct check *check, double gb_per_s, double wire_gb_per_s);

/* Of two lists such as "0-19,40-59"; NULL is empty. */
size_t count_common_cpus(const char *a, const char *b);

#endif
