#include "analyze/write/evidence.h"
#include "analyze/write/report/report.h"
#include "analyze/write/words/findings.h"

#include "analyze/model/device_link.h"
#include "analyze/write/json.h"
#include "data/lib/facts.h"

struct writer {
    const struct input *input;
    const struct topology *topology;
    const struct machine *machine;
    bool explain;
    struct pool *pool;
};

static json_t *whole(int value)
{
    return value == UNKNOWN ? json_null() : json_integer(value);
}

static json_t *boolean_if(bool is_known, bool value)
{
    return is_known ? json_boolean(value) : json_null();
}

/* `describe` gives JSON's null to leave an item out. */
static json_t *list_items(struct writer *writer, size_t count,
                          json_t *(*describe)(struct writer *, size_t))
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++) {
        json_t *item = describe(writer, i);
        if (!json_is_null(item))
            json_append(writer->pool, list, item);
    }
    return list;
}

static json_t *list_pairs(struct writer *writer,
                          json_t *(*describe)(struct writer *, size_t, size_t))
{
    json_t *list = json_array();
    FOR_EACH_PAIR (a, b, &writer->topology->all) {
        json_t *item = describe(writer, a, b);
        if (!json_is_null(item))
            json_append(writer->pool, list, item);
    }
    return list;
}

static json_t *with_evidence(struct writer *writer, json_t *object, struct evidence evidence)
{
    json_put(writer->pool, object, "evidence", json_pack("s?", evidence.summary));
    if (writer->explain) {
        json_put(writer->pool, object, "detail", json_pack("s?", evidence.detail));
        json_put(writer->pool, object, "remedy", json_pack("s?", evidence.remedy));
    }
    return object;
}

static const char *name_of(const struct writer *writer, size_t device)
{
    return writer->machine->devices[device].name;
}

static json_t *names(struct writer *writer, const struct device_set *devices)
{
    return json_device_names(writer->pool, writer->machine, devices);
}

static json_t *node_id(const struct writer *writer, size_t node)
{
    return node == NO_INDEX ? json_null() : json_integer(writer->machine->nodes[node].id);
}

static json_t *with_rates(struct writer *writer, json_t *object, const struct solo_rates *rates)
{
    json_put(writer->pool, object, "h2d_gb_per_s", json_figure(rates->h2d));
    json_put(writer->pool, object, "d2h_gb_per_s", json_figure(rates->d2h));
    json_put(writer->pool, object, "loop_gb_per_s", json_figure(rates->loop));
    json_put(writer->pool, object, "ping_ns", json_figure(rates->ping_ns));
    return object;
}

static json_t *describe_node(struct writer *writer, size_t index)
{
    const struct node *node = &writer->machine->nodes[index];
    return json_pack("{si so ss}", "id", node->id, "socket", whole(node->socket), "cpus",
                     node->cpus);
}

static json_t *describe_cpu_domain(struct writer *writer, size_t index)
{
    const struct cpu_domains *domains = &writer->topology->cpu_domains;
    return json_pack("{ss sb}", "cpus", id_set_list(&domains->cpus[index], writer->pool),
                     "is_socket",
                     memory_shows_sockets(domains) || topology_uses_domains(writer->topology));
}

static json_t *describe_pcie(struct pcie_state state)
{
    return json_pack("{so so}", "generation", whole(state.generation ? state.generation : UNKNOWN),
                     "width", whole(state.width ? state.width : UNKNOWN));
}

static void put_own_links(struct writer *writer, json_t *object, const struct device *device)
{
    const struct device_link link = device_link_of(device);
    json_put(writer->pool, object, "pcie", describe_pcie(link.now));
    json_put(writer->pool, object, "pcie_max", describe_pcie(link.max));
    json_put(writer->pool, object, "host_link", json_pack("s?", link.host_link));
    json_put(writer->pool, object, "port_gbit_per_s",
             link.port_gbit_per_s > 0 ? json_figure(link.port_gbit_per_s) : json_null());
    const int gpudirect = device_fact_number(device, FACT_GPUDIRECT_ENABLED);
    json_put(writer->pool, object, "gpudirect_enabled",
             boolean_if(gpudirect != UNKNOWN, gpudirect));
}

