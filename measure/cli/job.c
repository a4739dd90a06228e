#include "measure/cli/job.h"

#include "measure/cli/list.h"
#include "measure/cli/selection.h"
#include "measure/cli/steps.h"
#include "measure/host/nodes.h"
#include "measure/host/system.h"
#include "measure/plan/peer_dma.h"
#include "measure/plan/plan.h"
#include "measure/plan/sockets.h"
#include "measure/record/cpus.h"
#include "measure/record/path.h"
#include "measure/record/resume.h"

#include <string.h>
#include <unistd.h>

/* A name that is taken, or a run that cannot be resumed, is refused before any device is touched.
 */
int job_prepare_output(struct job *job, const char *host, struct error *error)
{
    struct settings *settings = job->settings;
    struct pool *pool = &job->sysfs.pool;
    const char *automatic = settings->anonymize ? "topo-%t.db" : "topo-%h-%t.db";
    const struct utsname names = job->sysfs.platform->uname();
    job->path = path_expand(pool, settings->output ? settings->output : automatic,
                            host ? host : names.nodename, time(NULL), error);
    if (!job->path)
        return -1;
    if (!settings->resume)
        return settings->output ? path_check_free(job->path, error) : 0;
    if (database_open(&job->recorder.database, job->path, error) < 0)
        return -1;
    return resume_read_settings(&job->recorder, &job->state, error);
}

static bool has_devices(const struct inventory *inventory)
{
    const struct device_set usable = inventory_usable(inventory);
    return !device_set_is_empty(&usable);
}

/* Why there is no device of a kind: the last obstacle, else the user's choice, else the search. */
static const char *explain_absence(struct job *job, enum device_kind kind)
{
    const struct inventory *inventory = job->session.inventory;
    const struct omission *best = NULL;
    for (size_t i = 0; i < inventory->omission_count; i++) {
        const struct omission *omission = &inventory->omissions[i];
        if (strcmp(omission->kind, device_kind_name(kind)) == 0 && (!best || !omission->requested))
            best = omission;
    }
    if (best)
        return pool_printf(&job->sysfs.pool, "%s: %s", best->name, best->reason);
    return kind == DEVICE_GPU ? inventory->gpu_library.absence : inventory->verbs_library.absence;
}

static int check_something_to_measure(struct job *job, struct error *error)
{
    const struct inventory *inventory = job->session.inventory;
    if (!has_devices(inventory))
        return fail(error,
                    "nothing to measure: no usable GPU (%s) and no usable NIC (%s); see --list, or "
                    "try --cpus-only or --simulate nd40v2",
                    explain_absence(job, DEVICE_GPU), explain_absence(job, DEVICE_NIC));
    if (inventory_usable_nodes(inventory) == 0)
        return fail(error, "nothing to measure: no NUMA node can hold a buffer; --list says why");
    return 0;
}

static void read_system(struct job *job)
{
    struct inventory *inventory = job->session.inventory;
    job->recorder.inventory = inventory;
    job->recorder.journal = &job->session.supervisor.mailbox->journal;
    job->recorder.identity = identity_read(&job->sysfs, inventory, job->settings->sku);
    system_read_facts(&job->sysfs, inventory);
}

static int find_devices(struct job *job, struct error *error)
{
    const struct settings *settings = job->settings;
    if (session_open(&job->session, job->sysfs.platform, settings, error) < 0)
        return -1;
    job->session.supervisor.run_file = job->recorder.database.file;
    progress_start(&job->session.progress);
    if (session_discover(&job->session, error) < 0)
        return -1;
    struct inventory *inventory = job->session.inventory;
    read_system(job);
    if (settings->gpu_runtime && !inventory->gpu_library.loaded && !settings->list)
        return fail(error, "--gpu-runtime: %s", inventory->gpu_library.absence);
    if (job->state != RUN_STATE_EMPTY)
        return resume_match(&job->recorder, &job->session.device_failed, error);
    return selection_apply(settings, inventory, error);
}

static int set_up(struct job *job, struct error *error)
{
    progress_update(&job->session.progress, 0, "opening devices");
    const int status = session_prepare(&job->session, READY_TO_WARM_UP, error);
    progress_clear(&job->session.progress);
    peer_dma_choose(job->session.inventory, job->settings);
    return status;
}

