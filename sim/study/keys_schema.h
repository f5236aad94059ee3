/* The keys as a JSON Schema (draft 7) of setups and study files, for editors. */
#ifndef WEFT_STUDY_KEYS_SCHEMA_H
#define WEFT_STUDY_KEYS_SCHEMA_H

#include "core/json.h"

cJSON *keys_schema(void);

#endif
