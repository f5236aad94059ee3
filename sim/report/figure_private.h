/* What a figure holds, for the files that lay it out and write it. */
#ifndef WEFT_REPORT_FIGURE_PRIVATE_H
#define WEFT_REPORT_FIGURE_PRIVATE_H

#include "report/figure.h"

struct Series {
    const Panel *panel;
    const char *label;
    Mark mark;
    GArray *points; /* Point; those of a box are in the order of x */
};

struct Panel {
    Figure *figure;
    PanelSpec spec;
    GPtrArray *categories; /* const char * */
    GPtrArray *series;     /* Series */
};

struct Figure {
    const char *name;
    const char *title;
    char *caption;
    GPtrArray *panels; /* Panel */
    GPtrArray *muted;  /* const char * */
    GStringChunk *strings;
};

typedef struct {
    double low;
    double high;
} Range;

static inline const Point *series_point(const Series *series, guint index)
{
    return &g_array_index(series->points, Point, index);
}

static inline bool scale_is_log(Scale scale)
{
    return scale == SCALE_LOG || scale == SCALE_LOG2 || scale == SCALE_BYTES;
}

/* Where a stacked bar starts: the sum of the earlier stacks at x. 0 for any other mark. */
double series_base(const Series *series, double x);

/* Appends text as a gnuplot string in which nothing is substituted. */
void gnuplot_append_text(GString *script, const char *text);

/* Appends the commands that set the panel's two axes. Slanted category labels take more room. */
void gnuplot_append_axes(GString *script, const Panel *panel, bool slanted);

/* The script reads the columns x, y, error, base, x2, y2, heat of NAME.csv, whose rows are the
 * points in the order of panels and series. */
char *gnuplot_script(const Figure *figure);

#endif
