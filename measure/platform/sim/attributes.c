#include "measure/platform/sim/attributes.h"

#include "data/lib/options.h"
#include "data/lib/starts_with.h"
#include "measure/platform/sim/model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char PREFIX[] = "sim_";

#define NUMBER(field, min, max)                                                                    \
#field, SIM_NUMBER, offsetof(struct sim_options, field), min, max, NULL
#define RATE(field) NUMBER(field, 0.001, 1e5)
#define CHOICE(field, choices)                                                                     \
#field, SIM_CHOICE, offsetof(struct sim_options, field), 0, 0, choices
#define TEXT(field) #field, SIM_TEXT, offsetof(struct sim_options, field), 0, 0, NULL

const struct sim_attribute sim_system_attributes[] = {
    {NUMBER(far_penalty, 0, 0.9)},
    {NUMBER(far_latency, 0, 1)},
    {NUMBER(sibling_penalty_share, 0, 1)},
    {NUMBER(sibling_latency_share, 0, 1)},
    {NUMBER(duplex_loss, 0, 0.5)},
    {NUMBER(d2h_weight, 0.01, 100)},
    {NUMBER(far_interference, 0, 0.9)},
    {NUMBER(split_d2h_loss, 0, 0.99)},
    {NUMBER(load_gain, 0, 1)},
    {NUMBER(time_slicing, 1, 100)},
    {NUMBER(fill, 0.1, 1)},
    {NUMBER(d2h_ratio, 0.1, 10)},
    {NUMBER(cache_mib, 1, 65536)},
    {"threads_per_core", SIM_INTEGER, offsetof(struct sim_options, threads_per_core), 1, 2, NULL},
    {"chiplet_cores", SIM_INTEGER, offsetof(struct sim_options, chiplet_cores), 0, 64, NULL},
    {RATE(memory_gb_per_s)},
    {RATE(socket_gb_per_s)},
    {RATE(h2d_limit_gb_per_s)},
    {RATE(d2h_limit_gb_per_s)},
    {RATE(queue_pair_gb_per_s)},
    {RATE(peer_link_gb_per_s)},
    {CHOICE(hidden_nodes, "no|one|spread")},
    {CHOICE(sysfs, "flat|tree")},
    {CHOICE(numa_node, "auto|unknown|zero|true|wrong")},
    {CHOICE(pcie_peer, "auto|none|socket|all")},
    {CHOICE(gpu_order, "fastest|reversed")},
    {CHOICE(platform, "auto|vm|metal|grace")},
    {TEXT(product)},
    {TEXT(cpu_name)},
    {TEXT(gpu_name)},
    {0},
};

const struct sim_attribute *sim_find_attribute(const struct sim_attribute *table, const char *name)
{
    for (; table->name; table++)
        if (strcmp(table->name, name) == 0)
            return table;
    return NULL;
}

static int set_number(const struct sim_attribute *attribute, void *field, const char *text,
                      struct error *error)
{
    const bool whole = attribute->type == SIM_INTEGER;
    char *end;
    const double value = strtod(text, &end);

    if (end == text || *end || !(value >= attribute->min && value <= attribute->max) ||
        (whole && value != floor(value)))
        return fail(error, "%s must be a %snumber from %g to %g, not '%s'", attribute->name,
                    whole ? "whole " : "", attribute->min, attribute->max, text);
    if (whole)
        *(int *)field = (int)value;
    else
        *(double *)field = value;
    return 0;
}

int sim_set_attribute(const struct sim_attribute *attribute, void *target, const char *text,
                      struct error *error)
{
    void *field = (char *)target + attribute->offset;

    if (attribute->type == SIM_FLAG) {
        *(bool *)field = true;
        return text ? fail(error, "%s takes no value; leave it out", attribute->name) : 0;
    }
    if (!text)
        return fail(error, "%s needs a value; add =VALUE", attribute->name);
    switch (attribute->type) {
    case SIM_CHOICE:
        if (options_find_choice(attribute->choices, text, field))
            return 0;
        return fail(error, "%s must be one of %s, not '%s'", attribute->name, attribute->choices,
                    text);
    case SIM_TEXT:
        *(const char **)field = text;
        return 0;
    case SIM_ID_LIST:
        if (!id_set_parse_list(field, text) || id_set_count(field) == 0)
            return fail(error, "%s must be a list such as 0-3,8, not '%s'", attribute->name, text);
        return 0;
    default:
        return set_number(attribute, field, text, error);
    }
}

int sim_read_attributes(const struct sim_attribute *table, const struct xml_element *element,
                        void *target, struct error *error)
{
    for (const char **pair = element->attributes; *pair; pair += 2) {
        if (strncmp(pair[0], PREFIX, sizeof PREFIX - 1) != 0)
            continue;
        const struct sim_attribute *attribute =
            sim_find_attribute(table, pair[0] + sizeof PREFIX - 1);

        if (!attribute)
            return fail(error, "line %lu: this <%s> takes no %s; remove it or mend its spelling",
                        element->line, element->name, pair[0]);
        if (sim_set_attribute(attribute, target, pair[1], error) != 0)
            return fail_within(error, "line %lu: %s", element->line, PREFIX);
    }
    return 0;
}

long sim_xml_number(const struct xml_element *element, const char *name, long otherwise)
{
    const char *text = element ? xml_attribute(element, name) : NULL;
    char *end;

    if (!text)
        return otherwise;
    const long value = strtol(text, &end, starts_with(text, "0x") ? 16 : 10);

    return end == text || *end ? otherwise : value;
}
