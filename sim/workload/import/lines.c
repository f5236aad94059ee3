#include "workload/import/lines.h"

#include "core/text.h"

#include <string.h>

#define BLANKS " \t\f\v"

bool lines_next(Lines *lines)
{
    while (*lines->next != '\0') {
        lines->rest = lines->next + strspn(lines->next, BLANKS);
        lines->next = lines->rest + strcspn(lines->rest, "\n");
        if (*lines->next == '\n') {
            *lines->next++ = '\0';
        }
        lines->number++;
        if (*lines->rest != '\0' && *lines->rest != '#') {
            return true;
        }
    }
    return false;
}

char *lines_first_word(const char *text)
{
    text += strspn(text, BLANKS "\n");
    while (*text == '#') {
        text += strcspn(text, "\n");
        text += strspn(text, BLANKS "\n");
    }
    return g_strndup(text, MIN(strcspn(text, BLANKS "\n"), 60));
}

char *lines_word(Lines *lines)
{
    char *word = lines->rest + strspn(lines->rest, BLANKS);
    lines->rest = word + strcspn(word, BLANKS);
    if (*lines->rest != '\0') {
        *lines->rest++ = '\0';
    }
    return *word == '\0' ? NULL : word;
}

bool lines_number(const Lines *lines, const char *word, const char *what, int64_t min, int64_t max,
                  int64_t *value, GError **error)
{
    if (word == NULL) {
        return lines_fail(lines, error, "%s is missing", what);
    }
    /* A spreadsheet's "16.000" may mean sixteen thousand. */
    const char *point = strchr(word, '.');
    if (point != NULL && point - word <= 3 && strcmp(point, ".000") == 0 && *word != '0') {
        return lines_fail(lines, error, "%s \"%s\" is ambiguous: write it without a point", what,
                          word);
    }
    return (text_to_int64(word, value) && *value >= min && *value <= max) ||
           lines_fail(lines, error,
                      "%s is \"%.40s\", but must be a whole number from %" G_GINT64_FORMAT
                      " to %" G_GINT64_FORMAT,
                      what, word, min, max);
}

bool lines_take(Lines *lines, const char *what, int64_t min, int64_t max, int64_t *value,
                GError **error)
{
    return lines_number(lines, lines_word(lines), what, min, max, value, error);
}

bool lines_end(Lines *lines, GError **error)
{
    const char *word = lines_word(lines);
    return word == NULL || lines_fail(lines, error, "\"%.40s\" is not expected here", word);
}

void lines_set_error(const Lines *lines, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    weft_set_error(error, WEFT_ERROR_INPUT, "line %u: %s", lines->number, message);
}
