/* --network: this host as one rank of a launch, or all the hosts of a simulated one. */
#include "measure/platform/sim/launch.h"

#include "data/lib/version.h"
#include "measure/cli/steps.h"
#include "measure/network/launcher.h"
#include "measure/network/rank.h"
#include "measure/network/record.h"

#include <sys/wait.h>
#include <unistd.h>

/* The host's own trials come first: a launcher may end every rank when one dies. */
int job_record_rank(struct job *job, struct error *error)
{
    if (launcher_check(job->sysfs.platform, error) < 0)
        return -1;
    if (job->settings->network_only
            ? job_prepare_output(job, NULL, error) < 0 || job_open_devices(job, error) < 0 ||
                  job_record_no_trials(job, error) < 0
            : job_record(job, error) < 0)
        return -1;
    return rank_record(&job->session, error);
}

static int store_probes(struct job *job, const struct sim_launch *launch, size_t host,
                        struct error *error)
{
    struct recorder *recorder = &job->recorder;
    const struct sim_rank *rank = &launch->ranks[host];
    if (network_record_launch(recorder, launch->roster, host, error) < 0 ||
        network_record_probes(recorder, launch->roster, host, rank->probes, rank->probe_count,
                              error) < 0 ||
        (rank->is_complete && network_record_end(recorder, "complete", rank->elapsed_ns, error)) ||
        database_close(&recorder->database, error) < 0)
        return -1;
    puts(job->path);
    fflush(stdout);
    return 0;
}

/* Without trials, the first machine's devices stand for those of all. */
static int simulate_bare_host(struct job *job, const struct sim_launch *launch, size_t host,
                              struct error *error)
{
    struct inventory *inventory = job->session.inventory;
    for (size_t i = 0; i < inventory->device_count; i++)
        inventory->devices[i].uuid[0] = '\0';
    const char *name = job->recorder.identity.host = launch->roster->hosts[host].name;
    if (job_prepare_output(job, name, error) < 0 || job_record_no_trials(job, error) < 0)
        return -1;
    return store_probes(job, launch, host, error);
}

/* A process records one machine, so each host gets its own, and the next seed. */
static int simulate_whole_host(struct job *job, const struct sim_launch *launch, size_t host,
                               struct error *error)
{
    const pid_t child = fork();
    if (child == 0) {
        job->settings->seed += (int64_t)host;
        if (job_start_platform(job, error) == 0 && job_record(job, error) == 0 &&
            store_probes(job, launch, host, error) == 0)
            _exit(job->session.device_failed ? EXIT_FAULT_FOUND : EXIT_DONE);
        fprintf(stderr, "topo-measure: %s\n", error->text);
        database_close(&job->recorder.database, error);
        _exit(EXIT_BAD_INPUT);
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0 || !WIFEXITED(status) ||
        WEXITSTATUS(status) == EXIT_BAD_INPUT)
        return fail(error, "%s was not recorded, nor the hosts after it",
                    launch->roster->hosts[host].name);
    job->session.device_failed |= WEXITSTATUS(status) == EXIT_FAULT_FOUND;
    return 0;
}

int job_simulate_launch(struct job *job, struct error *error)
{
    struct sim_launch launch = {0};
    int64_t elapsed_ns = 0;
    int status = job_open_devices(job, error);
    if (status == 0)
        status = sim_launch_run(&launch, job->session.inventory, job->settings, error);
    for (size_t host = 0; status == 0 && host < launch.roster->host_count; host++) {
        if (supervisor_caught_signal())
            status = fail(error, "stopped by a signal (%s)", strsignal(supervisor_caught_signal()));
        else if (launch.roster->hosts[host].joined)
            status = (job->settings->network_only ? simulate_bare_host
                                                  : simulate_whole_host)(job, &launch, host, error);
        if (launch.ranks[host].elapsed_ns > elapsed_ns)
            elapsed_ns = launch.ranks[host].elapsed_ns;
    }
    if (status == 0)
        fprintf(stderr,
                "topo-measure: probed the network of %zu hosts in %.1f s of simulated time\n",
                launch.roster->host_count, (double)elapsed_ns / 1e9);
    pool_free(&launch.pool);
    return status;
}
