/* Keys of a setup. Each module declares its keys once, in a table beside the struct they fill; the
 * table drives parsing, bounds, defaults, help, the schema and the echo of the resolved setup. */
#ifndef WEFT_CORE_PARAM_H
#define WEFT_CORE_PARAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a number, time or choice holds where the key is "auto": allowed only where that is its
 * default. The module's resolve function replaces it. */
#define PARAM_AUTO (-1)

typedef enum {
    PARAM_INT,      /* int32_t */
    PARAM_INT64,    /* int64_t */
    PARAM_BYTES,    /* int64_t; also reads "512KiB" */
    PARAM_REAL,     /* double */
    PARAM_NS,       /* SimTime, written in nanoseconds */
    PARAM_US,       /* SimTime, written in microseconds */
    PARAM_BOOL,     /* bool */
    PARAM_SWITCH,   /* int32_t: true, false or PARAM_AUTO */
    PARAM_CHOICE,   /* an enum: the index into `choices` */
    PARAM_TEXT,     /* char *, owned by the struct; NULL when absent */
    PARAM_PATH,     /* as text, relative to the file that names it */
    PARAM_INT_LIST, /* IntList, owned by the struct */
    PARAM_TEXT_LIST /* char **, NULL-terminated, owned by the struct; NULL when absent */
} ParamType;

typedef struct {
    int32_t *values;
    uint32_t count;
} IntList;

typedef struct {
    const char *key; /* in full: "network.link_gbps" */
    ParamType type;
    size_t offset;
    const char *fallback; /* as a user would write it; NULL leaves the field zero (absent) */
    double min;           /* bounds of a number or of a list's items, in the key's unit */
    double max;
    const char *const *choices; /* NULL-terminated */
    const char *help;           /* one sentence, with the default's source */
} Param;

typedef struct {
    const Param *params;
    size_t count;
} ParamTable;

#endif