static json_t *describe_device(struct writer *writer, size_t index)
{
    const struct device *device = &writer->machine->devices[index];
    const struct device_answer *answer = &writer->topology->devices[index];
    json_t *object =
        json_pack("{ss ss ss? so so ss? ss? so sb}", "name", device->name, "kind",
                  device_kind_name(device->kind), "bus_id", device->bus_id, "node",
                  node_id(writer, answer->node), "socket", whole(answer->socket), "model",
                  device->model, "uuid", device->uuid, "ordinal", whole(device->ordinal), "slow",
                  device_set_has(&writer->input->judgement.slow, index));
    json_put(writer->pool, object, "cpu_domain", json_index(answer->cpu_domain));
    with_rates(writer, object, &answer->best);
    json_put(writer->pool, object, "two_way_h2d_gb_per_s", json_figure(answer->two_way.h2d));
    json_put(writer->pool, object, "two_way_d2h_gb_per_s", json_figure(answer->two_way.d2h));
    put_own_links(writer, object, device);
    json_put(writer->pool, object, "local_gb_per_s", json_figure(answer->local_copy));
    if (writer->explain) {
        json_t *nodes = json_array();
        for (size_t node = 0; node < writer->machine->node_count; node++)
            json_append(writer->pool, nodes,
                        with_rates(writer, json_pack("{so}", "node", node_id(writer, node)),
                                   &answer->by_node[node]));
        json_put(writer->pool, object, "by_node", nodes);
    }
    return with_evidence(writer, object, home_evidence(writer->input, index, writer->pool));
}

static json_t *describe_group(struct writer *writer, size_t index)
{
    const struct group *group = &writer->topology->groups[index];
    json_t *object = json_pack(
        "{so so ss so sb sb}", "members", names(writer, &group->members), "gb_per_s",
        json_figure(group->gb_per_s), "kind", group->kind == GROUP_CARD ? "card" : "uplink",
        "parent", json_index(group->parent), "rate_from_loopback", group->rate_from_loopback,
        "maybe_host_limit", group->maybe_host_limit);
    return with_evidence(writer, object, group_evidence(writer->input, group, writer->pool));
}

static json_t *describe_undetermined(struct writer *writer, size_t a, size_t b)
{
    if (topology_pair(writer->topology, a, b)->sharing != SHARING_UNDETERMINED)
        return json_null();
    return json_pack("[ss]", name_of(writer, a), name_of(writer, b));
}

static json_t *describe_sharing(struct writer *writer, size_t a, size_t b)
{
    static const char *const NAMES[] = {"undetermined", "apart", "shared"};
    const struct pair_answer *pair = topology_pair(writer->topology, a, b);
    json_t *object = json_pack(
        "{ss ss ss so so so}", "a", name_of(writer, a), "b", name_of(writer, b), "sharing",
        NAMES[pair->sharing], "overlap", json_figure(pair->overlap), "together_gb_per_s",
        json_figure(pair->together), "bound_gb_per_s", json_figure(pair->bound));
    return with_evidence(writer, object, pair_evidence(writer->input, a, b, writer->pool));
}

static json_t *describe_link(struct writer *writer, size_t a, size_t b)
{
    const struct peer_link *forward = topology_link(writer->topology, a, b);
    const struct peer_link *back = topology_link(writer->topology, b, a);
    const struct peer_link *link = forward->kind != LINK_NONE ? forward : back;
    if (link->kind == LINK_NONE)
        return json_null();
    json_t *object =
        json_pack("{ss ss ss? so so sb}", "a", name_of(writer, a), "b", name_of(writer, b), "kind",
                  link_kind_name(link->kind), "gb_per_s",
                  json_figure(topology_link_rate(writer->topology, a, b)), "links",
                  whole(link->link_count), "slow", link_is_slow(&writer->input->judgement, a, b));
    return with_evidence(writer, object, link_evidence(link, writer->pool));
}

