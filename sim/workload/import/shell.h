/* Reads a shell script for the commands that it would run, and runs nothing. Variables, arrays,
 * defaults, arithmetic, `if` and `case` are followed as a shell with no arguments and an empty
 * environment would. What only running could tell stays in the text, as a mark. */
#ifndef WEFT_WORKLOAD_IMPORT_SHELL_H
#define WEFT_WORKLOAD_IMPORT_SHELL_H

#include "core/error.h"

#include <stdint.h>

/* The first two are followed by a name without spaces and MARK_END. */
#define MARK_UNSET '\1'    /* a variable or an argument that has no value */
#define MARK_COMPUTED '\2' /* the output of a command, or an expansion that is not followed */
#define MARK_END '\3'
#define MARK_UNSURE '\4' /* starts a word that was set under a condition that cannot be decided */
#define MARKS "\1\2\3\4"

typedef struct {
    char *text; /* as written; NULL for an operator */
    char sign;  /* of an operator: \n ; ( ) & (and) | (or) > (a redirection) # (";;") */
    uint32_t line;
} Token;

/* Errors start with the line. */
GArray *shell_tokens(const char *text, GError **error);

/* What follows the quotation or substitution that starts at `at`, or else its first character.
 * NULL if it is never closed. */
const char *shell_skip(const char *at);

typedef struct {
    GHashTable *variables; /* an array is its elements with spaces between */
    int64_t budget_bytes;  /* of all expansions together; below 0 they are cut short */
    int depth;
} ShellState;

/* One word, without its quotes and not split at spaces. */
char *shell_expand(ShellState *state, const char *word);

/* The length of the variable's name that the text starts with. */
size_t shell_name_length(const char *text);

/* The text without unset values; NULL if it holds any other mark. */
char *shell_known(const char *text);

typedef struct {
    char *text; /* its expanded words, with spaces between */
    uint32_t line;
} ShellCommand;

/* Returns the commands (ShellCommand). `variables` (text by name) starts with the environment. */
GArray *shell_read(const char *text, GHashTable *variables, GPtrArray *notes, GError **error);

#endif
