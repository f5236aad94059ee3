/* Which collectives fare alike in the fabric. From wide to narrow: a family, a pattern of traffic,
 * and a situation, which is a pattern in its company. */
#ifndef WEFT_REPLAY_SITUATION_H
#define WEFT_REPLAY_SITUATION_H

#include "replay/roster.h"

/* What else uses a group's NICs: a bit for each dimension of its job, and one for other jobs. */
typedef uint32_t Company;

/* The same peers, whatever the size. */
uint64_t family_key(const Roster *roster, uint32_t group, uint32_t action);
uint64_t pattern_key(const Roster *roster, uint32_t group, uint32_t action);
uint64_t situation_key(const Roster *roster, uint32_t group, uint32_t action, Company company);

/* A long ring or send, whose time is a line in its size: one probe serves every size. */
bool is_steady(const CollectiveCost *cost);
/* Equal for collectives that one probe can stand for. */
uint64_t probe_key(const Roster *roster, uint32_t group, uint32_t action);

#endif
