/* Do the rates fit the claimed PCIe links, and would NCCL read their speeds as they are meant? */
#include "analyze/judge/claims/rules.h"
#include "data/lib/starts_with.h"

#include <math.h>
#include <string.h>

/* Packet overhead keeps real rates a tenth below the wire's; this only absorbs rounding. */
static const double WIRE_SLACK = 0.02;
/* Standard deviations of one round's noise that a rate must clear. */
static const double NOISE_SIGMAS = 2;
/* Healthy links give 0.70 to 0.91 of their wire rate, so one of half the speed under 0.48. */
static const double HALF_SPEED_SHARE = 0.48;
/* The shares of a wire rate that healthy links give: from 11 of 15.75 to 57 of 63 GB/s. */
static const double WORST_SHARE = 0.68, BEST_SHARE = 0.92;

enum {
    NEWEST_GENERATION = 6,
};

struct stated_link {
    double gb_per_s; /* on the wire */
    const char *name;
};

/* The narrowest link that a claim puts between a device and the host. */
struct bottleneck {
    struct stated_link most; /* NAN if no link has a speed */
    struct stated_link now;  /* the same at the links' present speeds; NAN unless each has one */
    enum link_place place;
};

static double noise_margin(const struct check *check)
{
    return isnan(check->measured->noise) ? 0 : NOISE_SIGMAS * check->measured->noise;
}

double check_ceiling(const struct check *check, double wire_gb_per_s)
{
    return wire_gb_per_s * (1 + WIRE_SLACK + noise_margin(check));
}

bool check_falls_short(const struct check *check, double gb_per_s, double wire_gb_per_s)
{
    return gb_per_s * (1 + noise_margin(check)) < HALF_SPEED_SHARE * wire_gb_per_s;
}

static struct stated_link stated(struct check *check, const char *speed, int width)
{
    return (struct stated_link){claimed_gb_per_s(speed, width),
                                claimed_link_name(speed, width, &check->pool)};
}

static struct bottleneck find_bottleneck(struct check *check, const struct claim *claim,
                                         size_t index)
{
    const struct device *device = &claim->machine.devices[index];
    const struct stated_link to_cpu = {claim->details[index].host_link_gb_per_s, NULL};
    if (to_cpu.gb_per_s > 0)
        return (struct bottleneck){to_cpu, to_cpu, LINK_TO_CPU};
    const struct stated_link own =
        stated(check, device->claimed_link_speed, device->claimed_link_width);
    struct bottleneck narrowest = {own, own, LINK_OF_DEVICE};
    /* An idle GPU lowers its link, so in sysfs only the maximum bounds a rate from above. */
    if (claim->format == CLAIM_SYSFS) {
        narrowest.most =
            stated(check, device->claimed_max_link_speed, device->claimed_max_link_width);
        narrowest.now.gb_per_s = device->claimed_link_width > 0 ? own.gb_per_s : NAN;
    }
    for (size_t at = claim->switch_of[index]; at != NO_INDEX; at = claim->switches[at].parent) {
        const struct stated_link above =
            stated(check, claim->switches[at].link_speed, claim->switches[at].link_width);
        if (isnan(above.gb_per_s))
            narrowest.now.gb_per_s = NAN;
        else if (!(above.gb_per_s >= narrowest.most.gb_per_s))
            narrowest = (struct bottleneck){
                above, isnan(narrowest.now.gb_per_s) ? narrowest.now : above, LINK_OF_SWITCH};
    }
    return narrowest;
}

/* The first generation that carries the rate, and negative if it would give more; 0 for none. */
static int fitting_generation(const struct check *check, double gb_per_s)
{
    for (int generation = 1; generation <= NEWEST_GENERATION; generation++) {
        const double wire = pcie_state_gb_per_s((struct pcie_state){generation, PCI_FULL_WIDTH});
        if (gb_per_s <= BEST_SHARE * wire * (1 + noise_margin(check)))
            return gb_per_s < WORST_SHARE * wire ? -generation : generation;
    }
    return 0;
}

