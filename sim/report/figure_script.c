/* Lays a figure out, in inches, and writes its gnuplot script. */
#include "report/figure_private.h"
#include "report/palette.h"

#include <math.h>

#define WIDTH_IN 7.0
#define CHARACTER_IN 0.066 /* a mean width, at the house font's size */
#define LINE_IN 0.2
#define KEY_SAMPLE_IN 0.62
#define GROUP_WIDTH 0.8 /* of a category, for its bars or boxes */
#define CROWD_POINTS 150

typedef struct {
    const Figure *figure;
    GString *script;
    GPtrArray *keys; /* the first Series of each label */
    guint columns;
    guint key_columns;
    double key_width_in;
    double head_in; /* title and legend */
    double row_in;
    double top_in; /* a panel's margins */
    double bottom_in;
    double height_in;
    bool slanted;
    guint next_row; /* of the CSV */
} Sheet;

void gnuplot_append_text(GString *script, const char *text)
{
    g_string_append_c(script, '"');
    for (; *text != '\0'; text++) {
        if (g_ascii_iscntrl(*text)) {
            g_string_append_c(script, ' ');
        } else if (*text == '\\') {
            /* gnuplot reads some texts twice, so no backslash survives: draw its twin, U+2216. */
            g_string_append(script, "\u2216");
        } else if (strchr("\"'`@$#;{}", *text) != NULL) {
            g_string_append_printf(script, "\\%03o", *text);
        } else {
            g_string_append_c(script, *text);
        }
    }
    g_string_append_c(script, '"');
}

static double text_width_in(const char *text)
{
    return (double)g_utf8_strlen(text, -1) * CHARACTER_IN;
}

static void collect_keys(Sheet *sheet, const Panel *panel)
{
    for (guint i = 0; i < panel->series->len; i++) {
        Series *series = panel->series->pdata[i];
        bool wanted = series->label != NULL && series->points->len > 0;
        for (guint j = 0; wanted && j < sheet->keys->len; j++) {
            wanted = ((const Series *)sheet->keys->pdata[j])->label != series->label;
        }
        if (wanted) {
            g_ptr_array_add(sheet->keys, series);
            sheet->key_width_in =
                fmax(sheet->key_width_in, KEY_SAMPLE_IN + text_width_in(series->label));
        }
    }
}

static void lay_out(Sheet *sheet)
{
    const GPtrArray *panels = sheet->figure->panels;
    sheet->columns = panels->len == 4 ? 2 : CLAMP(panels->len, 1, 3);
    const double plot_width_in = WIDTH_IN / sheet->columns - 0.8;
    double longest_in = 0;
    bool x_labelled = false;
    sheet->top_in = 0.12;
    sheet->key_width_in = KEY_SAMPLE_IN;
    for (guint i = 0; i < panels->len; i++) {
        const Panel *panel = panels->pdata[i];
        collect_keys(sheet, panel);
        sheet->top_in = panel->spec.title != NULL ? 0.34 : sheet->top_in;
        x_labelled |= *panel->spec.x.label != '\0';
        for (guint j = 0; j < panel->categories->len; j++) {
            const double width_in = text_width_in(panel->categories->pdata[j]);
            longest_in = fmax(longest_in, width_in);
            sheet->slanted |= width_in > plot_width_in / (panel->categories->len + 0.2);
        }
    }
    sheet->key_columns = (guint)fmax(1, (WIDTH_IN - 0.2) / sheet->key_width_in);
    const guint key_rows = (sheet->keys->len + sheet->key_columns - 1) / sheet->key_columns;
    sheet->head_in = (*sheet->figure->title == '\0' ? 0.08 : 0.38) + key_rows * LINE_IN;
    sheet->bottom_in = 0.34 + (x_labelled ? LINE_IN : 0) + (sheet->slanted ? longest_in * 0.6 : 0);
    sheet->row_in = sheet->top_in + (panels->len == 1 ? 2.9 : 2.3) + sheet->bottom_in;
    const guint rows = (panels->len + sheet->columns - 1) / sheet->columns;
    sheet->height_in = ceil((sheet->head_in + rows * sheet->row_in) * 10) / 10;
}

