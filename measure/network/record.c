#include "measure/network/record.h"

#include "data/lib/facts.h"

#include <inttypes.h>

static const struct {
    const char *op, *error;
} RESULTS[] = {
    [PROBE_PING] = {"ping", NULL},
    [PROBE_READ] = {"read", NULL},
    [PROBE_NO_ANSWER] = {"ping", "no answer"},
    [PROBE_NO_ROUTE] = {"ping", "no route"},
    [PROBE_OTHER_LAYER] = {"ping", "another link layer"},
    [PROBE_READ_FAILED] = {"read", "the read failed"},
    [PROBE_READ_CORRUPT] = {"read", "wrong bytes arrived"},
    [PROBE_HOST_ABSENT] = {"ping", ERROR_HOST_ABSENT},
    [PROBE_HOST_LOST] = {"ping", ERROR_HOST_LOST},
};

int network_record_launch(struct recorder *recorder, const struct roster *roster, size_t host,
                          struct error *error)
{
    char launch[NAME_SIZE];
    SET_TEXT(launch, "%016" PRIx64, roster->launch);
    database_execute(&recorder->database, "BEGIN IMMEDIATE");
    recorder_put_fact(recorder, "host", roster->hosts[host].name);
    recorder_put_fact(recorder, FACT_LAUNCH, launch);
    recorder_put_fact(recorder, FACT_NETWORK_STATUS, "running");
    database_execute(&recorder->database, "COMMIT");
    return database_check(&recorder->database, error);
}

int network_record_probes(struct recorder *recorder, const struct roster *roster, size_t host,
                          const struct probe *probes, size_t count, struct error *error)
{
    struct database *database = &recorder->database;
    const struct host_card *own = &roster->hosts[host];
    int64_t ids[MAX_HOST_PORTS] = {0}; /* an absent host's row needs some device, but no port */
    for (size_t port = 0; port < own->port_count; port++) {
        const int device = inventory_find_device(recorder->inventory, own->ports[port].name);
        if (device >= 0 && recorder->device_ids[device] >= 0)
            ids[port] = recorder->device_ids[device];
    }
    database_execute(database, "BEGIN IMMEDIATE");
    for (const struct probe *probe = probes; probe < probes + count; probe++) {
        const struct host_card *peer = &roster->hosts[probe->peer.host];
        const char *failure = RESULTS[probe->result].error;
        database_run(
            database, "INSERT INTO network_sample VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (struct value[]){
                value_number(probe->round),
                value_number(ids[probe->port]),
                {.text = peer->name},
                {.text =
                     probe->result < PROBE_HOST_ABSENT ? peer->ports[probe->peer.port].name : ""},
                value_text(RESULTS[probe->result].op),
                value_if_known(failure ? -1 : (int64_t)probe->bytes),
                value_if_known(failure ? -1 : probe->ns),
                value_text(failure),
            });
    }
    database_execute(database, "COMMIT");
    return database_check(database, error);
}

int network_record_end(struct recorder *recorder, const char *status, int64_t elapsed_ns,
                       struct error *error)
{
    database_execute(&recorder->database, "BEGIN IMMEDIATE");
    recorder_put_fact(recorder, FACT_NETWORK_STATUS, status);
    recorder_put_number(recorder, FACT_NETWORK_NS, elapsed_ns);
    recorder_put_journal(recorder);
    database_execute(&recorder->database, "COMMIT");
    return database_check(&recorder->database, error);
}
