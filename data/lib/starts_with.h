#ifndef TOPO_STARTS_WITH_H
#define TOPO_STARTS_WITH_H

#include <stdbool.h>
#include <string.h>

/* False for NULL, which is how an absent fact or attribute comes. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif
