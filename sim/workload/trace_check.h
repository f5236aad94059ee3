/* Audits a trace without running it: indices and sizes are valid, calls nest to a bounded depth,
 * no event is waited for more often than it is signalled, every rank is in a group of each
 * communicator that it uses, and the members of a group ask for the same collectives in the same
 * order. Only a replay finds ranks that wait for each other in a circle. */
#ifndef WEFT_WORKLOAD_TRACE_CHECK_H
#define WEFT_WORKLOAD_TRACE_CHECK_H

#include "workload/trace.h"

#define TRACE_MAX_CALL_DEPTH 64

/* A fault is an input error. */
bool trace_check(const Trace *trace, GError **error);

#endif
