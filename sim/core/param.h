/* Keys of a setup. Each module declares its keys once, in a table beside the struct they fill; the
 * table drives parsing, bounds, defaults, help, the schema and the echo of the resolved setup. */
#ifndef WEFT_CORE_PARAM_H
#define WEFT_CORE_PARAM_H

#include "core/error.h"

#include <cJSON.h>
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

/* Ignores case. NULL if the table has no such key. */
const Param *param_find(const ParamTable *table, const char *key);

/* Gives every key its default. The struct must start zeroed. */
void param_defaults(const ParamTable *table, void *config);
/* Frees the texts and lists that the struct owns. */
void param_clear(const ParamTable *table, void *config);

/* Both check type and bounds, and leave the struct alone on failure. Text is what follows the "="
 * of --set. JSON null restores the default. */
bool param_set(const ParamTable *table, void *config, const char *key, const char *text,
               GError **error);
bool param_set_json(const Param *param, void *config, const cJSON *value, GError **error);

/* Whether it holds one number, size or time. */
bool param_is_number(const Param *param);
/* Whether that is a count or a size. */
bool param_is_whole(const Param *param);

/* What the key accepts: "a whole number from 1 to 64". The caller frees it. */
char *param_describe(const Param *param);

/* A value that param_set_json reads back exactly; NULL where the key is absent. */
cJSON *param_to_json(const Param *param, const void *config);

#endif
