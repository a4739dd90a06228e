#include "measure/record/cpus.h"

#include "measure/host/page_classes.h"

bool recorder_has_bulk_trials(struct recorder *recorder)
{
    return database_number(&recorder->database,
                           "SELECT count(*) FROM flow WHERE op IN ('h2d', 'loop')");
}

static struct value picoseconds(double ns)
{
    return value_number((int64_t)(ns * 1000 + 0.5));
}

static void put_pairs(struct database *database, const struct cpu_latency *pairs, size_t count)
{
    const int64_t next =
        database_number(database, "SELECT min(max(round), 1e15) + 1 FROM cpu_latency");
    for (size_t i = 0; i < count; i++)
        database_run(database, "INSERT INTO cpu_latency VALUES (?, ?, ?, ? / 1000.0)",
                     (struct value[]){value_number(next + pairs[i].round - pairs[0].round),
                                      value_number(pairs[i].a), value_number(pairs[i].b),
                                      picoseconds(pairs[i].ns)});
}

static void put_loads(struct database *database, const struct memory_latency *loads, size_t count)
{
    const int64_t next =
        database_number(database, "SELECT min(max(page), 1e15) + 1 FROM memory_latency");
    for (size_t i = 0; i < count; i++)
        database_run(database, "INSERT INTO memory_latency VALUES (?, ?, ? / 1000.0)",
                     (struct value[]){value_number(next + loads[i].page),
                                      value_number(loads[i].cpu), picoseconds(loads[i].ns)});
}

int recorder_add_cpus(struct recorder *recorder, const struct cpu_survey *survey,
                      struct error *error)
{
    struct database *database = &recorder->database;
    const size_t pairs = survey->pair_count - recorder->cpu_pair_count;
    const size_t loads = recorder->cpu_pair_count == 0 ? survey->load_count : 0;
    if (pairs == 0)
        return 0;
    database_execute(database, "BEGIN IMMEDIATE");
    put_pairs(database, survey->pairs + recorder->cpu_pair_count, pairs);
    put_loads(database, survey->loads, loads);
    database_execute(database, "COMMIT");
    recorder->cpu_pair_count = survey->pair_count;
    return database_check(database, error);
}

void recorder_put_page_classes(struct recorder *recorder)
{
    struct inventory *inventory = recorder->inventory;
    inventory->classes_are_recorded = true;
    for (size_t i = 0; inventory->sorted && i < inventory->node_count; i++)
        database_run(&recorder->database, "INSERT INTO page_class VALUES (?, ?)",
                     (struct value[]){
                         value_number((int64_t)i),
                         {.text = id_set_list(&inventory->nodes[i].cpus, &recorder->sysfs->pool)}});
}

int resume_page_classes(struct recorder *recorder, struct error *error)
{
    struct inventory *inventory = recorder->inventory;
    struct database *database = &recorder->database;
    inventory->classes_are_recorded = true;
    struct id_set cpus[MAX_CPU_DOMAINS];
    sqlite3_stmt *query = database_prepare(database, "SELECT id, cpus FROM page_class ORDER BY id");
    size_t count = 0;
    bool sound = true;
    for (; sound && database_next(database, query); count++) {
        const char *list = (const char *)sqlite3_column_text(query, 1);
        sound = count < MAX_CPU_DOMAINS && sqlite3_column_int64(query, 0) == (int64_t)count &&
                list && id_set_parse_list(&cpus[count], list);
    }
    sqlite3_finalize(query);
    if (database_check(database, error) < 0)
        return -1;
    if (!sound || count == 1 || (count > 0 && inventory->node_count != 1))
        return fail(error, "%s: its table page_class is damaged; record a new run", database->path);
    if (count > 0)
        page_classes_split(inventory, cpus, count);
    return 0;
}
