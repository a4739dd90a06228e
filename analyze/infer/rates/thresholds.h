/* The numbers that several steps of the inference share. Each of the others stands in its step. */
#ifndef TOPO_THRESHOLDS_H
#define TOPO_THRESHOLDS_H

/* A difference of this many standard errors is no noise: 1 in 30,000. */
static const double SURE_SIGMAS = 4;
/* Within this many, two rates agree: equal ones do so 99 times in 100. */
static const double LIKELY_SIGMAS = 2.5;
/* The highest of some hundred like values lies this many standard errors above the rest. */
static const double LUCKY_SIGMAS = 3;
/* The usual confidence bound, of 95%. */
static const double BOUND_SIGMAS = 2;
/* Rates that should be equal differ this much on real hosts, however often they are measured. */
static const double RATE_TOLERANCE = 0.02;

/* In units of log likelihood: what one more uplink, or one change over time, must explain. */
static const double PRICE = 12;
/* Another model that is no more than this much worse leaves its differences undetermined. */
static const double DOUBT = 5;

/* One link's rate varies by this ratio with the direction and with who uses it, and a device alone
 * reaches this near to it. So do healthy siblings and healthy nodes to each other. */
static const double LINK_VARIATION = 1.14;
/* By this ratio a device is slow against its siblings, and a link is wider than the fastest device
 * needs: so two are apart once any link above both must be that wide. */
static const double MATERIAL = 1.25;
/* No uplink is known that carries more than this many times its fastest device's rate. */
static const double WIDEST_UPLINK = 3.5;

#endif
