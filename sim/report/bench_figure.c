#include "report/bench_figure.h"

static void add_series(Panel *panel, const char *label, Mark mark, const cJSON *rows,
                       const char *measure)
{
    Series *series = panel_series(panel, label, mark);
    for (const cJSON *row = rows->child; row != NULL; row = row->next) {
        g_autofree char *note = g_strdup_printf("%s, %s", json_text_at(row, "algorithm", ""),
                                                json_text_at(row, "protocol", ""));
        series_add(series, (Point){.x = json_number_at(row, "bytes", 0),
                                   .y = json_number_at(row, measure, 0),
                                   .note = note});
    }
}

static void add_panel(Figure *figure, const cJSON *result, const char *measure, Axis axis)
{
    Panel *panel = figure_add_panel(figure, &(PanelSpec){.x = {"Size", SCALE_BYTES}, .y = axis});
    const cJSON *rows = NULL;
    cJSON_ArrayForEach(rows, json_at(result, "algorithms"))
    {
        add_series(panel, rows->string, MARK_LINE_POINTS, rows, measure);
    }
    add_series(panel, "chosen", MARK_GUIDE, json_at(result, "rows"), measure);
}

Figure *bench_figure(const cJSON *result)
{
    const char *collective = json_text_at(result, "collective", "");
    g_autofree char *name = g_strconcat("bench-", collective, NULL);
    g_autofree char *title = g_strdup_printf("%s on %.0f ranks, by algorithm", collective,
                                             json_number_at(result, "ranks", 0));
    Figure *figure = figure_new(name, title);
    add_panel(figure, result, "busbw_GBps", (Axis){"Bus bandwidth (GB/s)", SCALE_FROM_ZERO});
    add_panel(figure, result, "time_us", (Axis){"Time (µs)", SCALE_LOG});
    return figure;
}
