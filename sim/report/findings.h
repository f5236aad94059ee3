/* What a sweep shows, in sentences computed from its rows. */
#ifndef WEFT_REPORT_FINDINGS_H
#define WEFT_REPORT_FINDINGS_H

#include "report/dataset.h"

/* Both append newly allocated strings to `findings`. */

/* Of training runs, the most useful first. */
void findings_of_training(const Rows *rows, GPtrArray *findings);

/* How the main measure, and the ranking of topologies over the training runs, move with each swept
 * key. */
void findings_of_keys(const Dataset *results, const Rows *training, GPtrArray *findings);

#endif
