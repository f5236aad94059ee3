/* A table for a terminal: cells are added in reading order, and printed in aligned columns. */
#ifndef WEFT_CLI_COLUMNS_H
#define WEFT_CLI_COLUMNS_H

#include <glib.h>

typedef struct Columns Columns;

Columns *columns_new(void);
void columns_free(Columns *columns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Columns, columns_free)

/* A cell set to the left, and one set to the right. Control characters are defused. */
void columns_text(Columns *columns, const char *format, ...) G_GNUC_PRINTF(2, 3);
void columns_number(Columns *columns, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A cell for each heading between bars; one that starts with ">" is set to the right. */
void columns_headings(Columns *columns, const char *headings);
void columns_end_row(Columns *columns);

/* To standard output, indented by two spaces. */
void columns_print(const Columns *columns);

#endif
