/* Writes a run file: the machine first, then one transaction for each trial. */
#ifndef TOPO_RECORDER_H
#define TOPO_RECORDER_H

#include "measure/host/identity.h"
#include "measure/model/journal.h"
#include "measure/model/settings.h"
#include "measure/model/trial.h"
#include "measure/record/database.h"

struct recorder {
    /* The caller sets these, which describe the run. */
    struct settings *settings;
    struct inventory *inventory;
    struct journal *journal; /* emptied as it is stored */
    struct sysfs *sysfs;
    struct identity identity;
    const char *command;

    struct database database;
    int64_t device_ids[MAX_DEVICES]; /* by index in the inventory; -1 if not in the file */
    int64_t origin_ns;               /* the clock's reading when the run began */
    int64_t launched_ns; /* and when this process did, less the time of those that it resumes */
    int64_t elapsed_ns;  /* since then, as last stored */
    size_t trial_count;
    size_t cpu_pair_count; /* that this process has stored */
};

/* Each needs recorder->database to be open. */
int recorder_begin(struct recorder *recorder, struct error *error);
int recorder_add_trial(struct recorder *recorder, const struct trial *trial, struct error *error);
int recorder_add_omission(struct recorder *recorder, const struct omission *omission,
                          struct error *error);
/* Marks every flow that used the node's memory, so that readers ignore its trial. */
int recorder_doubt_node(struct recorder *recorder, int id, struct error *error);
int recorder_set_status(struct recorder *recorder, const char *status, struct error *error);

bool recorder_holds_device(const struct recorder *recorder, const char *name);

void recorder_put_fact(struct recorder *recorder, const char *key, const char *value);
void recorder_put_number(struct recorder *recorder, const char *key, int64_t number);
void recorder_put_journal(struct recorder *recorder);
/* The facts, nodes and devices of a new run, inside the caller's transaction. */
void recorder_describe(struct recorder *recorder);

/* Stands for one device of one machine, without giving away its UUID or the host's name. */
const char *device_fingerprint(const struct recorder *recorder, const struct device *device,
                               const char *started);

#endif
