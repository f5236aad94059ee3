/* What `sampled` has measured: how slowly each group runs each action in each company.
 * Slowness is a duration over that of the same action alone on an ideal fabric. "Company" is a
 * hash of the other communicators on the group's own NICs, and 0 for none. */
#ifndef WEFT_REPLAY_PACES_H
#define WEFT_REPLAY_PACES_H

#include "replay/roster.h"

typedef struct Paces Paces;

Paces *paces_new(const Roster *roster);
void paces_free(Paces *paces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paces, paces_free)

/* `drawn` says that the moment was drawn for this very situation, and so is a fair sample of it.
 * What is seen in passing is used only where there is no fair sample. */
void paces_add(Paces *paces, uint32_t group, uint32_t action, uint64_t company, double slowness,
               bool drawn);

/* The slowness of the group's instance number `turn`. Frequent actions go through their samples in
 * turn, so that groups which wait for each other meet the slowest of each moment. With no sample,
 * `measured` is false and the answer is shared_slowness (from sharing NICs) times that of the
 * nearest thing measured alone. */
double paces_slowness(const Paces *paces, uint32_t group, uint32_t action, uint64_t company,
                      uint32_t turn, double shared_slowness, bool *measured);

/* By group: equal only where all samples are. */
const uint64_t *paces_marks(const Paces *paces);

#endif
