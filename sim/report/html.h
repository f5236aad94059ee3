/* The frame and parts of a self-contained page. Every text that these take is escaped. */
#ifndef WEFT_REPORT_HTML_H
#define WEFT_REPORT_HTML_H

#include <glib.h>

/* The head with the style sheet, up to and with the heading. */
void html_begin(GString *page, const char *title);
/* The script that sorts and filters tables, and the end of the document. */
void html_end(GString *page);

/* `markup` is trusted, and each argument is escaped. */
void html_printf(GString *page, const char *markup, ...) G_GNUC_PRINTF(2, 3);

/* Headings are NULL-terminated; one that starts with ">" heads numbers, and is set to the right.
 * Rows are then written with html_row and the cells. */
void html_table_begin(GString *page, const char *id, const char *const *headings);
void html_row(GString *page);
void html_cell(GString *page, const char *text);
void html_number_cell(GString *page, double value);
/* "1.23 ± 0.45". */
void html_interval_cell(GString *page, double value, double error);
/* Shows the text, and sorts by the value. */
void html_sorted_cell(GString *page, double value, const char *text);
void html_table_end(GString *page);

#endif
