#include "measure/platform/sim/world.h"

#include "measure/platform/sim/noise.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A blocked call lets time run on in steps, each past any deadline. The pause gives the supervisor
 * real time to notice the first, so that the clock is the same in every run. */
static const int64_t BLOCKED_STEP_NS = 120000000000;
static const struct timespec REAL_PAUSE = {.tv_nsec = 200000000};

struct sim_world sim;

int64_t sim_now(void)
{
    return atomic_load_explicit(&sim.shared->now_ns, memory_order_relaxed) - sim.lag_ns;
}

bool sim_is_due(double at_s, double now_ns)
{
    const int64_t origin = sim.shared->first_transfer_ns;

    return origin > 0 && now_ns - (double)origin >= at_s * 1e9;
}

void sim_send_signal(int number)
{
    sim.shared->signalled = true;
    kill(sim.supervisor, number);
    if (number == SIGKILL)
        raise(SIGKILL);
    nanosleep(&REAL_PAUSE, NULL);
}

void sim_advance_to(int64_t time_ns)
{
    const struct sim_host *host = &sim.model->host;
    const int64_t latest = atomic_load_explicit(&sim.shared->now_ns, memory_order_relaxed);

    if (time_ns <= latest - sim.lag_ns)
        return;
    sim.lag_ns = time_ns < latest ? latest - time_ns : 0;
    if (time_ns > latest)
        atomic_store_explicit(&sim.shared->now_ns, time_ns, memory_order_relaxed);
    if (host->signal && !sim.shared->signalled && sim_is_due(host->signal_at_s, (double)time_ns))
        sim_send_signal(host->signal);
}

void sim_spend(double ns)
{
    int64_t end = sim_now() + (int64_t)ns;

    if (end >= sim.shared->next_stall_ns) {
        end += sim_draw_stall();
        sim.shared->next_stall_ns = end + sim_draw_time_to_stall();
    }
    sim_advance_to(end);
}

int sim_in_parallel(void (*task)(void *context, size_t index), void *context, size_t count)
{
    const struct sim_thread caller = sim.thread;
    const int64_t start = sim_now();
    int64_t end = start;

    for (size_t i = 0; i < count; i++) {
        sim.thread = (struct sim_thread){.node = caller.node, .cpu = caller.cpu};
        sim.lag_ns = sim.shared->now_ns - start;
        task(context, i);
        if (sim_now() > end)
            end = sim_now();
    }
    sim.thread = caller;
    sim_advance_to(end);
    return 0;
}

bool sim_has_exited(pid_t child, int *status)
{
    if (waitpid(child, status, WNOHANG) == 0)
        return false;
    sim_advance_to(sim_now() + sim.shared->clean_up_ns);
    sim.shared->clean_up_ns = 0;
    return true;
}

void sim_note_transfer(void)
{
    if (sim.shared->first_transfer_ns == 0)
        sim.shared->first_transfer_ns = sim_now();
}

bool sim_has_failed(const struct sim_device *device, enum sim_failure failure, double at_ns)
{
    return sim_is_due(device->fails_at_s[failure], at_ns) ||
           (failure == SIM_LOST && device_set_has(&sim.shared->left_bus, device->index));
}

double sim_rate_left(const struct sim_device *device, double at_ns)
{
    return (sim_has_failed(device, SIM_NARROW, at_ns) ? 0.5 : 1) *
           (sim_has_failed(device, SIM_LATE_JOB, at_ns) ? 0.5 : 1);
}

int sim_link_width(const struct sim_device *device)
{
    return device->link->width / (sim_has_failed(device, SIM_NARROW, (double)sim_now()) ? 2 : 1);
}

_Noreturn void sim_block_forever(void)
{
    const pid_t parent = getppid();

    while (getppid() == parent) {
        sim_advance_to(sim_now() + BLOCKED_STEP_NS);
        nanosleep(&REAL_PAUSE, NULL);
    }
    _exit(1); /* nobody is left to end this process */
}

void sim_enter_driver(const struct sim_device *device)
{
    const double now = (double)sim_now();

    if (sim_has_failed(device, SIM_CRASH, now))
        raise(SIGKILL);
    if (sim_has_failed(device, SIM_BLOCK, now))
        sim_block_forever();
}
