/* What kind of machine this is, from its own files and with no network call. */
#ifndef TOPO_IDENTITY_H
#define TOPO_IDENTITY_H

#include "measure/host/sysfs.h"
#include "measure/model/inventory.h"

enum {
    IDENTITY_FACTS = 10,
};

/* The texts live in the reader's pool. */
struct identity {
    const char *host, *sku;
    const char *facts[IDENTITY_FACTS][2]; /* the run's keys, each with its value or NULL */
};

struct identity identity_read(struct sysfs *sysfs, const struct inventory *inventory,
                              const char *chosen_sku);

#endif
