/* Ranges and tick marks. They are chosen here, not by gnuplot, so that panels can share them. */
#include "report/figure_private.h"

#include <math.h>

#define TICKS_WANTED 5
#define LOG_TICKS_MAX 8

static void range_include(Range *range, const Axis *axis, double value)
{
    if (value > 0 || !scale_is_log(axis->scale)) {
        range->low = fmin(range->low, value);
        range->high = fmax(range->high, value);
    }
}

static void range_include_panel(Range *range, const Panel *panel, bool vertical)
{
    const Axis *axis = vertical ? &panel->spec.y : &panel->spec.x;
    for (guint i = 0; i < panel->series->len; i++) {
        const Series *series = panel->series->pdata[i];
        for (guint j = 0; j < series->points->len; j++) {
            const Point *point = series_point(series, j);
            const double value = vertical ? series_base(series, point->x) + point->y : point->x;
            const double error = vertical ? point->error : 0;
            range_include(range, axis, value - error);
            range_include(range, axis, value + error);
            if (series->mark == MARK_SEGMENTS) {
                range_include(range, axis, vertical ? point->y2 : point->x2);
            }
            if (vertical && (series->mark == MARK_BARS || series->mark == MARK_STACK)) {
                range_include(range, axis, 0);
            }
        }
    }
}

/* Never empty, and wider than a point. */
static Range data_range(const Panel *panel, bool vertical)
{
    const Axis *axis = vertical ? &panel->spec.y : &panel->spec.x;
    Range range = {INFINITY, -INFINITY};
    const GPtrArray *panels = panel->figure->panels;
    for (guint i = 0; i < panels->len; i++) {
        const Panel *other = panels->pdata[i];
        if (other == panel ||
            (vertical && axis->scale != SCALE_HIDDEN && other->spec.y.label == axis->label)) {
            range_include_panel(&range, other, vertical);
        }
    }
    if (axis->scale == SCALE_FROM_ZERO) {
        range_include(&range, axis, 0);
    }
    if (range.low > range.high) {
        range = (Range){1, 1};
    }
    if (range.high - range.low <= 1e-5 * fabs(range.high)) {
        const double margin = fabs(range.high) / 10;
        return margin == 0 ? (Range){0, 1} : (Range){range.low - margin, range.high + margin};
    }
    return range;
}

static void append_linear(GString *script, char name, Range range)
{
    const double rough = (range.high - range.low) / TICKS_WANTED;
    const double decade = pow(10, floor(log10(rough)));
    const double digit = rough / decade;
    const double step = decade * (digit <= 1.2 ? 1 : digit <= 2.6 ? 2 : digit <= 6.5 ? 5 : 10);
    /* Room for a symbol at either end, unless that end is zero. */
    const double room = (range.high - range.low) / 25;
    const double low = range.low == 0 ? 0 : range.low - room;
    const double high = range.high == 0 ? 0 : range.high + room;
    g_string_append_printf(script, "set %crange [%.9g:%.9g]; set %ctics %.9g format \"%%.8g\"\n",
                           name, low, high, name, step);
}

static void append_tick(GString *script, Scale scale, double value)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double shown = value;
    guint unit = 0;
    for (; scale == SCALE_BYTES && shown >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++) {
        shown /= 1024;
    }
    g_string_append_printf(
        script, "%s\"%.7g%s%s\" %.9g", script->str[script->len - 1] == '(' ? "" : ", ", shown,
        scale == SCALE_BYTES ? " " : "", scale == SCALE_BYTES ? units[unit] : "", value);
}

static void append_log(GString *script, char name, Range range, Scale scale, int ticks_max)
{
    const double base = scale == SCALE_LOG ? 10 : 2;
    const double room = pow(range.high / range.low, 0.04);
    const double low = range.low / room;
    const double high = range.high * room;
    const int first = (int)floor(log(low) / log(base) + 1e-9);
    const int last = (int)ceil(log(high) / log(base) - 1e-9);
    const int stride = MAX(1, (last - first - 2 + ticks_max) / ticks_max);
    g_string_append_printf(script, "set logscale %c; set %crange [%.9g:%.9g]; set %ctics (", name,
                           name, low, high, name);
    const double ratio = high / low;
    for (int power = first; power <= last; power++) {
        if (power % stride != 0) {
            continue;
        }
        for (int digit = 1; digit < (int)base; digit++) {
            if (digit == 1 || ratio < 5 || (ratio < 300 && (digit == 2 || digit == 5))) {
                append_tick(script, scale, digit * pow(base, power));
            }
        }
    }
    g_string_append(script, ")\n");
}

static void append_categories(GString *script, const Panel *panel, bool slanted)
{
    g_string_append_printf(script, "set xrange [-0.6:%g]; set xtics scale 0 %s (",
                           panel->categories->len - 0.4,
                           slanted ? "rotate by 35 right" : "norotate center");
    for (guint i = 0; i < panel->categories->len; i++) {
        /* A tick's label is also a format. */
        g_autoptr(GString) label = g_string_new(panel->categories->pdata[i]);
        g_string_replace(label, "%", "%%", 0);
        g_string_append(script, i == 0 ? "" : ", ");
        gnuplot_append_text(script, label->str);
        g_string_append_printf(script, " %u", i);
    }
    g_string_append(script, ")\n");
}

static void append_axis(GString *script, const Panel *panel, bool vertical, bool slanted)
{
    const Axis *axis = vertical ? &panel->spec.y : &panel->spec.x;
    const char name = vertical ? 'y' : 'x';
    const Range range = data_range(panel, vertical);
    g_string_append_printf(script, "set %clabel ", name);
    gnuplot_append_text(script, axis->label);
    g_string_append(script, vertical ? " offset 0.6,0\n" : " offset 0,0.3\n");
    g_string_append_printf(script, "set %ctics out nomirror scale 0.5,0 norotate\n", name);
    const bool beside_others = !vertical && panel->figure->panels->len > 1;
    if (!vertical && panel->categories->len > 0) {
        append_categories(script, panel, slanted);
    } else if (scale_is_log(axis->scale) && range.high / range.low >= 2) {
        const int fewer = beside_others ? (axis->scale == SCALE_BYTES ? 4 : 2) : 0;
        append_log(script, name, range, axis->scale, LOG_TICKS_MAX - fewer);
    } else if (axis->scale == SCALE_HIDDEN) {
        const double room = (range.high - range.low) / 40;
        g_string_append_printf(script, "set %crange [%.9g:%.9g]; unset %ctics\n", name,
                               range.low - room, range.high + room, name);
    } else {
        append_linear(script, name, range);
    }
}

void gnuplot_append_axes(GString *script, const Panel *panel, bool slanted)
{
    const int border = (panel->spec.x.scale == SCALE_HIDDEN ? 0 : 1) +
                       (panel->spec.y.scale == SCALE_HIDDEN ? 0 : 2);
    g_string_append_printf(script, "unset logscale; set border %d lc rgb \"#444444\"\n", border);
    append_axis(script, panel, false, slanted);
    append_axis(script, panel, true, slanted);
}
