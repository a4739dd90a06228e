/* Builds a JSON result with jansson. A failure only marks the pool as exhausted. */
#ifndef TOPO_JSON_H
#define TOPO_JSON_H

#include "analyze/model/judgement.h"
#include "analyze/write/output.h"

#include <jansson.h>

enum {
    JSON_FORMAT = 1,
};

json_t *json_figure(double value); /* null for NAN */
json_t *json_index(size_t index);  /* null for NO_INDEX */
/* Each takes over the item, the value or the root, which may be NULL after a failure. */
void json_append(struct pool *pool, json_t *array, json_t *item);
void json_put(struct pool *pool, json_t *object, const char *key, json_t *value);
/* Prints nothing after a failure. A failed write is left for the caller to find on the stream. */
void json_print(struct pool *pool, json_t *root, FILE *stream);
json_t *json_device_names(struct pool *pool, const struct machine *machine,
                          const struct device_set *set);
/* The checks before topic `end`. `untried` is why GPUDirect was not tried, or NULL. */
json_t *json_checks(struct pool *pool, const struct judgement *judgement, enum topic end,
                    const char *const *device_names, const char *untried);

#endif