static int list(struct job *job, struct error *error)
{
    if (find_devices(job, error) < 0 || set_up(job, error) < 0)
        return -1;
    list_print(&job->recorder, stdout);
    fflush(stdout);
    peer_dma_tell(job->session.inventory, stderr);
    job->session.device_failed = false; /* nothing was measured; the list has said it */
    return check_something_to_measure(job, error);
}

static int begin_run(struct job *job, struct error *error)
{
    struct recorder *recorder = &job->recorder;
    if (job->settings->resume)
        return recorder_begin(recorder, error);
    job->path = path_create(&job->sysfs.pool, job->path, !job->settings->output, error);
    if (!job->path)
        return -1;
    if (database_open(&recorder->database, job->path, error) == 0 &&
        recorder_begin(recorder, error) == 0)
        return 0;
    unlink(job->path); /* ours, and empty */
    return -1;
}

static int remember_trial(void *history, const struct trial *trial, struct error *error)
{
    return history_add_trial(history, trial, error);
}

static int continue_run(struct job *job, struct error *error)
{
    if (resume_replay(&job->recorder, remember_trial, &job->plan.history, error) < 0)
        return -1;
    fprintf(stderr, "topo-measure: resuming after %zu trials\n", job->recorder.trial_count);
    return recorder_set_status(&job->recorder, "running", error);
}

static int measure(struct job *job, struct error *error)
{
    struct session *session = &job->session;
    const struct inventory *inventory = session->inventory;
    session->recorder = &job->recorder;
    session->supervisor.run_file = job->recorder.database.file;
    fprintf(stderr, "topo-measure: %s %s and %s on %s\n",
            job->settings->simulate ? "simulating" : "measuring",
            pool_counted(&job->sysfs.pool, inventory_usable_devices(inventory, DEVICE_GPU), "GPU"),
            pool_counted(&job->sysfs.pool, inventory_usable_devices(inventory, DEVICE_NIC), "NIC"),
            pool_counted(&job->sysfs.pool, inventory_usable_nodes(inventory),
                         inventory->sorted ? "hidden socket" : "NUMA node"));
    fputs(list_shortfalls(&job->recorder, "topo-measure: "), stderr);
    peer_dma_tell(inventory, stderr);
    if (database_start_log(&job->recorder.database, error) < 0 ||
        session_tell_omissions(session, error) < 0 ||
        session_prepare(session, READY_FOR_TRIALS, error) < 0)
        return -1;
    job->plan.session = session;
    job->plan.settings = job->settings;
    job->plan.inventory = inventory;
    job->plan.random.state = (uint64_t)job->settings->seed + job->recorder.trial_count;
    progress_start(&session->progress);
    const bool failed = sockets_begin(&job->cpus, session, &job->plan.far_side, error) < 0 ||
                        plan_run(&job->plan, error) < 0 || session_finish(session, error) < 0 ||
                        sockets_end(&job->cpus, session, error) < 0 ||
                        plan_gpudirect(&job->plan, error) < 0;
    progress_clear(&session->progress);
    supervisor_dismiss(&session->supervisor);
    return failed ? -1 : recorder_set_status(&job->recorder, "complete", error);
}

static int stop_early(struct job *job, struct error *error)
{
    /* On a full disk even this may fail; a run that is still "running" is known to be cut short. */
    struct error cause = *error;
    recorder_set_status(&job->recorder, "interrupted", error);
    return fail(error, "%s; %s keeps %s, and --resume finishes it", cause.text, job->path,
                pool_counted(&job->sysfs.pool, job->recorder.trial_count, "trial"));
}

