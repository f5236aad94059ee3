/* Traces from files: Weft's own format, AICB (SimAI) workloads, GOAL schedules and Chakra execution
 * traces. A reader keeps all traffic or refuses the file, and writes a note for whatever it had to
 * assume or leave out. The trace that it returns is valid and runs to its end. */
#ifndef WEFT_WORKLOAD_IMPORT_IMPORT_H
#define WEFT_WORKLOAD_IMPORT_IMPORT_H

#include "core/param.h"
#include "workload/trace.h"

#define IMPORT_MAX_RANKS (1 << 22)

typedef enum {
    TRACE_FORMAT_WEFT,
    TRACE_FORMAT_AICB,
    TRACE_FORMAT_GOAL,
    TRACE_FORMAT_CHAKRA,
    TRACE_FORMAT_COUNT
} TraceFormat;

/* NULL-terminated, by format. */
extern const char *const trace_format_names[];

typedef struct {
    char *file;   /* NULL where the setup has no trace */
    char *groups; /* Chakra's process groups; may be NULL */
    double compute_scale;
} ImportConfig;

/* The keys trace.*. */
extern const ParamTable import_params;

/* What a trace does not show about its step. Each is 0 where the file does not say. */
typedef struct {
    double tokens;
    double model_flops; /* of the whole job, without recomputation: what MFU counts */
    double parameters;
    double active_parameters;
    double memory_bytes; /* of the fullest GPU */
} StepFigures;

typedef struct {
    Trace *trace;
    TraceFormat format;
    StepFigures figures;
    GPtrArray *notes; /* char *, for the user */
} Import;

/* Tells the format by the content. world_size is 0 to take the file's own; a file that states
 * another is refused, and so is one that states none when world_size is 0. */
Import *import_trace(const ImportConfig *config, uint32_t world_size, GError **error);
void import_free(Import *import);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

#endif
