#include "measure/network/roster.h"

#include "data/lib/pool.h"

#include <stdlib.h>

static int by_position(const void *left, const void *right)
{
    const struct device *a = *(const struct device *const *)left;
    const struct device *b = *(const struct device *const *)right;
    struct bus_id first = {0}, second = {0};
    bus_id_parse(&first, a->bus_id);
    bus_id_parse(&second, b->bus_id);
    const int order = bus_id_compare(&first, &second);
    return order ? order : strverscmp(a->name, b->name);
}

void host_card_list_ports(struct host_card *card, const struct inventory *inventory)
{
    const struct device *ports[MAX_DEVICES];
    const struct device_set nics = inventory_of_kind(inventory, DEVICE_NIC);
    size_t count = 0;
    FOR_EACH_DEVICE (i, &nics)
        if (!inventory->devices[i].off_network)
            ports[count++] = &inventory->devices[i];
    qsort(ports, count, sizeof(const struct device *), by_position);
    for (card->port_count = 0; card->port_count < count && card->port_count < MAX_HOST_PORTS;
         card->port_count++)
        SET_TEXT(card->ports[card->port_count].name, "%s", ports[card->port_count]->name);
}

static bool has_namesake(const struct roster *roster, size_t host)
{
    for (size_t other = 0; other < roster->host_count; other++)
        if (other != host && strcmp(roster->hosts[other].name, roster->hosts[host].name) == 0)
            return true;
    return false;
}

void roster_settle(struct roster *roster, bool anonymous)
{
    for (size_t host = roster->host_count; host-- > 0;) {
        struct host_card *card = &roster->hosts[host];
        if (card->joined)
            roster->launch = card->nonce;
        if (anonymous || !card->name[0] || (!card->joined && has_namesake(roster, host)))
            SET_TEXT(card->name, "rank-%zu", host);
    }
}
