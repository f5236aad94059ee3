/* The result of a validation, for a person to read. */
#ifndef WEFT_CLI_VALIDATION_TEXT_H
#define WEFT_CLI_VALIDATION_TEXT_H

#include "core/json.h"

/* The caller frees it. */
char *validation_text(const cJSON *result);

#endif
