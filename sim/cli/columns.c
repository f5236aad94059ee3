#include "cli/columns.h"

#include "cli/cli.h"

#include <stdio.h>

typedef struct {
    char *text;
    guint column;
    bool right;
} Cell;

struct Columns {
    GArray *cells;  /* Cell */
    GArray *widths; /* long, in characters */
    guint next;
};

Columns *columns_new(void)
{
    Columns *columns = g_new(Columns, 1);
    *columns = (Columns){g_array_new(false, false, sizeof(Cell)),
                         g_array_new(false, true, sizeof(long)), 0};
    return columns;
}

void columns_free(Columns *columns)
{
    for (guint i = 0; i < columns->cells->len; i++) {
        g_free(g_array_index(columns->cells, Cell, i).text);
    }
    g_array_unref(columns->cells);
    g_array_unref(columns->widths);
    g_free(columns);
}

static void add_cell(Columns *columns, const char *text, bool right)
{
    const Cell cell = {g_strdelimit(cli_defuse(g_utf8_make_valid(text, -1)), "\n", ' '),
                       columns->next++, right};
    g_array_append_val(columns->cells, cell);
    g_array_set_size(columns->widths, MAX(columns->widths->len, columns->next));
    long *width = &g_array_index(columns->widths, long, cell.column);
    *width = MAX(*width, g_utf8_strlen(cell.text, -1));
}

void columns_text(Columns *columns, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_cell(columns, text, false);
}

void columns_number(Columns *columns, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_cell(columns, text, true);
}

void columns_headings(Columns *columns, const char *headings)
{
    g_auto(GStrv) list = g_strsplit(headings, "|", -1);
    for (char **heading = list; *heading != NULL; heading++) {
        const bool right = **heading == '>';
        add_cell(columns, *heading + right, right);
    }
}

void columns_end_row(Columns *columns)
{
    columns->next = 0;
}

void columns_print(const Columns *columns)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const GArray *cells = columns->cells;
    for (guint i = 0; i < cells->len; i++) {
        const Cell *cell = &g_array_index(cells, Cell, i);
        const int gap = (int)(g_array_index(columns->widths, long, cell->column) -
                              g_utf8_strlen(cell->text, -1));
        g_string_append_printf(line, "  %*s%s%*s", cell->right ? gap : 0, "", cell->text,
                               cell->right ? 0 : gap, "");
        if (i + 1 == cells->len || g_array_index(cells, Cell, i + 1).column == 0) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
}