static json_t *gpu_and_nic(struct writer *writer, size_t a, size_t b)
{
    const bool gpu_first = is_gpu(writer->machine, a);
    return json_pack("{ss ss}", "gpu", name_of(writer, gpu_first ? a : b), "nic",
                     name_of(writer, gpu_first ? b : a));
}

static json_t *describe_gpudirect(struct writer *writer, size_t a, size_t b)
{
    const struct gpudirect *reads = &topology_pair(writer->topology, a, b)->gpudirect;
    if (!gpudirect_is_measured(reads))
        return json_null();
    json_t *object = gpu_and_nic(writer, a, b);
    json_put(writer->pool, object, "gb_per_s", json_figure(reads->gb_per_s));
    json_put(writer->pool, object, "ns", json_figure(reads->ns));
    json_put(writer->pool, object, "direct",
             boolean_if(reads->path != GPUDIRECT_UNDETERMINED, reads->path == GPUDIRECT_DIRECT));
    return object;
}

static json_t *describe_gpudirect_failure(struct writer *writer, size_t a, size_t b)
{
    return topology_pair(writer->topology, a, b)->gpudirect.failed ? gpu_and_nic(writer, a, b)
                                                                   : json_null();
}

static json_t *describe_nearest_nic(struct writer *writer, size_t gpu)
{
    const size_t nic = writer->topology->devices[gpu].gpudirect_nic;
    return nic == NO_INDEX ? json_null() : describe_gpudirect(writer, gpu, nic);
}

static json_t *describe_path(struct writer *writer, size_t a, size_t b)
{
    const struct claimed_pair *pair = claim_pair(writer->input->claim, a, b);
    return json_pack(
        "{ss ss ss? sb so}", "a", name_of(writer, a), "b", name_of(writer, b), "path",
        pair->path == PATH_UNKNOWN ? NULL : path_class_name(pair->path), "inside_socket",
        pair->inside_socket, "peer_access",
        boolean_if(pair->access != PEER_ACCESS_UNSTATED, pair->access == PEER_ACCESS_GRANTED));
}

static json_t *describe_limit(struct writer *writer, size_t index)
{
    static const char *const KINDS[] = {"memory", "socket-link", "socket"};
    static const char *const DIRECTIONS[] = {"h2d", "d2h", "both"};
    const struct host_limit *limit = &writer->topology->limits[index];
    return json_pack("{ss so so ss so}", "kind", KINDS[limit->kind], "members",
                     names(writer, &limit->members), "node", node_id(writer, limit->node),
                     "direction", DIRECTIONS[limit->direction], "gb_per_s",
                     json_figure(limit->gb_per_s));
}

static json_t *describe_fit(const struct fit_summary *fit)
{
    return json_pack("{sI sI sI sI}", "trials", (json_int_t)fit->trial_count, "unexplained",
                     (json_int_t)fit->unexplained_count, "drifted", (json_int_t)fit->drifted_count,
                     "unchecked", (json_int_t)fit->unchecked_count);
}

static json_t *describe_finding(struct writer *writer, size_t index)
{
    const struct finding *finding = &writer->input->judgement.findings[index];
    return json_pack("{ss ss so ss}", "kind", finding_kind_name(finding->is.kind), "verdict",
                     verdict_name(finding->is.verdict), "devices", names(writer, &finding->devices),
                     "text", finding->text);
}