/* The number of the series' line style: 1 serves those without a label. */
static guint style_of(const Sheet *sheet, const Series *series)
{
    for (guint i = 0; i < sheet->keys->len; i++) {
        if (((const Series *)sheet->keys->pdata[i])->label == series->label) {
            return i + 2;
        }
    }
    return 1;
}

static void append_style(GString *script, guint style, Pen pen)
{
    g_string_append_printf(script,
                           "set style line %u lc rgb \"#%06x\" pt %d dt %d lw 1.6; "
                           "fill%u = \"#%06x\"; pale%u = \"#%06x\"\n",
                           style, palette_tint(pen.rgb, -0.18), pen.symbol, pen.dash, style,
                           pen.rgb, style, palette_tint(pen.rgb, 0.6));
}

static void append_preamble(const Sheet *sheet)
{
    const Figure *figure = sheet->figure;
    GString *script = sheet->script;
    g_string_append_printf(script,
                           "# Edit, then run in this directory: gnuplot %s.gp\n"
                           "name = \"%s\"; data = name.\".csv\"\n"
                           "width = %.1f; height = %.1f # inches\n"
                           "set encoding utf8; set datafile separator \",\"\n",
                           figure->name, figure->name, WIDTH_IN, sheet->height_in);
    append_style(script, 1, palette_pen(0));
    uint32_t others = 0;
    for (guint i = 0; i < sheet->keys->len; i++) {
        const Series *series = sheet->keys->pdata[i];
        const Pen *pen = palette_topology(series->label);
        const bool grey =
            series->mark == MARK_GUIDE || g_ptr_array_find(figure->muted, series->label, NULL);
        append_style(script, i + 2,
                     pen != NULL ? *pen
                     : grey      ? palette_grey()
                                 : palette_pen(others++));
    }
    g_string_append(
        script,
        "set style boxplot fraction 1 nooutliers\n"
        "set palette defined (0 \"#d9d9d9\", 0.35 \"#f2b134\", 0.7 \"#c2334d\", 1 \"#2b0a3d\")\n"
        "set cbrange [0:1]; set key Left reverse samplen 2.5\n"
        "do for [format in \"svg png pdf\"] {\n"
        "if (format eq \"svg\") { set terminal svg size 100*width,100*height dynamic noenhanced "
        "font \"Helvetica,12.5\" background \"white\"; dot = 1.0 }\n"
        "if (format eq \"png\") { set terminal pngcairo size 200*width,200*height noenhanced "
        "font \"Helvetica,9\" fontscale 2.08 linewidth 2; dot = 2.2 }\n"
        "if (format eq \"pdf\") { set terminal pdfcairo size width,height noenhanced "
        "font \"Helvetica,9\" fontscale 0.75 linewidth 0.9; dot = 0.66 }\n"
        "set output name.\".\".format; set multiplot; unset label\n"
        "set grid ytics back lc rgb \"#e2e2e2\" dt 1 lw 0.7\n");
}

static bool stands_in_group(const Series *series)
{
    return (series->mark == MARK_BARS || series->mark == MARK_BOX) && series->points->len > 0;
}

static bool share_a_category(const Series *a, const Series *b)
{
    for (guint i = 0; i < a->points->len; i++) {
        for (guint j = 0; j < b->points->len; j++) {
            if (series_point(a, i)->x == series_point(b, j)->x) {
                return true;
            }
        }
    }
    return false;
}

/* The stretch of a category that the series' bars or boxes take, from its middle. */
static Range slot_of(const Series *series)
{
    const GPtrArray *all = series->panel->series;
    guint count = 0;
    guint place = 0;
    bool shared = false;
    for (guint i = 0; stands_in_group(series) && i < all->len; i++) {
        if (!stands_in_group(all->pdata[i])) {
            continue;
        }
        place = all->pdata[i] == series ? count : place;
        count++;
        for (guint j = 0; j < i && !shared; j++) {
            shared =
                stands_in_group(all->pdata[j]) && share_a_category(all->pdata[i], all->pdata[j]);
        }
    }
    if (!shared) {
        return (Range){-0.3, 0.3};
    }
    const double width = GROUP_WIDTH / count;
    const double low = place * width - GROUP_WIDTH / 2;
    return (Range){low + width * 0.06, low + width * 0.94};
}

