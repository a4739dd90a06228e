/* The simulated dynamic loader. */
#ifndef TOPO_SIM_LIBRARIES_H
#define TOPO_SIM_LIBRARIES_H

typedef void (*sim_function)(void);

/* Sets of these say which libraries export a symbol. */
enum sim_exporter {
    SIM_CUDART = 1 << 0,
    SIM_CUDART_12 = 1 << 1, /* that version alone */
    SIM_HIP = 1 << 2,
    SIM_HSA = 1 << 3, /* HIP depends on it, so a search of HIP finds its symbols too */
    SIM_DRIVER = 1 << 4,
    SIM_NVML = 1 << 5,
    SIM_VERBS = 1 << 6,
    SIM_EFA = 1 << 7,
    SIM_RUNTIMES = SIM_CUDART | SIM_HIP,
};

/* A NULL name ends a table. */
struct sim_symbol {
    unsigned exporters;
    const char *name; /* without the library's prefix */
    sim_function function;
};

#define SIM_SYMBOL(exporters, name, function)                                                      \
    {                                                                                              \
        exporters, name, (sim_function)(function)                                                  \
    }

/* NULL where none of these libraries has it. */
sim_function sim_look_up(unsigned exporters, const char *name);

void *sim_open_library(const char *name);
void *sim_find_symbol(void *library, const char *name);
const char *sim_library_error(void);

#endif