static enum line_code judge_rate(const struct check *check, size_t device,
                                 const struct bottleneck *link)
{
    const struct device_answer *answer = &check->measured->devices[device];
    const double rate = best_host_rate(check->measured, device);
    if (isnan(rate))
        return LINE_NO_HOST_RATE;
    if (rate > check_ceiling(check, link->most.gb_per_s))
        return link->place == LINK_TO_CPU                 ? LINE_ABOVE_NOMINAL
               : device_set_has(&check->off_pcie, device) ? LINE_MAYBE_OFF_PCIE
                                                          : LINE_FASTER_THAN_LINK;
    if (check_falls_short(check, rate, link->now.gb_per_s))
        return answer->held_back && !answer->narrow_uplink             ? LINE_HELD_BY_HOST
               : !is_gpu(check->machine, device)                       ? LINE_LOOPBACK_BELOW_LINK
               : device_set_has(&check->input->judgement.slow, device) ? LINE_SLOWER_THAN_SIBLINGS
                                                                       : LINE_SLOWER_THAN_LINK;
    if (check_falls_short(check, rate, link->most.gb_per_s))
        return isnan(link->now.gb_per_s) ? LINE_PATH_SPEED_UNKNOWN : LINE_BELOW_MAXIMUM;
    return LINE_RIGHT_SPEED;
}

static void check_speed(struct check *check, size_t device, const struct bottleneck *link)
{
    struct claim_line line = {.devices = device_set_of(device), .claimed = (int)link->place};
    if (check->input->claim) {
        const struct bottleneck other = find_bottleneck(check, check->input->claim, device);
        line.code = isnan(other.most.gb_per_s) ? LINE_NO_SPEED_GIVEN
                    : fabs(other.most.gb_per_s / link->most.gb_per_s - 1) > WIRE_SLACK
                        ? LINE_SPEEDS_DIFFER
                        : LINE_SAME_SPEED;
        line.other_quote = other.most.name, line.found = (int)other.place;
    } else {
        line.code = judge_rate(check, device, link);
        line.low = line.high = best_host_rate(check->measured, device);
        line.found = fitting_generation(check, line.low);
    }
    const bool is_slower =
        line.code == LINE_SLOWER_THAN_LINK || line.code == LINE_SLOWER_THAN_SIBLINGS;
    line.rate = is_slower ? link->now.gb_per_s : link->most.gb_per_s;
    line.quote = is_slower ? link->now.name : link->most.name;
    check_add(check, line.code <= LINE_SPEEDS_DIFFER
                         ? line
                         : (struct claim_line){.code = line.code, .devices = line.devices});
}

static void check_spelling(struct check *check, size_t device, const char *speed)
{
    if (speed && pci_parse_speed(speed) != nccl_read_speed(speed))
        check_add(check,
                  (struct claim_line){LINE_MISREAD_SPEED, device_set_of(device), .quote = speed});
}

void check_speeds(struct check *check)
{
    const struct claim *claim = check->claim;
    FOR_EACH_DEVICE (i, &check->listed) {
        const struct device *device = &claim->machine.devices[check->counterpart[i]];
        const struct bottleneck link = find_bottleneck(check, claim, check->counterpart[i]);
        if (!isnan(link.most.gb_per_s) || !isnan(link.now.gb_per_s))
            check_speed(check, i, &link);
        check_spelling(check, i,
                       claim->format == CLAIM_SYSFS ? device->claimed_max_link_speed
                                                    : device->claimed_link_speed);
        /* NCCL fills an absent speed in from sysfs, where a made-up switch has none. */
        for (size_t at = claim->switch_of[check->counterpart[i]]; at != NO_INDEX;
             at = claim->switches[at].parent) {
            const struct claimed_switch *bridge = &claim->switches[at];
            const bool is_made_up = starts_with(bridge->bus_id, "ffff:");
            check_spelling(check, i, bridge->link_speed || !is_made_up ? bridge->link_speed : "");
        }
    }
}
