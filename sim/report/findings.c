#include "report/findings.h"

#include "report/measures.h"
#include "report/pairs.h"
#include "report/palette.h"

#include <math.h>

#define NUMBER(value) number_text(value).text
#define SIZE(difference) interval_text(fabs((difference).value), (difference).error).text

static void add(GPtrArray *findings, GString *sentence)
{
    g_ptr_array_add(findings, g_string_free(sentence, false));
}

static const char *plural(guint count)
{
    return count == 1 ? "" : "s";
}

static void find_overhead(const Rows *rows, GPtrArray *findings)
{
    const Summary overhead = summarise_column(rows, "overhead");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "Exposed communication takes %s%% of a step", NUMBER(overhead.mean));
    if (overhead.count > 1) {
        g_string_append_printf(text, " on average over %u runs, from %s%% to %s%% (%s)",
                               overhead.count, NUMBER(overhead.min), NUMBER(overhead.max),
                               row_text(rows_extreme(rows, "overhead", true), "name"));
    }
    add(findings, g_string_append_c(text, '.'));
}

/* Every run weighs the same, whatever the length of its step. */
static double mean_share_of_step(const Rows *rows, const char *column)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(double));
    for (guint i = 0; i < rows->len; i++) {
        const double share =
            100 * row_number(rows->pdata[i], column) / row_number(rows->pdata[i], "step_time_s");
        if (isfinite(share)) {
            g_array_append_val(shares, share);
        }
    }
    return summarise(shares).mean;
}

static bool is_analytic(const Rows *rows)
{
    g_autoptr(Rows) analytic = rows_where(rows, "fidelity", "analytic");
    return analytic->len == rows->len;
}

static void find_penalty(const Rows *rows, GPtrArray *findings)
{
    if (is_analytic(rows)) {
        add(findings, g_string_new("Every run is at analytic fidelity, whose fabric is ideal: "
                                   "topologies cannot differ here. Use sampled to compare them."));
        return;
    }
    const double penalty = mean_share_of_step(rows, "fabric_penalty_s");
    if (isnan(penalty)) {
        return;
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text,
                    "The fabric accounts for %s points of that, and NVLink and NIC time, which no "
                    "topology changes, for %s.",
                    NUMBER(penalty), NUMBER(mean_share_of_step(rows, "exposed_comm_s") - penalty));
    g_autoptr(Texts) topologies = rows_values(rows, "topology");
    for (guint i = 0; topologies->len > 1 && i < topologies->len; i++) {
        g_autoptr(Rows) own = rows_where(rows, "topology", topologies->pdata[i]);
        g_string_append_printf(text, "%s %s %s%s",
                               i == 0 ? " By topology, the fabric's part is:" : "",
                               topology_title(topologies->pdata[i]),
                               NUMBER(mean_share_of_step(own, "fabric_penalty_s")),
                               i + 1 < topologies->len ? "," : ".");
    }
    add(findings, text);
}

static void find_gap(const Rows *rows, const char *topology, const char *base, GPtrArray *findings)
{
    const TopologyGap gap = topology_gap(rows, topology, base);
    const Difference mean = gap.overhead.mean;
    const guint count = gap.overhead.count;
    if (count == 0) {
        return;
    }
    GString *text = g_string_new(NULL);
    const int sign = difference_sign(mean);
    if (sign == 0) {
        g_string_printf(text, "%s and %s tie: their overhead differs by %s",
                        topology_title(topology), topology_title(base), SIZE(mean));
    } else {
        g_string_printf(text, "%s has less overhead than %s, by %s",
                        topology_title(sign < 0 ? topology : base),
                        topology_title(sign < 0 ? base : topology), SIZE(mean));
    }
    g_string_append_printf(text, " points over %u paired setup%s.", count, plural(count));
    if (count > 1 && gap.widest != NULL) {
        g_string_append_printf(
            text,
            " Taken singly, %s wins %u, %s wins %u, and %u tie; the widest gap "
            "is %s, whose step is %s%% %s than on %s.",
            topology_title(topology), gap.overhead.lower, topology_title(base), gap.overhead.higher,
            count - gap.overhead.lower - gap.overhead.higher, row_text(gap.widest, "name"),
            NUMBER(fabs(gap.widest_step_time.value)),
            gap.widest_step_time.value < 0 ? "shorter" : "longer", topology_title(base));
    }
    add(findings, text);
}

