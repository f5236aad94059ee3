/* What a lost packet costs a fluid. A sender that hears nothing tries again after its timeout, and
 * then after twice as long each time. */
#ifndef WEFT_NETWORK_FLOW_TIMEOUTS_H
#define WEFT_NETWORK_FLOW_TIMEOUTS_H

#include "core/random.h"
#include "network/spec.h"
#include "network/transfer.h"

/* How one operation's connections get over an outage. */
typedef struct {
    SimTime timeout_ps;  /* the longest of them */
    double window_share; /* of its bytes, the least that a sender may send beyond a lost packet */
    /* What follows a lost packet waits for it, in a ring or a receiver's buffer, or is sent again.
     * So nothing is gained before the retry. */
    bool in_order;
} OutageRecovery;

/* Of the packets that network.loss_rate takes from one operation, those that too few others follow
 * for the receiver to notice the gap. Only a timeout finds them. */
typedef struct {
    double losses;     /* expected */
    double path_loss;  /* the chance that one is lost again */
    double timeout_ps; /* of their connections; both are means over the losses */
    OutageRecovery recovery;
} TimeoutRisk;

TimeoutRisk timeout_risk(const NetworkSpec *network, const TransferPlan *plan);

/* The operation's connections wait side by side, so each round of retries counts once. */
double timeout_draw_ps(TimeoutRisk risk, Random *random);

#endif