/* The leading one, and then the other tools'. */
static json_t *describe_output(struct writer *writer, size_t index)
{
    const struct other_tool *other = index > 0 ? &writer->input->others[index - 1] : NULL;
    const struct input *output = other ? &other->input : writer->input;
    const char *problem = other ? other->problem : NULL;
    const bool is_one_of_several = writer->input->other_count > 0;
    return json_pack("{ss so so so ss?}", "tool",
                     output->origin.tool ? output->origin.tool : "topo-measure", "run",
                     json_index(is_one_of_several ? output->origin.number : NO_INDEX), "line",
                     json_index(is_one_of_several ? output->origin.line : NO_INDEX), "gpus",
                     json_index(problem ? NO_INDEX : device_set_count(&output->topology.gpus)),
                     "problem", problem);
}

static void put_verdict(struct writer *writer, json_t *root)
{
    const char *reason = verdict_reason(writer->input, writer->pool);
    json_put(writer->pool, root, "verdict",
             json_string(verdict_name(judgement_verdict(&writer->input->judgement))));
    json_put(writer->pool, root, "verdict_reason", json_pack("s?", *reason ? reason : NULL));
    const char *device_names[MAX_DEVICES];
    FOR_EACH_DEVICE (device, &writer->topology->all)
        device_names[device] = writer->machine->devices[device].name;
    json_put(writer->pool, root, "checks",
             json_checks(writer->pool, &writer->input->judgement, TOPIC_SHAPE, device_names,
                         gpudirect_untried_reason(writer->topology)));
}

int report_write_json(const struct input *input, bool explain, FILE *stream, struct error *error)
{
    static const char *const FABRICS[] = {NULL, "none", "mesh", "switch"};
    const struct topology *topology = &input->topology;
    const struct machine *machine = topology->machine;
    struct pool pool = {0};
    struct writer writer = {input, topology, machine, explain, &pool};
    json_t *root = json_pack(
        "{si ss ss? ss? ss? so}", "format", JSON_FORMAT, "source", source_name(machine->source),
        "host", machine_fact(machine, "host"), "sku", machine_fact(machine, "sku"), "status",
        machine_fact(machine, "status"), "noise", json_figure(topology->noise));
    put_verdict(&writer, root);
    json_put(&pool, root, "inputs", list_items(&writer, 1 + input->other_count, describe_output));
    json_put(&pool, root, "nodes", list_items(&writer, machine->node_count, describe_node));
    json_put(&pool, root, "cpu_domains",
             list_items(&writer, topology->cpu_domains.count, describe_cpu_domain));
    json_put(&pool, root, "devices", list_items(&writer, machine->device_count, describe_device));
    json_put(&pool, root, "groups", list_items(&writer, topology->group_count, describe_group));
    json_put(&pool, root, "undetermined", list_pairs(&writer, describe_undetermined));
    json_put(&pool, root, "limits", list_items(&writer, topology->limit_count, describe_limit));
    json_put(&pool, root, "fit", describe_fit(&topology->fit));
    json_put(&pool, root, "fabric", json_pack("s?", FABRICS[topology->fabric]));
    json_put(&pool, root, "peer_links", list_pairs(&writer, describe_link));
    json_put(&pool, root, "gpudirect",
             list_items(&writer, machine->device_count, describe_nearest_nic));
    json_put(&pool, root, "gpudirect_pairs", list_pairs(&writer, describe_gpudirect));
    json_put(&pool, root, "gpudirect_failures", list_pairs(&writer, describe_gpudirect_failure));
    json_put(&pool, root, "gpudirect_untried", json_pack("s?", gpudirect_untried(topology, &pool)));
    json_put(&pool, root, "gpudirect_cut_off", json_boolean(topology->gpudirect.cut_off));
    json_put(&pool, root, "findings",
             list_items(&writer, input->judgement.finding_count, describe_finding));
    if (input->claim)
        json_put(&pool, root, "paths", list_pairs(&writer, describe_path));
    if (explain)
        json_put(&pool, root, "pairs", list_pairs(&writer, describe_sharing));

    json_print(&pool, root, stream);
    return writer_finish(&pool, error);
}
