/* Table `network_sample`. Each file's rows shrink to one figure a pair before the next is read. */
#include "analyze/read/network/launch.h"
#include "analyze/read/run/run_file.h"
#include "data/lib/facts.h"
#include "data/lib/stats.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct network_sample {
    uint32_t port, peer;
    bool is_read;
    int64_t round; /* of a read; pings of all rounds count as one set */
    double value;  /* ns or GB/s; NAN for an error */
};

struct sample_reader {
    struct network *network;
    json_t *hosts; /* a hash table from names to indices */
    size_t host;
    struct {
        int64_t id;
        size_t port;
    } devices[MAX_DEVICES];
    size_t device_count;
    struct network_sample *samples;
    size_t sample_count;
};

static int by_name(const void *a, const void *b)
{
    return compare_names(((const struct network_host *)a)->name,
                         ((const struct network_host *)b)->name);
}

static void sort_hosts(struct network *network)
{
    struct network_port *ports = pool_alloc(&network->pool, network->port_count, sizeof *ports);
    if (!ports)
        return;
    qsort(network->hosts, network->host_count, sizeof *network->hosts, by_name);
    for (size_t i = 0, next = 0; i < network->host_count; i++) {
        struct network_host *host = &network->hosts[i];
        for (size_t position = 0; position < host->port_count; position++) {
            ports[next + position] = network->ports[host->first_port + position];
            ports[next + position].host = i;
        }
        host->first_port = next;
        next += host->port_count;
    }
    network->ports = ports;
}

static size_t find_port(struct network *network, size_t host, const char *name)
{
    const struct network_host *own = &network->hosts[host];
    for (size_t port = own->first_port; port < own->first_port + own->port_count; port++)
        if (strcmp(network->ports[port].name, name) == 0)
            return port;
    if (own->port_count == 0)
        return NO_INDEX;
    struct pool pool = {0};
    const char *printable = printable_copy(&pool, name);
    size_t found = NO_INDEX;
    for (size_t port = own->first_port; port < own->first_port + own->port_count; port++)
        found = strcmp(network->ports[port].name, printable) == 0 ? port : found;
    pool_free(&pool);
    return found;
}

static void index_host(struct sample_reader *reader, const char *name, size_t host)
{
    reader->network->pool.exhausted |=
        json_object_set_new_nocheck(reader->hosts, name, json_integer((json_int_t)host)) != 0;
}

/* A name that no file has makes a new host. NO_INDEX without memory. */
static size_t find_host(struct sample_reader *reader, const char *name)
{
    struct network *network = reader->network;
    const json_t *index = json_object_get(reader->hosts, name);
    if (index)
        return (size_t)json_integer_value(index);
    const char *printable = printable_copy(&network->pool, name);
    index = json_object_get(reader->hosts, printable);
    const size_t host = index ? (size_t)json_integer_value(index) : network->host_count;
    if (!index)
        POOL_APPEND(&network->pool, network->hosts, network->host_count,
                    ((struct network_host){printable, "", .state = HOST_WITHOUT_FILE}));
    index_host(reader, name, host);
    index_host(reader, printable, host);
    return network->pool.exhausted ? NO_INDEX : host;
}

static int visit_device(void *context, struct row *row, struct error *error)
{
    (void)error;
    struct sample_reader *reader = context;
    const size_t port = find_port(reader->network, reader->host, row_text(row, 1));
    if (port != NO_INDEX && reader->device_count < MAX_DEVICES) {
        reader->devices[reader->device_count].id = row_integer(row, 0);
        reader->devices[reader->device_count++].port = port;
    }
    return 0;
}

static size_t own_port(const struct sample_reader *reader, int64_t id)
{
    for (size_t i = 0; i < reader->device_count; i++)
        if (reader->devices[i].id == id)
            return reader->devices[i].port;
    return NO_INDEX;
}

enum {
    ROUND,
    DEVICE,
    PEER_HOST,
    PEER_PORT,
    OP,
    BYTES,
    NS,
    ERROR,
};
static const char *const SAMPLE_COLUMNS[] = {"round", "device", "peer_host", "peer_port", "op",
                                             "bytes", "ns",     "error",     NULL};

