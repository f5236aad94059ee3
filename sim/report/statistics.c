#include "report/statistics.h"

#include "report/measures.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sort.h>
#include <gsl/gsl_statistics.h>
#include <math.h>

/* A difference below this, in points or per cent, is the rounding of a table. */
#define ROUNDING 1e-5

Summary summarise(GArray *values)
{
    const guint count = values->len;
    if (count == 0) {
        return (Summary){0, NAN, NAN, NAN, NAN, NAN};
    }
    double *data = &g_array_index(values, double, 0);
    gsl_sort(data, 1, count);
    return (Summary){
        .count = count,
        .mean = gsl_stats_mean(data, 1, count),
        .sd = count > 1 && data[0] != data[count - 1] ? gsl_stats_sd(data, 1, count) : 0,
        .median = gsl_stats_median_from_sorted_data(data, 1, count),
        .min = data[0],
        .max = data[count - 1],
    };
}

Summary summarise_column(const Rows *rows, const char *column)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < rows->len; i++) {
        const double value = measure_value(rows->pdata[i], column);
        if (isfinite(value)) {
            g_array_append_val(values, value);
        }
    }
    return summarise(values);
}

int difference_sign(Difference difference)
{
    if (!(fabs(difference.value) > fmax(difference.error, ROUNDING))) {
        return 0;
    }
    return difference.value < 0 ? -1 : 1;
}

static double or_zero(double error)
{
    return isfinite(error) ? error : 0;
}

Difference overhead_difference(double overhead, double ci95, double base, double base_ci95)
{
    return (Difference){100 * (overhead - base), 100 * hypot(or_zero(ci95), or_zero(base_ci95))};
}

Difference relative_difference(double value, double error, double base, double base_error)
{
    const double ratio = value / base;
    return (Difference){100 * (ratio - 1),
                        100 * ratio * hypot(or_zero(error), or_zero(base_error))};
}

PairedDifference paired_difference(const GArray *differences)
{
    PairedDifference paired = {0};
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    double own_errors = 0;
    for (guint i = 0; i < differences->len; i++) {
        const Difference difference = g_array_index(differences, Difference, i);
        if (isfinite(difference.value)) {
            g_array_append_val(values, difference.value);
            own_errors += difference.error;
            paired.lower += difference_sign(difference) < 0;
            paired.higher += difference_sign(difference) > 0;
        }
    }
    const Summary summary = summarise(values);
    const double count = summary.count;
    const double across =
        count > 1 ? gsl_cdf_tdist_Pinv(0.975, count - 1) * summary.sd / sqrt(count) : 0;
    paired.count = summary.count;
    paired.mean = (Difference){summary.mean, hypot(across, own_errors / fmax(count, 1))};
    return paired;
}