static void append_rows(const Sheet *sheet, guint first, guint count)
{
    g_string_append_printf(sheet->script, ", \\\n  data skip 1 every ::%u::%u using ",
                           sheet->next_row + first, sheet->next_row + first + count - 1);
}

/* What a series and its entry in the legend are drawn with. */
static void append_look(const Sheet *sheet, const Series *series)
{
    GString *script = sheet->script;
    const guint style = style_of(sheet, series);
    switch (series->mark) {
    case MARK_BARS:
    case MARK_STACK:
        g_string_append_printf(script,
                               " with boxxyerror fc rgb fill%u lw 0.7 "
                               "fs solid border lc rgb \"#333333\"",
                               style);
        break;
    case MARK_POINTS:
    case MARK_BOX:
        g_string_append_printf(
            script, " with points ls %u lw 1 ps %g*dot", style,
            series->mark == MARK_BOX || series->points->len > CROWD_POINTS ? 0.45 : 0.75);
        break;
    case MARK_LINE_POINTS:
        g_string_append_printf(script, " with linespoints ls %u ps 0.65*dot", style);
        break;
    case MARK_LINE:
        g_string_append_printf(script, " with lines ls %u", style);
        break;
    case MARK_GUIDE:
        g_string_append(script, " with lines lc rgb \"#777777\" dt 2 lw 0.9");
        break;
    case MARK_SEGMENTS:
        g_string_append(script, series->panel->spec.heat_label != NULL
                                    ? " with vectors nohead lc palette lw 0.9"
                                    : " with vectors nohead lc rgb \"#999999\" lw 0.5");
        break;
    }
}

static void append_boxes(const Sheet *sheet, const Series *series, Range slot)
{
    const guint count = series->points->len;
    for (guint first = 0, end = 0; first < count; first = end) {
        const double x = series_point(series, first)->x;
        while (end < count && series_point(series, end)->x == x) {
            end++;
        }
        if (end - first >= 4) { /* fewer have no quartiles to speak of */
            append_rows(sheet, first, end - first);
            g_string_append_printf(sheet->script,
                                   "(%g):2:(%g) with boxplot lc rgb pale%u lw 0.9 "
                                   "fs solid border lc rgb \"#333333\" notitle",
                                   x + (slot.low + slot.high) / 2, slot.high - slot.low,
                                   style_of(sheet, series));
        }
    }
}

static void append_series(const Sheet *sheet, const Series *series)
{
    GString *script = sheet->script;
    const guint count = series->points->len;
    const Range slot = slot_of(series);
    const double middle = (slot.low + slot.high) / 2;
    if (series->mark == MARK_BOX) {
        append_boxes(sheet, series, slot);
    }
    append_rows(sheet, 0, count);
    if (series->mark == MARK_BOX) {
        /* Spread sideways, so that equal values do not hide each other. */
        g_string_append_printf(script, "($1%+g+%g*sin(2.4*$0)):2", middle,
                               (slot.high - slot.low) * 0.3);
    } else if (series->mark == MARK_BARS || series->mark == MARK_STACK) {
        g_string_append_printf(script, "1:2:($1%+g):($1%+g):%s:($4+$2)", slot.low, slot.high,
                               scale_is_log(series->panel->spec.y.scale) ? "($4+1e-30)" : "4");
    } else if (series->mark == MARK_SEGMENTS) {
        g_string_append_printf(script, "1:2:($5-$1):($6-$2)%s",
                               series->panel->spec.heat_label != NULL ? ":7" : "");
    } else {
        g_string_append(script, "1:2");
    }
    append_look(sheet, series);
    g_string_append(script, " notitle");
    bool has_errors = false;
    for (guint i = 0; i < count; i++) {
        has_errors |= series_point(series, i)->error > 0;
    }
    if (has_errors) {
        append_rows(sheet, 0, count);
        g_string_append_printf(script, "($1%+g):($3 > 0 ? $4+$2 : NaN):3 with yerrorbars ", middle);
        if (series->mark == MARK_BARS || series->mark == MARK_STACK) {
            g_string_append(script, "lc rgb \"black\"");
        } else {
            g_string_append_printf(script, "ls %u", style_of(sheet, series));
        }
        g_string_append(script, " dt 1 lw 1 pt -1 notitle");
    }
}

