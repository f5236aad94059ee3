#include "workload/import/arithmetic.h"

#include "core/text.h"

#include <string.h>

#define MAX_DEPTH 32

typedef struct {
    const char *at;
    GHashTable *variables;
    size_t most; /* items of a pattern */
    int depth;
    bool failed;
} Scanner;

static bool take(Scanner *scanner, const char *symbol)
{
    scanner->at += strspn(scanner->at, " \t\n");
    const bool found = !scanner->failed && strncmp(scanner->at, symbol, strlen(symbol)) == 0;
    scanner->at += found ? strlen(symbol) : 0;
    return found;
}

static int64_t operand(Scanner *scanner)
{
    take(scanner, "");
    const char *start = scanner->at;
    while (g_ascii_isalnum(*scanner->at) || *scanner->at == '_') {
        scanner->at++;
    }
    g_autofree char *word = g_strndup(start, (size_t)(scanner->at - start));
    const char *text = g_ascii_isdigit(*word) || scanner->variables == NULL
                           ? word
                           : g_hash_table_lookup(scanner->variables, word);
    int64_t value = 0;
    scanner->failed |= text == NULL || !text_to_int64(text, &value);
    return scanner->failed ? 0 : value;
}

static int64_t sum(Scanner *scanner);

static int64_t power(Scanner *scanner)
{
    scanner->failed |= ++scanner->depth > MAX_DEPTH;
    int64_t value = 0;
    if (take(scanner, "(")) {
        value = sum(scanner);
        scanner->failed |= !take(scanner, ")");
    } else if (take(scanner, "-")) {
        const int64_t positive = power(scanner);
        scanner->failed |= __builtin_sub_overflow(0, positive, &value);
    } else {
        value = operand(scanner);
    }
    if (take(scanner, "**")) {
        const int64_t base = value;
        const int64_t exponent = power(scanner);
        scanner->failed |= exponent < 0 || exponent > 63;
        value = 1;
        for (int64_t i = 0; i < exponent && !scanner->failed; i++) {
            scanner->failed |= __builtin_mul_overflow(value, base, &value);
        }
    }
    scanner->depth--;
    return value;
}

static int64_t product(Scanner *scanner)
{
    int64_t value = power(scanner);
    while (take(scanner, "*") || take(scanner, "/") || take(scanner, "%")) {
        const char symbol = scanner->at[-1];
        const int64_t right = power(scanner);
        if (symbol == '*') {
            scanner->failed |= __builtin_mul_overflow(value, right, &value);
        } else if (right <= 0) {
            scanner->failed = true;
        } else {
            value = symbol == '/' ? value / right : value % right;
        }
    }
    return value;
}

static int64_t sum(Scanner *scanner)
{
    int64_t value = product(scanner);
    while (take(scanner, "+") || take(scanner, "-")) {
        const bool adding = scanner->at[-1] == '+';
        const int64_t right = product(scanner);
        scanner->failed |= adding ? __builtin_add_overflow(value, right, &value)
                                  : __builtin_sub_overflow(value, right, &value);
    }
    return value;
}

bool arithmetic_evaluate(const char *text, GHashTable *variables, int64_t *value)
{
    Scanner scanner = {.at = text, .variables = variables};
    *value = sum(&scanner);
    return take(&scanner, "") && *scanner.at == '\0';
}

static void repeat_tail(Scanner *scanner, GString *out, size_t start, int64_t times)
{
    g_autofree char *tail = g_strdup(out->str + start);
    g_string_truncate(out, start);
    for (int64_t i = 0; i < times && *tail != '\0' && !scanner->failed; i++) {
        scanner->failed |= g_string_append(out, tail)->len > scanner->most;
    }
}

static void list_items(Scanner *scanner, GString *out)
{
    while (!scanner->failed && !take(scanner, "]")) {
        const int64_t item = operand(scanner);
        g_string_append_c(out, item == 0 ? '0' : '1');
        scanner->failed |= item > 1 || out->len > scanner->most;
        take(scanner, ",");
    }
}

static void list_sum(Scanner *scanner, GString *out)
{
    scanner->failed |= ++scanner->depth > MAX_DEPTH;
    do {
        const size_t start = out->len;
        int64_t times = 1;
        if (take(scanner, "") && g_ascii_isdigit(*scanner->at)) {
            times = operand(scanner);
            scanner->failed |= !take(scanner, "*");
        }
        if (take(scanner, "(")) {
            list_sum(scanner, out);
            scanner->failed |= !take(scanner, ")");
        } else {
            scanner->failed |= !take(scanner, "[");
            list_items(scanner, out);
        }
        while (take(scanner, "*")) {
            const int64_t factor = operand(scanner);
            scanner->failed |= __builtin_mul_overflow(times, factor, &times);
        }
        repeat_tail(scanner, out, start, times);
    } while (take(scanner, "+"));
    scanner->depth--;
}

char *arithmetic_pattern(const char *text, size_t most)
{
    Scanner scanner = {.at = text, .most = most};
    GString *out = g_string_new(NULL);
    list_sum(&scanner, out);
    return g_string_free(out, !take(&scanner, "") || *scanner.at != '\0');
}
