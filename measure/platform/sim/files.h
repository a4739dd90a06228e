/* The simulated /sys and /proc: a table of files and links. A folder is whatever has entries. */
#ifndef TOPO_SIM_FILES_H
#define TOPO_SIM_FILES_H

#include "measure/platform/sim/model.h"

/* files.c. A reset describes the model, and only then may files be added.
 * A failure to add marks the simulator's pool as exhausted. */
void sim_files_reset(void);
void sim_add_file(const char *folder, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
/* A file whose text changes during a run. */
typedef const char *sim_file_reader(struct pool *pool, const struct sim_device *device);
void sim_add_live_file(const char *folder, const char *name, sim_file_reader *read,
                       const struct sim_device *device);
void sim_add_link(const char *folder, const char *name, const char *target);

const char *sim_read_file(struct pool *pool, const char *path);
const char *sim_resolve_path(struct pool *pool, const char *path);
const char *const *sim_match_paths(struct pool *pool, const char *pattern);

/* files_host.c */
void sim_describe_host(void);
/* The CPU-less node that a GPU's memory appears as, where the machine has such nodes. */
int sim_gpu_memory_node(const struct sim_device *gpu);

/* files_devices.c */
void sim_describe_devices(void);

/* files_amd.c */
void sim_describe_amd_gpu(const struct sim_device *gpu, const char *folder);

#endif
