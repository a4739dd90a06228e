#include "measure/record/recorder.h"

#include "data/lib/embedded.h"
#include "data/lib/facts.h"

#include <string.h>

/* A long stage is flushed on the way, which keeps the log to a few megabytes. */
static const size_t TRIALS_PER_FLUSH = 1000;

void recorder_put_fact(struct recorder *recorder, const char *key, const char *value)
{
    if (value)
        database_run(&recorder->database, "INSERT OR REPLACE INTO run VALUES (?, ?)",
                     (struct value[]){value_text(key), {.text = value}});
}

void recorder_put_number(struct recorder *recorder, const char *key, int64_t number)
{
    database_run(&recorder->database, "INSERT OR REPLACE INTO run VALUES (?, ?)",
                 (struct value[]){value_text(key), value_number(number)});
}

/* A resumed run that sees no other job and no replay does not undo what its first part saw. */
static const char *statement_for(const char *key)
{
    static const char *const PEAKS[] = {FACT_OTHER_JOBS, FACT_PCIE_REPLAYS, FACT_USED_MIB,
                                        FACT_UTILIZATION, FACT_GAINED_MIB};
    for (size_t i = 0; i < COUNT_OF(PEAKS); i++)
        if (strcmp(key, PEAKS[i]) == 0)
            return "REPLACE INTO device_fact SELECT ?1, ?2, max(?3 + 0, coalesce(max(value + 0), "
                   "0)) "
                   "FROM device_fact WHERE device = ?1 AND key = ?2";
    return "REPLACE INTO device_fact VALUES (?, ?, ?)";
}

static void put_gathered_facts(struct recorder *recorder)
{
    const struct inventory *inventory = recorder->inventory;
    for (size_t i = 0; i < inventory->facts.count; i++)
        recorder_put_fact(recorder, inventory->facts.items[i].key, inventory->facts.items[i].value);
    for (size_t device = 0; device < inventory->device_count; device++) {
        const struct facts *facts = &inventory->devices[device].facts;
        for (size_t i = 0; i < facts->count && recorder->device_ids[device] >= 0; i++)
            if (!recorder->settings->anonymize || strcmp(facts->items[i].key, FACT_GID) != 0)
                database_run(&recorder->database, statement_for(facts->items[i].key),
                             (struct value[]){value_number(recorder->device_ids[device]),
                                              {.text = facts->items[i].key},
                                              {.text = facts->items[i].value}});
    }
}

/* A run that a release began has no such tables. */
void recorder_put_journal(struct recorder *recorder)
{
    struct database *database = &recorder->database;
    struct journal *journal = recorder->journal;
    if (database_number(database, "SELECT count(*) FROM sqlite_master WHERE name = 'stage'") == 0)
        return;
    for (size_t i = 0; i < journal->stage_count; i++) {
        const struct journal_stage *stage = &journal->stages[i];
        database_run(database, "INSERT INTO stage VALUES (?, ?, ?)",
                     (struct value[]){value_text(stage->name),
                                      value_number(stage->started_ns - recorder->launched_ns),
                                      value_number(stage->ended_ns - stage->started_ns)});
    }
    for (size_t i = 0; i < journal->failure_count; i++) {
        const struct journal_failure *failure = &journal->failures[i];
        const struct value row[] = {value_text(failure->name), value_number(failure->status),
                                    value_number(failure->count)};
        database_run(database,
                     "REPLACE INTO failed_call SELECT ?1, ?2, ?3 + total(count) FROM failed_call "
                     "WHERE name = ?1 AND status = ?2",
                     row);
    }
    journal->stage_count = journal->failure_count = 0;
}

int recorder_begin(struct recorder *recorder, struct error *error)
{
    struct database *database = &recorder->database;
    recorder->origin_ns = recorder->sysfs->platform->now_ns();
    database_execute(database, "BEGIN");
    database_execute(database, embedded_find(embedded_schema, "schema.sql")->text);
    recorder_describe(recorder);
    recorder_put_number(recorder, "set_up_ns", recorder->origin_ns - recorder->launched_ns);
    put_gathered_facts(recorder);
    recorder_put_journal(recorder);
    database_execute(database, "COMMIT");
    return database_check(database, error);
}

bool recorder_holds_device(const struct recorder *recorder, const char *name)
{
    const int index = inventory_find_device(recorder->inventory, name);
    return index >= 0 && recorder->device_ids[index] >= 0;
}

