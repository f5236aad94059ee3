/* Tables as spreadsheets and people save them, and as we write them. */
#ifndef WEFT_CORE_CSV_H
#define WEFT_CORE_CSV_H

#include "core/error.h"

#include <stdint.h>

#define CSV_MAX_BYTES (INT64_C(64) << 20)
#define CSV_MAX_COLUMNS 4096
/* The header starts within so many bytes. */
#define CSV_TITLE_BYTES (1 << 20)

typedef struct CsvTable CsvTable;

/* The header is the first row that holds every `required` column (NULL-terminated, or NULL), so
 * titles above it are passed over. The separator may be a comma, semicolon, tab or bar. Cells are
 * trimmed. Empty rows, "#" comments and repeats of the header are skipped; short rows are padded.
 * Refuses a duplicate column and a row longer than the header. */
CsvTable *csv_read(const char *path, const char *const *required, GError **error);
CsvTable *csv_parse(const char *text, const char *name, const char *const *required,
                    GError **error);
void csv_free(CsvTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CsvTable, csv_free)

uint32_t csv_row_count(const CsvTable *table);
int csv_column_count(const CsvTable *table);
const char *csv_column_name(const CsvTable *table, int column);
/* Compares as text_same_name does; -1 if absent. */
int csv_column(const CsvTable *table, const char *name);
/* Where the row starts in the file, from 1. */
uint32_t csv_line(const CsvTable *table, uint32_t row);
/* Never NULL: "" for column -1. */
const char *csv_cell(const CsvTable *table, uint32_t row, int column);
/* Empty, or a usual mark of a missing value: "NA", "n/a", "null", "-". */
bool csv_is_blank(const CsvTable *table, uint32_t row, int column);

/* Both read decimal commas and grouped thousands where the column shows which is meant, and fail
 * otherwise, or on a blank cell, naming the file, line and column. */
bool csv_number(const CsvTable *table, uint32_t row, int column, double *value, GError **error);
bool csv_integer(const CsvTable *table, uint32_t row, int column, int64_t *value, GError **error);

/* Each adds a cell and a comma; csv_end_row turns the last comma into a newline. Text that a
 * spreadsheet would run as a formula gets a leading apostrophe, which the reader takes off again.
 * Numbers read back exactly; NaN is an empty cell. */
void csv_add_text(GString *out, const char *text);
void csv_add_number(GString *out, double value);
void csv_end_row(GString *out);

#endif
