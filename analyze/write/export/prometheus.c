/* A textfile for node_exporter: gauges in base units. What is unknown has no sample. */
#include "analyze/model/device_link.h"
#include "analyze/model/nics.h"
#include "analyze/write/export/export.h"
#include "analyze/write/words/prose.h"
#include "data/lib/version.h"

#include <math.h>
#include <string.h>

static const double BYTES_PER_GB = 1e9, SECONDS_PER_NS = 1e-9;

struct writer {
    struct export_job *job;
    const char *name, *help; /* of the metric being written; `help` is NULL once it stands */
};

/* The samples of one metric must stand together. */
static void begin(struct writer *writer, const char *name, const char *help)
{
    writer->name = name;
    writer->help = help;
}

/* `labels` holds names and values in turn, and ends in NULL. A NULL value leaves its label out. */
static void write_sample(struct writer *writer, double value, const char *const *labels)
{
    FILE *stream = writer->job->stream;
    if (!isfinite(value))
        return;
    if (writer->help)
        fprintf(stream, "# HELP topoprobe_%s %s\n# TYPE topoprobe_%s gauge\n", writer->name,
                writer->help, writer->name);
    writer->help = NULL;
    fprintf(stream, "topoprobe_%s", writer->name);
    bool any = false;
    for (; labels[0]; labels += 2) {
        if (!labels[1])
            continue;
        fprintf(stream, "%c%s=\"", any ? ',' : '{', labels[0]);
        for (const char *c = labels[1]; *c; c++) /* the model's texts hold no line break */
            fprintf(stream, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
        fputc('"', stream);
        any = true;
    }
    fprintf(stream, "%s %.4g\n", any ? "}" : "", value);
}

#define SAMPLE(writer, value, ...)                                                                 \
    write_sample(writer, value, (const char *const[]){__VA_ARGS__, NULL})

/* node_exporter drops a file that repeats a sample. */
static bool is_first_of_its_name(const struct machine *machine, const struct unmeasured *item)
{
    for (const struct unmeasured *other = machine->unmeasured; other < item; other++)
        if (strcmp(other->name, item->name) == 0)
            return false;
    return true;
}

static void write_health(struct writer *writer)
{
    const struct topology *topology = writer->job->topology;
    const struct machine *machine = topology->machine;
    const struct judgement *judgement = &writer->job->input->judgement;
    begin(writer, "run_info", "What the figures come from.");
    SAMPLE(writer, 1, "source", source_name(machine->source), "sku", machine_fact(machine, "sku"),
           "started", machine_fact(machine, "started"), "version", TOPO_VERSION);
    begin(writer, "verdict", "1 for the machine's verdict, 0 for the others.");
    for (enum machine_verdict verdict = VERDICT_HEALTHY; verdict <= VERDICT_FAULTY; verdict++)
        SAMPLE(writer, judgement_verdict(judgement) == verdict, "verdict", verdict_name(verdict));
    begin(writer, "check", "1 for each check's result, 0 for the others.");
    for (enum topic topic = TOPIC_DEVICES; topic < TOPIC_SHAPE; topic++)
        for (enum check_result result = CHECK_UNCHECKED; result <= CHECK_FAIL; result++)
            SAMPLE(writer, judgement_check(judgement, topic) == result, "check", TOPIC_NAMES[topic],
                   "result", CHECK_RESULT_NAMES[result]);
    begin(writer, "findings", "How many findings of each kind the report has.");
    for (enum finding_kind kind = 0; kind <= FINDING_NOTE; kind++) {
        double count = 0;
        for (size_t i = 0; i < judgement->finding_count; i++)
            count += judgement->findings[i].is.kind == kind;
        SAMPLE(writer, count, "kind", finding_kind_name(kind));
    }
    begin(writer, "devices", "How many devices the run holds.");
    for (enum device_kind kind = DEVICE_GPU; kind <= DEVICE_NIC; kind++)
        SAMPLE(writer, (double)machine_count_devices(machine, kind), "kind",
               device_kind_name(kind));
    const struct device_set blamed = judgement_blamed(judgement);
    begin(writer, "device_healthy",
          "0 for a device that is faulty, down or in use by another job.");
    for (size_t i = 0; writer->job->input->run && i < machine->device_count; i++)
        SAMPLE(writer, !device_set_has(&blamed, i), "device", machine->devices[i].name);
    for (size_t i = 0; i < machine->unmeasured_count; i++) {
        const struct unmeasured *item = &machine->unmeasured[i];
        if (item->kind != DEVICE_UNKNOWN && unmeasured_verdict(topology, item) == VERDICT_UNKNOWN &&
            is_first_of_its_name(machine, item))
            SAMPLE(writer, 0, "device", item->name);
    }
}

static void write_devices(struct writer *writer)
{
    struct export_job *job = writer->job;
    const struct device *devices = job->machine->devices;
    const size_t count = job->machine->device_count;
    begin(writer, "device_info", "What and where each device is.");
    for (size_t i = 0; i < count; i++)
        SAMPLE(writer, 1, "device", devices[i].name, "kind", device_kind_name(devices[i].kind),
               "model", devices[i].model, "bus_id", devices[i].bus_id, "uuid", devices[i].uuid,
               "numa_node", id_text(device_node_id(job->topology, i), NULL, &job->pool));
    begin(writer, "pcie_bytes_per_second", "The wire rate of the PCIe link that a device reports.");
    for (size_t i = 0; i < count; i++)
        SAMPLE(writer, BYTES_PER_GB * pcie_state_gb_per_s(device_link_of(&devices[i]).now),
               "device", devices[i].name);
    begin(writer, "port_bytes_per_second", "The wire rate that a NIC's port reports.");
    for (size_t i = 0; i < count; i++)
        SAMPLE(writer, BYTES_PER_GB * port_gb_per_s(&devices[i]), "device", devices[i].name);
}

static void write_rates(struct writer *writer, const char *device, const struct solo_rates *rates)
{
    for (enum op op = 0; op < (enum op)HOST_OP_COUNT; op++)
        SAMPLE(writer, BYTES_PER_GB * rates->by_op[op], "device", device, "op", op_name(op));
}

static void write_host_rates(struct writer *writer)
{
    const struct device *devices = writer->job->machine->devices;
    const struct device_answer *answers = writer->job->topology->devices;
    const size_t count = writer->job->machine->device_count;
    begin(writer, "host_bytes_per_second", "A device's rate alone, with its best NUMA node.");
    for (size_t i = 0; i < count; i++)
        write_rates(writer, devices[i].name, &answers[i].best);
    begin(writer, "host_all_at_once_bytes_per_second", "A device's rate while all of them copy.");
    for (size_t i = 0; i < count; i++)
        write_rates(writer, devices[i].name, &answers[i].crowd);
    begin(writer, "host_latency_seconds", "A device's latency to its best NUMA node.");
    for (size_t i = 0; i < count; i++)
        SAMPLE(writer, SECONDS_PER_NS * answers[i].best.ping_ns, "device", devices[i].name);
    begin(writer, "far_penalty_ratio", "The share of its rate lost on a device's worst NUMA node.");
    for (size_t i = 0; i < count; i++)
        SAMPLE(writer, answers[i].far_penalty, "device", devices[i].name);
}

static void write_links(struct writer *writer)
{
    struct export_job *job = writer->job;
    const struct topology *topology = job->topology;
    const struct machine *machine = job->machine;
    begin(writer, "uplink_bytes_per_second", "What the devices behind a shared link get together.");
    for (size_t i = 0; job->input->run && i < topology->group_count; i++) {
        const struct group *group = &topology->groups[i];
        SAMPLE(writer, BYTES_PER_GB * group->gb_per_s, "members",
               device_names(machine, &group->members, &job->pool), "kind",
               group->kind == GROUP_CARD ? "card"
               : group->maybe_host_limit ? "uplink-or-host-limit"
                                         : "uplink");
    }
    begin(writer, "peer_bytes_per_second", "The rate from one GPU to another.");
    for (size_t a = 0; a < machine->device_count; a++) {
        for (size_t b = 0; b < machine->device_count; b++) {
            const struct peer_link *link = topology_link(topology, a, b);
            if (a != b && link->kind != LINK_NONE)
                SAMPLE(writer, BYTES_PER_GB * link->gb_per_s, "device", machine->devices[a].name,
                       "peer", machine->devices[b].name, "link", link_kind_name(link->kind));
        }
    }
}

int export_prometheus(struct export_job *job, struct error *error)
{
    (void)error;
    struct writer writer = {.job = job};
    fprintf(job->stream, "# %s\n", export_origin(job));
    write_health(&writer);
    write_devices(&writer);
    write_host_rates(&writer);
    write_links(&writer);
    return 0;
}
