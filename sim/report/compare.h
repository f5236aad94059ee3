/* Two results, or two sweeps, paired by setup: which keys differ, which measures do, and whether
 * by more than their errors. docs/reports.md has the rules and the fields. */
#ifndef WEFT_REPORT_COMPARE_H
#define WEFT_REPORT_COMPARE_H

#include "core/json.h"

/* Each path is a result's JSON file, or a sweep's directory or results.csv. Differences are B less
 * A, in the unit of the measure's column. */
cJSON *compare_paths(const char *a, const char *b, GError **error);

#endif
