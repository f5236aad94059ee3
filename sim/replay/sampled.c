#include "replay/sampled.h"

bool sampled_run(const Execution *analytic, const Timing *ideal, Sampled *sampled, GError **error)
{
    (void)analytic;
    (void)ideal;
    (void)sampled;
    return fail_input(error, "fidelity: `sampled` is not built yet; use analytic or packet");
}