/* The cheapest fabric of the largest size against the dearest. */
static void find_cost(const Rows *rows, GPtrArray *findings)
{
    const Row *largest = rows_extreme(rows, "world_size", true);
    if (largest == NULL) {
        return;
    }
    g_autoptr(Rows) runs = rows_where(rows, "world_size", row_text(largest, "world_size"));
    g_autoptr(Texts) topologies = rows_values(runs, "topology");
    g_autoptr(Texts) costs = rows_values(runs, "cost");
    const Row *cheap = rows_extreme(runs, "cost", false);
    const Row *dear = rows_extreme(runs, "cost", true);
    /* With several fabrics of one family, no one price belongs to it. */
    if (cheap == NULL || costs->len < 2 || costs->len > topologies->len) {
        return;
    }
    const TopologyGap gap =
        topology_gap(runs, row_text(cheap, "topology"), row_text(dear, "topology"));
    const Difference step = gap.step_time.mean;
    if (gap.step_time.count == 0) {
        return;
    }
    const int sign = difference_sign(step);
    GString *text = g_string_new(NULL);
    g_string_printf(
        text,
        "At %s GPUs, %s costs %s%% less than %s at the assumed prices, and its steps "
        "%s %s%%%s (n = %u).",
        NUMBER(row_number(largest, "world_size")), topology_title(row_text(cheap, "topology")),
        NUMBER(100 * (1 - row_number(cheap, "cost") / row_number(dear, "cost"))),
        topology_title(row_text(dear, "topology")), sign == 0 ? "differ by" : "are", SIZE(step),
        sign == 0  ? ", a tie"
        : sign < 0 ? " shorter"
                   : " longer",
        gap.step_time.count);
    add(findings, text);
}

static void find_architecture(const Rows *all, const char *architecture, GPtrArray *findings)
{
    g_autoptr(Rows) rows = rows_where(all, "architecture", architecture);
    const char *largest = NULL;
    double largest_share = 0;
    for (const char *const *part = &step_parts[STEP_FIRST_EXPOSED_PART]; *part != NULL; part++) {
        const double share = mean_share_of_step(rows, *part);
        largest = share > largest_share ? *part : largest;
        largest_share = fmax(share, largest_share);
    }
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s runs lose %s%% of a step, or %s s, on average (n = %u)",
                    *architecture == '\0' ? "The" : value_title("architecture", architecture),
                    NUMBER(summarise_column(rows, "overhead").mean),
                    NUMBER(summarise_column(rows, "exposed_comm_s").mean), rows->len);
    if (largest != NULL) {
        g_string_append_printf(text, "; the largest part is %s traffic, with %s points",
                               measure_of(largest).title, NUMBER(largest_share));
    }
    add(findings, g_string_append_c(text, '.'));
}

void findings_of_training(const Rows *rows, GPtrArray *findings)
{
    find_overhead(rows, findings);
    find_penalty(rows, findings);
    g_autoptr(Texts) topologies = rows_values(rows, "topology");
    const bool can_differ = !is_analytic(rows);
    for (guint base = 0; can_differ && base < topologies->len; base++) {
        for (guint i = base + 1; i < topologies->len; i++) {
            find_gap(rows, topologies->pdata[i], topologies->pdata[base], findings);
        }
    }
    if (can_differ) {
        find_cost(rows, findings);
    }
    g_autoptr(Texts) architectures = rows_values(rows, "architecture");
    for (guint i = 0; i < architectures->len; i++) {
        find_architecture(rows, architectures->pdata[i], findings);
    }
}