static void append_panel(Sheet *sheet, guint index)
{
    const Panel *panel = sheet->figure->panels->pdata[index];
    GString *script = sheet->script;
    const guint row = index / sheet->columns;
    const double width_in = WIDTH_IN / sheet->columns;
    const double left_in = index % sheet->columns * width_in;
    const double top_in = sheet->height_in - sheet->head_in - row * sheet->row_in;
    const bool heat = panel->spec.heat_label != NULL;
    g_string_append_printf(script,
                           "\nset lmargin at screen %.3f; set rmargin at screen %.3f\n"
                           "set tmargin at screen %.3f; set bmargin at screen %.3f\nset title ",
                           (left_in + (panel->spec.y.scale == SCALE_HIDDEN ? 0.15 : 0.72)) /
                               WIDTH_IN,
                           (left_in + width_in - (heat ? 0.95 : 0.14)) / WIDTH_IN,
                           (top_in - sheet->top_in) / sheet->height_in,
                           (top_in - sheet->row_in + sheet->bottom_in) / sheet->height_in);
    gnuplot_append_text(script, panel->spec.title == NULL ? "" : panel->spec.title);
    g_string_append(script, " offset 0,-0.6\n");
    if (heat) {
        g_string_append(script, "set cblabel ");
        gnuplot_append_text(script, panel->spec.heat_label);
        g_string_append_c(script, '\n');
    }
    gnuplot_append_axes(script, panel, sheet->slanted);
    g_string_append(script, "plot NaN notitle");
    for (guint i = 0; i < panel->series->len; i++) {
        const Series *series = panel->series->pdata[i];
        if (series->points->len > 0) {
            append_series(sheet, series);
        }
        sheet->next_row += series->points->len;
    }
    g_string_append_c(script, '\n');
}

/* An empty plot over the whole sheet, which carries the title and the legend. */
static void append_head(const Sheet *sheet)
{
    GString *script = sheet->script;
    g_string_append(script, "\nunset logscale; unset border; unset tics; unset grid; unset title\n"
                            "unset xlabel; unset ylabel; set label ");
    gnuplot_append_text(script, sheet->figure->title);
    g_string_append_printf(script,
                           " at screen 0.5,%.3f center font \"Helvetica:Bold\"\n"
                           "plot [0:1][0:1] NaN notitle",
                           1 - 0.17 / sheet->height_in);
    const guint columns = MIN(sheet->key_columns, sheet->keys->len);
    const double left_in = (WIDTH_IN - columns * sheet->key_width_in) / 2 + KEY_SAMPLE_IN * 0.8;
    const double top_in = *sheet->figure->title == '\0' ? 0.16 : 0.46;
    for (guint i = 0; i < sheet->keys->len; i++) {
        const Series *series = sheet->keys->pdata[i];
        const guint row = i / sheet->key_columns;
        g_string_append(script, ", \\\n  keyentry");
        append_look(sheet, series);
        g_string_append(script, " title ");
        gnuplot_append_text(script, series->label);
        g_string_append_printf(script, " at screen %.3f,%.3f",
                               (left_in + i % sheet->key_columns * sheet->key_width_in) / WIDTH_IN,
                               1 - (top_in + row * LINE_IN) / sheet->height_in);
    }
    g_string_append(script, "\nunset multiplot; unset output\n}\n");
}

char *gnuplot_script(const Figure *figure)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    Sheet sheet = {.figure = figure, .script = g_string_new(NULL), .keys = keys};
    lay_out(&sheet);
    append_preamble(&sheet);
    for (guint i = 0; i < figure->panels->len; i++) {
        append_panel(&sheet, i);
    }
    append_head(&sheet);
    return g_string_free(sheet.script, false);
}
