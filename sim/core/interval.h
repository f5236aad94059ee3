/* The one confidence interval of a mean that tables and reports share. */
#ifndef WEFT_CORE_INTERVAL_H
#define WEFT_CORE_INTERVAL_H

#include <gsl/gsl_cdf.h>
#include <math.h>

/* Half of Student's 95% interval. `count` is more than 1. */
static inline double student_interval(double deviation, double count)
{
    return gsl_cdf_tdist_Pinv(0.975, count - 1) * deviation / sqrt(count);
}

#endif