static int visit_sample(void *context, struct row *row, struct error *error)
{
    struct sample_reader *reader = context;
    struct network *network = reader->network;
    const char *op = row_text(row, OP), *failure = row_optional_text(row, ERROR);
    const bool is_read = strcmp(op, "read") == 0, has_failed = failure && *failure;
    if (!is_read && strcmp(op, "ping") != 0)
        return 0;
    const size_t host = find_host(reader, row_text(row, PEER_HOST));
    if (host == NO_INDEX)
        return fail_no_memory(error);
    if (has_failed && strcmp(failure, ERROR_HOST_ABSENT) == 0)
        network->hosts[host].state = HOST_ABSENT;

    const size_t port = own_port(reader, row_integer(row, DEVICE));
    const size_t peer = find_port(network, host, row_text(row, PEER_PORT));
    /* Two ports of one host may reach each other without any cable. */
    if (port == NO_INDEX || host == reader->host)
        return 0;
    if (peer == NO_INDEX) {
        network->ports[port].reaches_missing_host |= !has_failed;
        return 0;
    }
    double value = has_failed ? NAN : (double)row_integer(row, NS);
    if (is_read && !has_failed)
        value = value > 0 ? (double)row_integer(row, BYTES) / value : 0;
    if (value <= 0)
        return fail(error, "bytes or ns is not positive; mend or delete that row");
    POOL_APPEND(&network->pool, reader->samples, reader->sample_count,
                ((struct network_sample){(uint32_t)port, (uint32_t)peer, is_read,
                                         is_read ? row_integer(row, ROUND) : 0, value}));
    return pool_check(&network->pool, error);
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int by_set(const void *left, const void *right)
{
    const struct network_sample *a = left, *b = right;
    return a->port != b->port         ? ORDER(a->port, b->port)
           : a->peer != b->peer       ? ORDER(a->peer, b->peer)
           : a->is_read != b->is_read ? ORDER(a->is_read, b->is_read)
                                      : ORDER(a->round, b->round);
}

/* A dip lasts a round, and only ever slows, so a pair's rate is that of its best. */
static void add_set(struct network *network, const struct network_sample *set, double *values,
                    size_t count)
{
    static const double MEDIAN_ERROR = 1.2533; /* over that of the mean, for normal noise */
    const double median = stats_median(values, count);
    const double error = MEDIAN_ERROR * stats_robust_spread(values, count) / sqrt((double)count);
    const uint32_t port = set->port, peer = set->peer;
    if (!set->is_read || !isnan(median))
        POOL_APPEND(&network->pool, network->pairs, network->pair_count,
                    ((struct network_pair){port < peer ? port : peer, port < peer ? peer : port,
                                           set->is_read ? NAN : (float)median,
                                           set->is_read ? NAN : (float)error, !isnan(median)}));
    if (!set->is_read)
        return;
    struct network_read *last =
        network->read_count ? &network->reads[network->read_count - 1] : NULL;
    const float rate = isnan(median) ? 0 : (float)median;
    if (last && last->reader == port && last->source == peer)
        last->rate = fmaxf(last->rate, rate);
    else
        POOL_APPEND(&network->pool, network->reads, network->read_count,
                    ((struct network_read){port, peer, rate}));
}

static void add_sets(struct sample_reader *reader)
{
    struct network_sample *samples = reader->samples;
    double *values = pool_alloc(&reader->network->pool, reader->sample_count, sizeof *values);
    if (values && samples)
        qsort(samples, reader->sample_count, sizeof *samples, by_set);
    for (size_t first = 0, end = 0; values && samples && first < reader->sample_count;
         first = end) {
        size_t count = 0;
        for (; end < reader->sample_count && by_set(&samples[first], &samples[end]) == 0; end++)
            if (!isnan(samples[end].value))
                values[count++] = samples[end].value;
        add_set(reader->network, &samples[first], values, count);
    }
    pool_release(&reader->network->pool, values);
}

static int read_file(struct sample_reader *reader, struct error *error)
{
    static const char *const DEVICE_COLUMNS[] = {"id", "name", NULL};
    static const struct table_reader TABLES[] = {
        {"device", DEVICE_COLUMNS, 2, NULL, visit_device},
        {"network_sample", SAMPLE_COLUMNS, 0, NULL, visit_sample}};
    const char *path = reader->network->hosts[reader->host].path;
    reader->device_count = reader->sample_count = 0;
    if (run_file_visit(path, TABLES, COUNT_OF(TABLES), reader, error))
        return -1;
    add_sets(reader);
    pool_release(&reader->network->pool, reader->samples);
    reader->samples = NULL;
    return 0;
}

static int by_ports(const void *left, const void *right)
{
    const struct network_pair *a = left, *b = right;
    return a->a != b->a ? ORDER(a->a, b->a) : ORDER(a->b, b->b);
}

/* Of a pair that both ends timed, the lower figure has less noise in it. */
static void merge_pairs(struct network *network)
{
    struct network_pair *pairs = network->pairs;
    size_t count = 0;
    if (pairs)
        qsort(pairs, network->pair_count, sizeof *pairs, by_ports);
    for (size_t i = 0; pairs && i < network->pair_count; i++) {
        if (count > 0 && by_ports(&pairs[count - 1], &pairs[i]) == 0) {
            pairs[count - 1].ns = fminf(pairs[count - 1].ns, pairs[i].ns);
            pairs[count - 1].error_ns = fmaxf(pairs[count - 1].error_ns, pairs[i].error_ns);
            pairs[count - 1].is_reached |= pairs[i].is_reached;
        } else {
            pairs[count++] = pairs[i];
        }
    }
    network->pair_count = count;
}

static void list_pairs_by_port(struct network *network)
{
    uint32_t *lists = pool_alloc(&network->pool, 2 * network->pair_count, sizeof *lists);
    size_t *ends = pool_alloc(&network->pool, network->port_count, sizeof *ends);
    if (!lists || !ends)
        return;
    for (size_t i = 0; i < network->pair_count; i++) {
        network->ports[network->pairs[i].a].pair_count++;
        network->ports[network->pairs[i].b].pair_count++;
    }
    for (size_t port = 0, next = 0; port < network->port_count; port++) {
        network->ports[port].pairs = lists + next;
        ends[port] = next;
        next += network->ports[port].pair_count;
    }
    for (size_t i = 0; i < network->pair_count; i++)
        lists[ends[network->pairs[i].a]++] = lists[ends[network->pairs[i].b]++] = (uint32_t)i;
}

int launch_read_samples(struct network *network, struct error *error)
{
    struct sample_reader reader = {network, .hosts = json_object()};
    const size_t files = network->host_count;
    sort_hosts(network);
    for (size_t host = 0; host < files; host++)
        index_host(&reader, network->hosts[host].name, host);
    int status = pool_check(&network->pool, error);
    for (; status == 0 && reader.host < files; reader.host++)
        status = read_file(&reader, error);
    json_decref(reader.hosts);
    if (status < 0)
        return -1;
    qsort(network->hosts + files, network->host_count - files, sizeof *network->hosts, by_name);
    merge_pairs(network);
    list_pairs_by_port(network);
    return pool_check(&network->pool, error);
}