static void insert_flow(struct recorder *recorder, const struct trial *trial, int64_t trial_id,
                        size_t index)
{
    struct database *database = &recorder->database;
    const struct flow_spec *flow = &trial->flows[index];
    const bool to_peer = op_names_peer(flow->op);
    database_run(
        database,
        "INSERT INTO flow (trial, device, op, node, peer, cpu, error, page_class) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (struct value[]){
            value_number(trial_id),
            value_number(recorder->device_ids[flow->device]),
            value_text(op_name(flow->op)),
            value_if_known(to_peer ? -1 : recorder->inventory->nodes[flow->target].id),
            value_if_known(to_peer ? recorder->device_ids[flow->target] : -1),
            value_if_known(trial->cpu),
            value_text(trial->error),
            value_if_known(recorder->inventory->sorted && !to_peer ? (int64_t)flow->target : -1),
        });
    const int64_t flow_id = sqlite3_last_insert_rowid(database->handle);
    for (size_t i = 0; i < trial->results[index].sample_count; i++) {
        const struct sample *sample = &trial->results[index].samples[i];
        database_run(database, "INSERT INTO sample (flow, bytes, ns, start_ns) VALUES (?, ?, ?, ?)",
                     (struct value[]){value_number(flow_id), value_number(sample->bytes),
                                      value_number(sample->ns), value_number(sample->start_ns)});
    }
}

int recorder_add_trial(struct recorder *recorder, const struct trial *trial, struct error *error)
{
    struct database *database = &recorder->database;
    const int64_t started_ns = trial->started_ns - recorder->origin_ns;
    database_execute(database, "BEGIN IMMEDIATE");
    database_run(database, "INSERT INTO trial (round, started_ns) VALUES (?, ?)",
                 (struct value[]){value_number((int64_t)trial->round), value_number(started_ns)});
    const int64_t trial_id = sqlite3_last_insert_rowid(database->handle);
    for (size_t i = 0; i < trial->flow_count; i++)
        insert_flow(recorder, trial, trial_id, i);
    database_execute(database, "COMMIT");
    if (database_check(database, error) < 0)
        return -1;
    return ++recorder->trial_count % TRIALS_PER_FLUSH == 0 ? database_flush(database, error) : 0;
}

/* The dynamic loader's messages quote paths; only the last part of each is kept. */
static void strip_folders(char *text)
{
    char *word = text, *out = text;
    for (const char *in = text; *in; in++) {
        *out++ = *in;
        if (*in == ' ')
            word = out;
        else if (*in == '/')
            out = word;
    }
    *out = '\0';
}

int recorder_add_omission(struct recorder *recorder, const struct omission *omission,
                          struct error *error)
{
    struct omission row = *omission;
    if (recorder->settings->anonymize)
        strip_folders(row.reason);
    /* A resumed run finds the same obstacles again. */
    database_run(&recorder->database,
                 "INSERT INTO unmeasured (kind, name, bus_id, reason) SELECT ?1, ?2, ?3, ?4 "
                 "WHERE NOT EXISTS (SELECT 1 FROM unmeasured WHERE name = ?2 "
                 "AND (kind <> 'node' OR reason = ?4))",
                 (struct value[]){value_text(row.kind), value_text(row.name),
                                  value_text(row.bus_id), value_text(row.reason)});
    return database_check(&recorder->database, error);
}

int recorder_doubt_node(struct recorder *recorder, int id, struct error *error)
{
    const struct value node = value_number(id);
    database_run(
        &recorder->database,
        "UPDATE flow SET error = 'the buffer left its NUMA node' WHERE node = ? AND error IS NULL",
        &node);
    database_run(&recorder->database, "UPDATE node SET placement = NULL WHERE id = ?", &node);
    return database_check(&recorder->database, error);
}

int recorder_set_status(struct recorder *recorder, const char *status, struct error *error)
{
    recorder->elapsed_ns = recorder->sysfs->platform->now_ns() - recorder->launched_ns;
    database_execute(&recorder->database, "BEGIN IMMEDIATE");
    recorder_put_fact(recorder, "status", status);
    recorder_put_number(recorder, "elapsed_ns", recorder->elapsed_ns);
    put_gathered_facts(recorder);
    recorder_put_journal(recorder);
    database_execute(&recorder->database, "COMMIT");
    return database_check(&recorder->database, error);
}
