/* The parts that the results of `run`, `flows` and `bench` share. docs/formats.md has the fields.
 */
#ifndef WEFT_STUDY_RESULT_H
#define WEFT_STUDY_RESULT_H

#include "study/cluster.h"

#define RESULT_FORMAT 1

typedef struct {
    double cpu_s;
    double wall_s;
} Stopwatch;

Stopwatch stopwatch_start(void);

/* With "format", "kind" ("run", "flows" or "bench") and "setup". */
cJSON *result_new(const Setup *setup, const char *kind);
void result_add_fabric(cJSON *result, const Setup *setup, const Topology *topology);
/* Stats may be NULL where no packet was simulated. */
void result_add_network(cJSON *result, const NetworkStats *stats, const Topology *topology,
                        int64_t packets_simulated, int64_t packets_represented);
/* Last: "notes" from the setup's, and "run" with the time since the start. */
void result_finish(cJSON *result, const Setup *setup, Stopwatch started);

#endif