static void find_key(const Rows *rows, const char *key, const char *column, GPtrArray *findings)
{
    g_autoptr(Texts) values = rows_values(rows, key);
    const char *ends[2] = {NULL, NULL};
    Summary summaries[2] = {{.mean = INFINITY}, {.mean = -INFINITY}};
    for (guint i = 0; i < values->len; i++) {
        g_autoptr(Rows) own = rows_where(rows, key, values->pdata[i]);
        const Summary summary = summarise_column(own, column);
        for (int end = 0; end < 2 && *(const char *)values->pdata[i] != '\0'; end++) {
            if (end == 0 ? summary.mean < summaries[0].mean : summary.mean > summaries[1].mean) {
                summaries[end] = summary;
                ends[end] = values->pdata[i];
            }
        }
    }
    if (ends[0] == ends[1]) {
        return;
    }
    const Measure measure = measure_of(column);
    GString *text = g_string_new(NULL);
    g_string_printf(
        text, "%s by %s: the mean runs from %s %s at %s (n = %u) to %s %s at %s (n = %u).",
        measure.title, key, NUMBER(summaries[0].mean), measure.unit, ends[0], summaries[0].count,
        NUMBER(summaries[1].mean), measure.unit, ends[1], summaries[1].count);
    add(findings, text);
}

/* Each other topology against the one with the least overhead. */
static void find_ranking(const Rows *rows, const char *key, const char *value, GPtrArray *findings)
{
    g_autoptr(Texts) topologies = rows_values(rows, "topology");
    const char *best = topologies->pdata[0];
    for (guint i = 1; i < topologies->len; i++) {
        const char *other = topologies->pdata[i];
        best = topology_gap(rows, other, best).overhead.mean.value < 0 ? other : best;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    guint pairs = 0;
    for (guint i = 0; i < topologies->len; i++) {
        const PairedDifference gap = topology_gap(rows, topologies->pdata[i], best).overhead;
        if (topologies->pdata[i] != best && gap.count > 0) {
            g_string_append_printf(text, "%s %s +%s%s", pairs > 0 ? "," : "",
                                   topology_title(topologies->pdata[i]), SIZE(gap.mean),
                                   difference_sign(gap.mean) == 0 ? " (a tie)" : "");
            pairs = gap.count;
        }
    }
    if (pairs > 0) {
        g_ptr_array_add(findings,
                        g_strdup_printf("With %s %s, overhead in points above %s's:%s; n = %u.",
                                        key, value, topology_title(best), text->str, pairs));
    }
}

static void find_rankings(const Rows *training, const char *key, GPtrArray *findings)
{
    g_autoptr(Texts) values = rows_values(training, key);
    for (guint i = 0; values->len > 1 && values->len <= DATASET_GROUPS_MAX && i < values->len;
         i++) {
        g_autoptr(Rows) rows = rows_where(training, key, values->pdata[i]);
        if (*(const char *)values->pdata[i] != '\0' && !is_analytic(rows)) {
            find_ranking(rows, key, values->pdata[i], findings);
        }
    }
}

void findings_of_keys(const Dataset *results, const Rows *training, GPtrArray *findings)
{
    g_autoptr(Texts) keys = dataset_grouping_columns(results);
    for (guint i = 0; i < keys->len; i++) {
        find_rankings(training, keys->pdata[i], findings);
    }
    g_autoptr(Texts) kinds = rows_values(results->rows, "kind");
    for (guint k = 0; k < kinds->len; k++) {
        g_autoptr(Rows) rows = rows_where(results->rows, "kind", kinds->pdata[k]);
        const char *column = measure_main(rows);
        if (column == NULL) {
            continue;
        }
        const guint before = findings->len;
        for (guint i = 0; i < keys->len; i++) {
            find_key(rows, keys->pdata[i], column, findings);
        }
        if (!rows_have_numbers(rows, "overhead")) {
            find_key(rows, findings->len > before ? "topology" : "name", column, findings);
        }
    }
}
