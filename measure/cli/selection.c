#include "measure/cli/selection.h"

#include "data/lib/facts.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A GPU goes by name, number or range of numbers; a NIC by its port's name or its device's. */
static bool names_device(const char *item, const struct device *device)
{
    struct id_set numbers = {0};
    struct bus_id id, own;
    if (bus_id_parse(&id, item))
        return bus_id_parse(&own, device->bus_id) && bus_id_compare(&id, &own) == 0;
    if (device->kind == DEVICE_GPU)
        return strcasecmp(item, device->name) == 0 ||
               (id_set_parse_list(&numbers, item) &&
                id_set_has(&numbers, (int)strtol(device->name + strlen("GPU"), NULL, 10)));
    char with_port[2 * NAME_SIZE];
    SET_TEXT(with_port, "%s:%d", device->verbs_name, device->port);
    return strcmp(item, device->verbs_name) == 0 || strcmp(item, with_port) == 0;
}

/* The user's choice comes before any other reason, or a port that is down would still be a fault.
 */
static void leave_out(struct inventory *inventory, struct device *device, const char *option)
{
    if (device->off_network)
        return;
    device->off_network = true;
    inventory_omit_device(inventory, device, "");
    for (size_t i = 0; i < inventory->omission_count; i++) {
        struct omission *omission = &inventory->omissions[i];
        if (strcmp(omission->name, device->name) == 0) {
            const struct omission before = *omission;
            SET_TEXT(omission->reason, REASON_LEFT_OUT "%s%s%s", option,
                     *before.reason ? "; also, " : "", before.reason);
            omission->requested = true;
        }
    }
}

static int choose(struct inventory *inventory, enum device_kind kind, const char *option,
                  const char *list, struct error *error)
{
    if (!list || strcmp(list, "all") == 0)
        return 0;
    const struct device_set all = inventory_of_kind(inventory, kind);
    struct device_set left_out = all;
    for (const char *rest = strcmp(list, "none") == 0 ? NULL : list; rest;) {
        char item[TEXT_SIZE];
        const char *comma = strchr(rest, ',');
        SET_TEXT(item, "%.*s", (int)strcspn(rest, ","), rest);
        rest = comma ? comma + 1 : NULL;
        bool found = false;
        FOR_EACH_DEVICE (i, &all) {
            if (names_device(item, &inventory->devices[i])) {
                found = true;
                device_set_remove(&left_out, i);
            }
        }
        if (!found)
            return fail(error, "%s: this machine has no %s '%s'; --list shows what it has", option,
                        DEVICE_TRAITS[kind].title, item);
    }
    FOR_EACH_DEVICE (i, &left_out)
        leave_out(inventory, &inventory->devices[i], option);
    return 0;
}

static int choose_port(struct inventory *inventory, int64_t port, struct error *error)
{
    const struct device_set nics = inventory_of_kind(inventory, DEVICE_NIC);
    bool found = false;
    FOR_EACH_DEVICE (i, &nics) {
        found |= inventory->devices[i].port == port;
        if (inventory->devices[i].port != port)
            leave_out(inventory, &inventory->devices[i], "--device_port");
    }
    return found ? 0
                 : fail(error, "--device_port: no NIC has a port %d; --list shows the ports",
                        (int)port);
}

int selection_apply(const struct settings *settings, struct inventory *inventory,
                    struct error *error)
{
    if (choose(inventory, DEVICE_GPU, "--gpus", settings->gpus, error) < 0 ||
        choose(inventory, DEVICE_NIC, "--nics", settings->nics, error) < 0 ||
        choose(inventory, DEVICE_NIC, "--device", settings->device, error) < 0)
        return -1;
    return settings->port == AUTOMATIC ? 0 : choose_port(inventory, settings->port, error);
}
