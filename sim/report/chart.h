/* Figures of any sweep, each from a short description: which column goes on which axis, and which
 * splits the runs into series and panels. docs/reports.md gives the format of figures.json. */
#ifndef WEFT_REPORT_CHART_H
#define WEFT_REPORT_CHART_H

#include "core/json.h"
#include "report/dataset.h"
#include "report/figure.h"

/* Checks the keys and types of a whole figures.json; `path` is for errors. */
bool chart_check_file(const cJSON *file, const char *path, GError **error);

/* Draws one checked description from the results of the sweep in `directory`. Fails on a column
 * that does not exist. The figure is empty where no run fits. Appends what its panels show to
 * `findings` (char *). */
Figure *chart_figure(const cJSON *json, const Dataset *results, const char *directory,
                     GPtrArray *findings, GError **error);

/* Whether it draws replicates one by one, rather than their means. */
bool chart_shows_seeds(const cJSON *chart);

/* Describes a figure of `measure` against a swept key. Where `series` is NULL, it picks one. */
cJSON *chart_by_key(const Dataset *results, const char *key, const char *measure,
                    const char *series);

#endif
