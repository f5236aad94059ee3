#include "core/csv.h"

#include "fuzz/fuzz.h"
#include <math.h>

const char fuzz_file_name[] = "input.csv";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    static const char *const required[] = {"name", "bytes", NULL};
    g_autoptr(CsvTable) table =
        csv_read(input->path, input->size % 2 == 0 ? required : NULL, error);
    for (uint32_t row = 0; table != NULL && row < csv_row_count(table); row++) {
        for (int column = 0; column < csv_column_count(table); column++) {
            double real = 0;
            int64_t whole = 0;
            g_assert_true(g_utf8_validate(csv_cell(table, row, column), -1, NULL));
            csv_integer(table, row, column, &whole, NULL);
            if (csv_number(table, row, column, &real, NULL)) {
                g_assert_true(isfinite(real));
            }
        }
    }
    return table != NULL;
}
