/* What a run says of its own host: its launch, and its ports by position. */
#include "analyze/read/network/launch.h"
#include "analyze/read/run/run_file.h"
#include "data/lib/facts.h"
#include "data/lib/pci.h"
#include "data/lib/starts_with.h"

#include <stdlib.h>
#include <string.h>

struct host_reader {
    struct network *network;
    struct network_host host;
    const char *launch, *source, *status, *network_status;
};

int compare_names(const char *a, const char *b)
{
    static const char DIGITS[] = "0123456789";
    for (; *a && *b; a++, b++) {
        const size_t left = strspn(a, DIGITS), right = strspn(b, DIGITS);
        if (left > 0 && right > 0 && left != right)
            return left < right ? -1 : 1;
        if (*a != *b)
            break;
    }
    return (unsigned char)*a - (unsigned char)*b;
}

static int visit_fact(void *context, struct row *row, struct error *error)
{
    struct host_reader *reader = context;
    const struct {
        const char *key, **value;
    } facts[] = {{"host", &reader->host.name},   {"sku", &reader->host.sku},
                 {FACT_LAUNCH, &reader->launch}, {"source", &reader->source},
                 {"status", &reader->status},    {FACT_NETWORK_STATUS, &reader->network_status}};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcmp(row_text(row, 0), facts[i].key) == 0)
            *facts[i].value = printable_copy(&reader->network->pool, row_text(row, 1));
    return pool_check(&reader->network->pool, error);
}

/* A row of `device`, or of `unmeasured` with its reason. A port that was lost is in both. */
static int visit_port(void *context, struct row *row, struct error *error)
{
    struct host_reader *reader = context;
    struct network *network = reader->network;
    struct pool *pool = &network->pool;
    const char *reason = row->columns[3] ? row_text(row, 3) : NULL;
    if (strcmp(row_text(row, 0), "nic") != 0 ||
        (reason &&
         (starts_with(reason, REASON_LEFT_OUT) || strcmp(reason, REASON_NVSWITCH_MANAGER) == 0)))
        return 0;
    struct network_port port = {.name = printable_copy(pool, row_text(row, 1)),
                                .bus_id = row_bus_id(row, 2, pool),
                                .obstacle = printable_copy(pool, reason)};
    for (size_t i = reader->host.first_port; i < network->port_count; i++) {
        if (strcmp(network->ports[i].name, port.name) == 0) {
            network->ports[i].obstacle = port.obstacle;
            return 0;
        }
    }
    if (network->port_count - reader->host.first_port == MAX_DEVICES)
        return fail(error, "more than %d ports; give one machine in each file", MAX_DEVICES);
    POOL_APPEND(pool, network->ports, network->port_count, port);
    return pool_check(pool, error);
}

static int by_position(const void *left, const void *right)
{
    const struct network_port *a = left, *b = right;
    struct bus_id first = {0}, second = {0};
    bus_id_parse(&first, a->bus_id);
    bus_id_parse(&second, b->bus_id);
    const int order = bus_id_compare(&first, &second);
    return order ? order : compare_names(a->name, b->name);
}

static int read_host(struct host_reader *reader, struct error *error)
{
    static const char *const FACTS[] = {"key", "value", NULL};
    static const char *const DEVICES[] = {"kind", "name", "bus_id", NULL};
    static const char *const UNMEASURED[] = {"kind", "name", "bus_id", "reason", NULL};
    static const struct table_reader TABLES[] = {{"run", FACTS, 2, NULL, visit_fact},
                                                 {"device", DEVICES, 2, NULL, visit_port},
                                                 {"unmeasured", UNMEASURED, 0, NULL, visit_port}};
    return run_file_visit(reader->host.path, TABLES, COUNT_OF(TABLES), reader, error);
}

static int check_launch(const struct host_reader *reader, struct error *error)
{
    const struct network *network = reader->network;
    if (!reader->host.name)
        return fail(error, "it names a launch but no host; add `host` to table run");
    if (network->launch && strcmp(network->launch, reader->launch) != 0)
        return fail(error, "it is of another launch than %s; give the files of one launch",
                    network->hosts[0].path);
    for (size_t i = 0; i < network->host_count; i++)
        if (strcmp(network->hosts[i].name, reader->host.name) == 0)
            return fail(error, "it is of %s, as %s is; give one file of each host",
                        reader->host.name, network->hosts[i].path);
    return 0;
}

int launch_add_host(struct network *network, const char *path, struct error *error)
{
    struct host_reader reader = {
        network, {.sku = "", .path = path, .first_port = network->port_count}, .status = ""};
    struct network_host *host = &reader.host;
    int failure = read_host(&reader, error);
    if (!failure && reader.launch && check_launch(&reader, error)) {
        error_prefix(error, "%s: ", path);
        failure = LAUNCH_MISMATCH;
    }
    if (failure || !reader.launch) {
        network->port_count = host->first_port;
        return failure;
    }
    const char *status = reader.network_status ? reader.network_status : reader.status;
    host->state = strcmp(status, "complete") == 0  ? HOST_COMPLETE
                  : strcmp(status, "running") == 0 ? HOST_DIED
                                                   : HOST_INTERRUPTED;
    host->port_count = network->port_count - host->first_port;
    if (host->port_count > 0)
        qsort(&network->ports[host->first_port], host->port_count, sizeof *network->ports,
              by_position);
    network->launch = reader.launch;
    if (!network->source || (reader.source && strcmp(reader.source, "simulated") == 0))
        network->source = reader.source;
    POOL_APPEND(&network->pool, network->hosts, network->host_count, *host);
    return pool_check(&network->pool, error) < 0 ? -1 : 1;
}
