/* A packet's passage through a switch. Private to this folder. */
#ifndef WEFT_NETWORK_FORWARD_H
#define WEFT_NETWORK_FORWARD_H

#include "network/engine.h"

/* The loop over data packets that is compiled for this network's settings. */
EventRun *forward_loop(const Network *network);

/* Control packets take minimal routes, by their hash. */
void forward_control(Partition *partition, uint32_t at_switch, const Event *packet, SimTime now_ps);

#endif