int job_record(struct job *job, struct error *error)
{
    if (job_prepare_output(job, NULL, error) < 0 || find_devices(job, error) < 0)
        return -1;
    if (job->state == RUN_STATE_COMPLETE) {
        fprintf(stderr, "topo-measure: %s is complete already\n", job->path);
        return 0;
    }
    if (has_devices(job->session.inventory) &&
        (sockets_find(&job->cpus, &job->session, error) < 0 || set_up(job, error) < 0))
        return -1;
    if (check_something_to_measure(job, error) < 0 ||
        (job->state == RUN_STATE_EMPTY ? begin_run(job, error) : continue_run(job, error)) < 0)
        return -1;
    if (measure(job, error) < 0)
        return stop_early(job, error);
    const struct recorder *recorder = &job->recorder;
    fprintf(stderr, "topo-measure: recorded %s in %.1f s%s\n",
            pool_counted(&job->sysfs.pool, recorder->trial_count, "trial"),
            (double)recorder->elapsed_ns / 1e9,
            job->settings->simulate ? " of simulated time" : "");
    if (job->session.unproved_trials > 0)
        fprintf(
            stderr,
            "topo-measure: %s could not keep every queue full, and will be ignored; "
            "unless the NICs are Soft-RoCE, free a CPU, raise ulimit -l, or leave -l and -r out\n",
            pool_counted(&job->sysfs.pool, job->session.unproved_trials, "trial"));
    return 0;
}

static int record_cpus(struct job *job, struct error *error)
{
    const struct platform *platform = job->sysfs.platform;
    struct recorder *recorder = &job->recorder;
    if (job_prepare_output(job, NULL, error) < 0 ||
        session_open(&job->session, platform, job->settings, error) < 0)
        return -1;
    nodes_discover(platform, job->session.inventory);
    read_system(job);
    if (sockets_survey_only(&job->cpus, &job->session, error) < 0 || begin_run(job, error) < 0 ||
        recorder_add_cpus(recorder, &job->cpus, error) < 0 ||
        recorder_set_status(recorder, "complete", error) < 0)
        return -1;
    fprintf(stderr, "topo-measure: recorded %zu latencies between %zu CPUs in %.2f s%s\n",
            job->cpus.pair_count, id_set_count(&job->session.inventory->allowed_cpus),
            (double)recorder->elapsed_ns / 1e9,
            job->settings->simulate ? " of simulated time" : "");
    return 0;
}

int job_open_devices(struct job *job, struct error *error)
{
    if (find_devices(job, error) < 0 ||
        (has_devices(job->session.inventory) && set_up(job, error) < 0))
        return -1;
    supervisor_dismiss(&job->session.supervisor);
    return check_something_to_measure(job, error);
}

int job_record_no_trials(struct job *job, struct error *error)
{
    struct session *session = &job->session;
    if (begin_run(job, error) < 0)
        return -1;
    session->recorder = &job->recorder;
    session->supervisor.run_file = job->recorder.database.file;
    session->omissions_told = 0;
    if (database_start_log(&job->recorder.database, error) < 0 ||
        session_tell_omissions(session, error) < 0)
        return -1;
    return recorder_set_status(&job->recorder, "complete", error);
}

int job_start_platform(struct job *job, struct error *error)
{
    job->sysfs.platform = settings_platform(job->settings, error);
    if (!job->sysfs.platform)
        return -1;
    job->recorder.launched_ns = job->sysfs.platform->now_ns();
    return 0;
}

static int run(struct job *job, struct error *error)
{
    const struct settings *settings = job->settings;
    if (job_start_platform(job, error) < 0)
        return -1;
    if (settings->list)
        return list(job, error);
    if (settings->network && settings->simulate)
        return job_simulate_launch(job, error);
    if ((settings->cpus_only ? record_cpus
         : settings->network ? job_record_rank
                             : job_record)(job, error) < 0 ||
        database_close(&job->recorder.database, error) < 0)
        return -1;
    puts(job->path);
    return 0;
}

enum exit_status job_run(struct settings *settings, const char *command, struct error *error)
{
    static struct job job; /* too large for a stack, and a process has only one */
    job.settings = job.recorder.settings = settings;
    job.recorder.sysfs = &job.sysfs;
    job.recorder.command = command;
    const int status = run(&job, error);

    struct error ignored; /* after a failure, the first error is the one to tell */
    database_close(&job.recorder.database, &ignored);
    supervisor_dismiss(&job.session.supervisor);
    if (status < 0)
        return EXIT_BAD_INPUT;
    return job.session.device_failed ? EXIT_FAULT_FOUND : EXIT_DONE;
}
