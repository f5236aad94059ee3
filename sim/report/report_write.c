/* Writes a report's figures, their list, and its page. */
#include "core/csv.h"
#include "core/file.h"
#include "report/html.h"
#include "report/page_tables.h"
#include "report/report.h"

#define SVG_MAX_BYTES (INT64_C(256) << 20)
#define MISSING_LISTED_MAX 20

static bool has_figure(const Report *report, const char *name)
{
    for (guint i = 0; i < report->figures->len; i++) {
        if (strcmp(figure_name(report->figures->pdata[i]), name) == 0) {
            return true;
        }
    }
    return false;
}

/* The last report's other figures go first, so that none from other data stays behind. */
static bool write_index(const Report *report, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(report->directory, "captions.csv", NULL);
    g_autoptr(Dataset) earlier = dataset_read(path, NULL, NULL);
    for (guint i = 0; earlier != NULL && i < earlier->rows->len; i++) {
        const char *name = row_text(earlier->rows->pdata[i], "name");
        if (!has_figure(report, name)) {
            figure_remove(name, directory);
        }
    }
    g_autoptr(GString) csv = g_string_new("name,title,caption\n");
    for (guint i = 0; i < report->figures->len; i++) {
        const Figure *figure = report->figures->pdata[i];
        csv_add_text(csv, figure_name(figure));
        csv_add_text(csv, figure_title(figure));
        csv_add_text(csv, figure_caption(figure));
        csv_end_row(csv);
    }
    return file_write(path, csv->str, -1, error);
}

/* As an image, a picture can neither run a script nor clash with another's ids. */
static void add_figure(GString *page, const Figure *figure, guint number, const char *directory)
{
    g_autofree char *path = g_strdup_printf("%s/%s.svg", directory, figure_name(figure));
    size_t length = 0;
    g_autofree char *svg = file_read(path, SVG_MAX_BYTES, &length, NULL);
    g_string_append(page, "<figure>");
    if (svg != NULL) {
        g_autofree char *encoded = g_base64_encode((const guchar *)svg, length);
        html_printf(
            page, "<div class=picture><img alt=\"%s\" src=\"data:image/svg+xml;base64,%s\"></div>",
            figure_title(figure), encoded);
    } else {
        g_string_append(page, "<p class=\"warning\">Not drawn: install gnuplot and run "
                              "<code>weft report</code> again.</p>");
    }
    html_printf(page,
                "\n<figcaption><b>Figure %u. %s.</b> %s Files: <code>figures/%s.*</code>"
                "</figcaption></figure>\n",
                number, figure_title(figure), figure_caption(figure), figure_name(figure));
}

static void add_warnings(GString *page, const Report *report)
{
    if (report->warnings->len == 0) {
        return;
    }
    g_string_append(page, "<div class=\"warning\">\n");
    for (guint i = 0; i < report->warnings->len; i++) {
        html_printf(page, "<p>%s</p>\n", (const char *)report->warnings->pdata[i]);
    }
    const guint missing = report->missing == NULL ? 0 : report->missing->rows->len;
    for (guint i = 0; i < MIN(missing, MISSING_LISTED_MAX); i++) {
        const Row *row = report->missing->rows->pdata[i];
        html_printf(page, "<p class=\"note\">Missing: %s (%s)</p>\n", row_text(row, "name"),
                    row_text(row, "reason"));
    }
    g_string_append(page, "</div>\n");
}

static void add_subtitle(GString *page, const Report *report)
{
    const Rows *rows = report->runs->rows;
    g_autoptr(Texts) fidelities = rows_values(rows, "fidelity");
    html_printf(page, "<p class=\"note\">%u run%s simulated by Weft", rows->len,
                rows->len == 1 ? "" : "s");
    const char *joint = ". Fidelity: ";
    for (guint i = 0; i < fidelities->len; i++) {
        if (*(const char *)fidelities->pdata[i] != '\0') {
            html_printf(page, "%s%s", joint, (const char *)fidelities->pdata[i]);
            joint = ", ";
        }
    }
    if (report->results->rows->len < rows->len) {
        html_printf(page,
                    ". Replicates are folded into %u means over seeds, with 95%% intervals; below, "
                    "a run is such a mean",
                    report->results->rows->len);
    }
    g_string_append(page, ".</p>\n");
}

static void add_contents(GString *page, const char *body)
{
    static const char *const sections[][2] = {{"findings", "Findings"}, {"figures", "Figures"},
                                              {"summary", "Summary"},   {"differences", "Paired"},
                                              {"fabrics", "Fabrics"},   {"runs", "Runs"}};
    g_string_append(page, "<nav>");
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        g_autofree char *heading = g_strdup_printf("<h2 id=\"%s\">", sections[i][0]);
        if (strstr(body, heading) != NULL) {
            html_printf(page, "<a href=\"#%s\">%s</a>", sections[i][0], sections[i][1]);
        }
    }
    g_string_append(page, "</nav>\n");
}

static bool write_page(const Report *report, const char *figure_directory, GError **error)
{
    g_autoptr(GString) body = g_string_new(NULL);
    add_warnings(body, report);
    if (report->findings->len > 0) {
        g_string_append(body, "<h2 id=\"findings\">Findings</h2>\n<ul>\n");
        for (guint i = 0; i < report->findings->len; i++) {
            html_printf(body, "<li>%s</li>\n", (const char *)report->findings->pdata[i]);
        }
        g_string_append(body, "</ul>\n");
    }
    g_string_append(body, report->figures->len > 0 ? "<h2 id=\"figures\">Figures</h2>\n" : "");
    for (guint i = 0; i < report->figures->len; i++) {
        add_figure(body, report->figures->pdata[i], i + 1, figure_directory);
    }
    page_summary(body, report->training);
    page_differences(body, report->results, report->training);
    page_fabrics(body, report->results->rows);
    page_runs(body, report->results);

    g_autoptr(GString) page = g_string_new(NULL);
    html_begin(page, report->title);
    add_subtitle(page, report);
    add_contents(page, body->str);
    g_string_append(page, body->str);
    html_end(page);
    g_autofree char *path = g_build_filename(report->directory, "report.html", NULL);
    return file_write(path, page->str, -1, error);
}

bool report_write(const Report *report, GError **error)
{
    g_autofree char *directory = g_build_filename(report->directory, "figures", NULL);
    const bool can_draw = figure_check_gnuplot(NULL);
    if (!write_index(report, directory, error)) {
        return false;
    }
    for (guint i = 0; i < report->figures->len; i++) {
        if (!figure_write(report->figures->pdata[i], directory, can_draw ? error : NULL) &&
            can_draw) {
            return false;
        }
    }
    return write_page(report, directory, error) && figure_check_gnuplot(error);
}
