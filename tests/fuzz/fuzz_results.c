#include "fuzz/fuzz.h"
#include "report/report.h"

const char fuzz_file_name[] = "results.csv";

bool fuzz_read(const FuzzInput *input, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(input->path);
    g_autoptr(Report) report = report_new(&(ReportRequest){.directory = directory}, error);
    return report != NULL;
}
