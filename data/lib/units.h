/* Sizes are in bytes and times in nanoseconds. */
#ifndef TOPO_UNITS_H
#define TOPO_UNITS_H

#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* qsort's answer. */
static inline int size_compare(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

/* Where the bounds cross, `high` wins. */
static inline size_t size_clamp(size_t value, size_t low, size_t high)
{
    return size_min(size_max(value, low), high);
}

static inline size_t size_round_down(size_t value, size_t unit)
{
    return value / unit * unit;
}

#endif
