/* The simulator's state, its clock, and when faults strike. Times are simulated nanoseconds. */
#ifndef TOPO_SIM_WORLD_H
#define TOPO_SIM_WORLD_H

#include "data/lib/random.h"
#include "measure/platform/sim/model.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Mapped into the supervisor and all its children. One child at a time writes it. */
struct sim_shared {
    _Atomic int64_t now_ns;
    struct random random;
    int64_t next_stall_ns, first_transfer_ns;
    int64_t first_trial_ns; /* of latency, which is the first that a run records; or 0 */
    uint64_t cpu_surveys;
    int64_t clean_up_ns; /* what the drivers will need when the present child exits */
    bool signalled;
    struct device_set left_bus; /* by what was done to it, and not at a set time */
};

/* What each thread has to itself. */
struct sim_thread {
    const struct sim_node *node; /* where it runs */
    int cpu;
    int gpu_ordinal, last_gpu_error;
    bool has_gpu_context;
};

struct sim_world {
    struct pool pool;
    const struct sim_model *model;
    struct sim_shared *shared;
    struct sim_thread thread;
    uint64_t seed;
    enum sim_noise noise;
    pid_t supervisor;
    bool audit;     /* print what only the simulator knows, for benchmarks */
    int64_t lag_ns; /* how far a parallel task is behind the ones that took their turn before it */
};

extern struct sim_world sim;

int64_t sim_now(void);
void sim_advance_to(int64_t time_ns);
/* The cost of a call, and of a vCPU stall if one is due. */
void sim_spend(double ns);
int sim_in_parallel(void (*task)(void *context, size_t index), void *context, size_t count);
bool sim_has_exited(pid_t child, int *status);

/* Starts the time that faults count, if it has not started. */
void sim_note_transfer(void);
bool sim_is_due(double at_s, double now_ns); /* counted from then */
bool sim_has_failed(const struct sim_device *device, enum sim_failure failure, double at_ns);
/* What is left of its rate, and of its lanes, after the faults that begin during a run. */
double sim_rate_left(const struct sim_device *device, double at_ns);
int sim_link_width(const struct sim_device *device);
/* For each call that drives a device: does not return if the device blocks or crashes callers. */
void sim_enter_driver(const struct sim_device *device);
_Noreturn void sim_block_forever(void);
/* To the supervisor. After SIGKILL the caller dies too. */
void sim_send_signal(int number);

#endif
