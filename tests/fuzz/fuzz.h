/* A fuzz target is one file, fuzz_NAME.c, that defines what is declared here. Its seeds are in
 * seeds/NAME, or in several directories seeds/NAME.PART, each of which is fuzzed on its own. */
#ifndef WEFT_TESTS_FUZZ_FUZZ_H
#define WEFT_TESTS_FUZZ_FUZZ_H

#include "core/error.h"

#include <stdint.h>

typedef struct {
    const char *path; /* a scratch file that holds the bytes, alone in its directory */
    const uint8_t *bytes;
    size_t size;
} FuzzInput;

/* The scratch file's name. */
extern const char fuzz_file_name[];

/* False with an error, or true without one. */
bool fuzz_read(const FuzzInput *input, GError **error);

/* Whether the bytes could name a file outside the scratch directory. */
bool fuzz_leaves_directory(const FuzzInput *input);

/* Imports a trace, and aborts unless it can be saved in Weft's own format and read again. */
bool fuzz_import(const char *path, const char *groups, uint32_t world_size, GError **error);

#endif
