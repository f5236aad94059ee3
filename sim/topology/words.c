#include "topology/words.h"

#include "core/text.h"

#include <inttypes.h>
#include <string.h>

#define SEPARATORS " \t\f\v,;|\""

WordReader word_reader_new(char *text)
{
    return (WordReader){.text = text, .rest = text, .words = g_ptr_array_new()};
}

void word_reader_clear(WordReader *reader)
{
    g_free(reader->text);
    g_ptr_array_unref(reader->words);
}

bool word_reader_next(WordReader *reader)
{
    g_ptr_array_set_size(reader->words, 0);
    while (reader->words->len == 0 && reader->rest != NULL) {
        char *line = strsep(&reader->rest, "\n");
        line[strcspn(line, "#")] = '\0';
        reader->line++;
        char *position = NULL;
        for (char *word = strtok_r(line, SEPARATORS, &position); word != NULL;
             word = strtok_r(NULL, SEPARATORS, &position)) {
            g_ptr_array_add(reader->words, word);
        }
    }
    return reader->words->len > 0;
}

bool word_to_integer(const char *word, const char *what, int64_t min, int64_t max, int64_t *value,
                     GError **error)
{
    if (*word == '\0') {
        return fail_input(error, "%s is missing", what);
    }
    if (!text_to_int64(word, value) || *value < min || *value > max) {
        return fail_input(
            error, "%s is \"%.40s\", but must be a whole number from %" PRId64 " to %" PRId64, what,
            word, min, max);
    }
    return true;
}
