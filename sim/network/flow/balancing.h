/* What adaptive routing settles on: a weight for each port, by which switches and NICs split their
 * traffic. A port's weight falls for as long as it is overloaded, as its queue would grow, and
 * recovers when it is not. Private to this folder. */
#ifndef WEFT_NETWORK_FLOW_BALANCING_H
#define WEFT_NETWORK_FLOW_BALANCING_H

#include "network/flow/spreading.h"

/* What one host sends to another, where flows are not told apart. */
typedef struct {
    uint32_t target;
    uint32_t source;
    uint32_t destination;
    uint32_t first_ports; /* a bit for each of the source's that it may take */
    double amount;
} Commodity;

typedef struct {
    uint32_t port;
    double weight;
} PortWeight;

typedef struct {
    const Topology *topology;
    const double *ps_per_byte; /* by port */
    double *weights;           /* by port; 1 outside `lowered` */
    GArray *lowered;           /* PortWeight; may be NULL */
    Spreading *spreading;
    LinkTally tally;
} Balancing;

void balancing_init(Balancing *balancing, const Topology *topology, const NetworkConfig *config,
                    const double *ps_per_byte);
void balancing_clear(Balancing *balancing);

/* Takes up the weights of an earlier balancing_settle, or with NULL none. */
void balancing_use(Balancing *balancing, GArray *lowered);

/* Finds the weights for commodities, sorted by target, whose amounts are bytes a picosecond.
 * Returns those under 1 (PortWeight), for the caller to unref. */
GArray *balancing_settle(Balancing *balancing, const GArray *commodities);

/* Of one of the source's ports, counted from its first, given that of the way from its switch. */
double balancing_port_weight(const Balancing *balancing, const Commodity *commodity, uint32_t port,
                             double weight_ahead);

/* Adds what the commodities, sorted by target, put on each port to the tally. */
void balancing_carry(Balancing *balancing, const GArray *commodities);

#endif
