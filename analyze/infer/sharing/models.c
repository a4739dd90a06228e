/* What a model costs, the changes that can be made to it, and the rules that every model obeys. */
#include "analyze/infer/sharing/fit.h"

#include <math.h>
#include <string.h>

/* A limit costs this share of an uplink. One is then cheaper and two are dearer, so an uplink must
 * show in both directions. */
static const double LIMIT_PRICE_SHARE = 0.75;
/* Some large set fits any crowd that dipped, so each member beyond two halves the prior odds (0.1
 * to 0.5 points). */
static const double MEMBER_PRICE = M_LN2;

void model_copy(struct model *to, const struct model *from)
{
    to->count = from->count;
    memcpy(to->resources, from->resources, from->count * sizeof *from->resources);
}

void model_copy_without(struct model *to, const struct model *from, size_t index)
{
    if (to != from)
        model_copy(to, from);
    to->resources[index] = to->resources[--to->count];
}

/* The search pays DOUBT less than the full price, so that it keeps an uplink that nearly pays. */
double model_price(struct fit *fit, const struct model *model)
{
    double price = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct resource *resource = &model->resources[i];
        const size_t count = device_set_count(&resource->members);
        if (!is_movable(resource) || count < 2)
            continue;
        const double own = PRICE - DOUBT + MEMBER_PRICE * (double)(count - 2);
        if (resource->kind == RESOURCE_LIMIT)
            price += LIMIT_PRICE_SHARE * own;
        else
            price += fit_width(fit, *resource) > WIDEST_UPLINK ? own + PRICE : own;
    }
    return price;
}

bool homes_agree(const struct fit *fit, const struct device_set *devices)
{
    const struct home home = home_of(fit->topology, devices);
    return !home.nodes_differ && !home.sockets_differ;
}

struct device_set take_one_home(const struct fit *fit, struct device_set *rest)
{
    struct device_set taken = {0};
    FOR_EACH_DEVICE (device, rest) {
        device_set_add(&taken, device);
        if (!homes_agree(fit, &taken))
            device_set_remove(&taken, device);
    }
    device_set_subtract(rest, &taken);
    return taken;
}

struct device_set with_their_socket(const struct fit *fit, struct device_set devices)
{
    const int socket = home_of(fit->topology, &devices).socket;
    for (size_t device = 0; socket != UNKNOWN && device < fit->device_count; device++)
        if (fit->topology->devices[device].socket == socket)
            device_set_add(&devices, device);
    return devices;
}

static bool is_possible(const struct fit *fit, const struct resource *resource)
{
    if (is_link(resource))
        return homes_agree(fit, &resource->members);
    const struct device_set whole = with_their_socket(fit, resource->members);
    return device_set_equal(&whole, &resource->members) &&
           !home_of(fit->topology, &whole).sockets_differ;
}

bool model_add(const struct fit *fit, struct model *model, struct resource resource)
{
    if (!is_link(&resource))
        resource.members = with_their_socket(fit, resource.members);
    for (size_t i = 0; i < model->count;) {
        const struct resource *other = &model->resources[i++];
        if (device_sets_cross(&resource.members, &other->members) &&
            (is_link(other) || !is_link(&resource))) {
            device_set_unite(&resource.members, &other->members);
            i = 0;
        }
    }
    for (size_t i = 0; i < model->count; i++) {
        const struct resource *other = &model->resources[i];
        if (is_link(other) == is_link(&resource) && other->index == resource.index &&
            device_set_equal(&other->members, &resource.members))
            return false;
    }
    if (model->count == COUNT_OF(model->resources) || !is_possible(fit, &resource))
        return false;
    model->resources[model->count++] = resource;
    return true;
}

bool model_insert(const struct fit *fit, struct model *model, struct device_set members)
{
    struct device_set around = members;
    for (size_t i = 0; i < model->count; i++) {
        struct resource *other = &model->resources[i];
        if (other->kind == RESOURCE_UPLINK && device_sets_cross(&members, &other->members)) {
            device_set_unite(&around, &other->members);
            device_set_subtract(&other->members, &members);
        }
    }
    return model_add(fit, model, uplink_over(around)) &&
           model_add(fit, model, uplink_over(members));
}

bool model_move(const struct fit *fit, struct model *model, size_t index, struct device_set block)
{
    const struct resource target = model->resources[index];
    const bool leaves = device_set_within(&block, &target.members);
    if (device_set_within(&target.members, &block))
        return false;
    for (size_t i = 0; i < model->count; i++) {
        struct resource *resource = &model->resources[i];
        const struct device_set before = resource->members;
        if (!is_movable(resource) || device_set_within(&before, &block))
            continue;
        if (!leaves && device_set_within(&target.members, &before))
            device_set_unite(&resource->members, &block);
        else if (!leaves || i == index ||
                 (is_link(resource) && device_set_within(&before, &target.members)))
            device_set_subtract(&resource->members, &block);
        if (!device_set_equal(&before, &resource->members) && !is_possible(fit, resource)) {
            if (is_link(resource) || i == index)
                return false;
            resource->members = before; /* a socket keeps its devices */
        }
    }
    return true;
}

void model_add_groups(struct model *model, const struct topology *topology)
{
    for (size_t i = 0; i < topology->group_count; i++)
        if (!topology->groups[i].maybe_host_limit)
            model->resources[model->count++] = uplink_over(topology->groups[i].members);
}

size_t model_parts(const struct model *model, struct device_set devices, struct device_set *parts)
{
    size_t count = 0;
    FOR_EACH_DEVICE (device, &devices) {
        struct device_set *part = &parts[count++];
        *part = device_set_of(device);
        for (size_t i = 0; i < model->count; i++) {
            const struct device_set *members = &model->resources[i].members;
            if (is_link(&model->resources[i]) && device_set_within(part, members) &&
                device_set_within(members, &devices))
                *part = *members;
        }
        device_set_subtract(&devices, part);
    }
    return count;
}
