/* compare's check `network`: each launch among the runs is judged, and each host gets its share. */
#include "analyze/command/fleet_files.h"
#include "analyze/command/judged.h"
#include "analyze/read/network/launch.h"

#include <string.h>

static void add_finding(struct summary *run, enum finding_code code, const char *text,
                        struct device_set devices)
{
    judgement_add(&run->judgement,
                  (struct finding){.code = code,
                                   .devices = devices,
                                   .text = pool_printf(&run->pool, "%s", text)},
                  &run->pool);
}

/* False unless the finding blames this host or one of its ports. */
static bool blames(const struct network *network, const struct network_finding *finding,
                   size_t host, const struct summary *run, struct device_set *devices)
{
    bool is_named = finding->host == host;
    for (size_t i = 0; i < finding->port_count; i++) {
        const struct network_port *port = &network->ports[finding->ports[i]];
        is_named |= port->host == host;
        for (size_t device = 0; port->host == host && device < run->device_count; device++)
            if (strcmp(run->names[device], port->name) == 0)
                device_set_add(devices, device);
    }
    return is_named && NETWORK_CODES[finding->code].blames;
}

/* A doubt about the network is no fault of this machine, but keeps its check from passing. */
static void share_out(const struct network *network, size_t host, struct summary *run)
{
    const struct network_host *own = &network->hosts[host];
    const char *doubt = NULL, *missing = NULL;
    for (const struct network_finding *finding = network->findings;
         finding < network->findings + network->finding_count; finding++) {
        struct device_set devices = {0};
        if (blames(network, finding, host, run, &devices))
            add_finding(run, CODE_NETWORK_FAULT, finding->text, devices);
        else if (!doubt && NETWORK_CODES[finding->code].verdict == VERDICT_UNKNOWN)
            doubt = finding->text;
        else if (!missing && finding->code == NETWORK_MISSING_HOST &&
                 !network->hosts[finding->host].path)
            missing = finding->text;
    }
    if (doubt || missing)
        add_finding(run, CODE_NETWORK_NOTE, doubt ? doubt : missing, (struct device_set){0});
    for (size_t port = own->first_port; !doubt && port < own->first_port + own->port_count; port++)
        if (network->ports[port].plane != NO_INDEX)
            run->judgement.good |= 1U << TOPIC_NETWORK;
}

static void check_launch(struct summary *const *runs, size_t count)
{
    struct network network = {0};
    struct error error;
    bool failed = false;
    for (size_t i = 0; i < count && !failed; i++)
        failed = equal_texts(runs[i]->launch, runs[0]->launch) &&
                 launch_add_host(&network, runs[i]->path, &error) < 0;
    failed = failed || (network.host_count > 0 && judge_launch(&network, &error) < 0);
    if (failed)
        error_prefix(&error, "the network was not checked: ");
    for (size_t i = 0; i < count; i++) {
        if (failed && equal_texts(runs[i]->launch, runs[0]->launch))
            add_finding(runs[i], CODE_NETWORK_NOTE, error.text, (struct device_set){0});
        for (size_t host = 0; !failed && host < network.host_count; host++)
            if (network.hosts[host].path == runs[i]->path)
                share_out(&network, host, runs[i]);
    }
    pool_free(&network.pool);
}

void fleet_check_networks(struct fleet *fleet)
{
    struct summary *const *runs = fleet->runs.items;
    for (size_t first = 0; first < fleet->runs.count; first++) {
        bool is_new = runs[first]->launch != NULL;
        for (size_t earlier = first; is_new && earlier-- > 0;)
            is_new = !equal_texts(runs[earlier]->launch, runs[first]->launch);
        if (is_new)
            check_launch(runs + first, fleet->runs.count - first);
    }
}
