/* Follows the assignments and conditions of a shell script. The body of a loop or a function is
 * followed once, where it stands, but a loop over the script's arguments has none to take. */
#include "core/text.h"
#include "workload/import/notes.h"
#include "workload/import/shell.h"

#include <string.h>

#define MAX_NESTING 64
#define MAX_LOOP_HEAD 16
#define MAX_EXPANDED_BYTES (32 << 20)

/* In this order, "and" is the minimum and "or" the maximum. */
typedef enum { TRUTH_NO, TRUTH_MAYBE, TRUTH_YES } Truth;

/* An `if` or a `case`. */
typedef struct {
    Truth outer;   /* whether the statement itself runs */
    Truth earlier; /* whether an earlier branch did */
    char *subject; /* of a `case` */
    bool wants_pattern;
} Branching;

typedef struct {
    const GArray *tokens;
    guint next;
    ShellState state;
    GArray *commands;
    bool has_options;
    GString *tested; /* unset variables that decided a condition */
    Branching open[MAX_NESTING];
    uint32_t depth;
    Truth runs;   /* the statement in hand */
    Truth status; /* of the commands so far in its list */
    char joiner;  /* '&' or '|' before the command in hand, or 0 */
} Script;

static Truth negate(Truth truth)
{
    return (Truth)(TRUTH_YES - truth);
}

static Truth truth_of(bool value)
{
    return value ? TRUTH_YES : TRUTH_NO;
}

static const Token *peek(const Script *script)
{
    static const Token end = {NULL, '\n', 0};
    return script->next < script->tokens->len ? &g_array_index(script->tokens, Token, script->next)
                                              : &end;
}

static bool at_end(const Script *script)
{
    return script->next >= script->tokens->len;
}

static bool is(const char *word, const char *expected)
{
    return g_strcmp0(word, expected) == 0;
}

/* NULL if only running would tell. An argument's absence is known, its value is not. */
static char *operand(Script *script, const char *text, bool presence)
{
    const char *unset = strchr(text, MARK_UNSET);
    if (unset == NULL || unset[1] == '\0') {
        return shell_known(text);
    }
    const size_t length = shell_name_length(unset + 2);
    g_autofree char *name = g_strdup_printf(" $%.*s", (int)length, unset + 2);
    if (length > 0 && script->tested->len < 200 && strstr(script->tested->str, name) == NULL) {
        g_string_append(script->tested, name);
    }
    return length > 0 || presence ? shell_known(text) : NULL;
}

static Truth compare(Script *script, const char *const *words)
{
    static const char *const orders[] = {"-lt", "-eq", "-gt", "-ge", "-ne", "-le", NULL};
    g_autofree char *left = operand(script, words[0], false);
    g_autofree char *right = operand(script, words[2], false);
    if (left == NULL || right == NULL) {
        return TRUTH_MAYBE;
    }
    if (is(words[1], "=") || is(words[1], "==") || is(words[1], "!=")) {
        return truth_of(g_pattern_match_simple(right, left) != is(words[1], "!="));
    }
    const int order = text_find_name(orders, words[1]);
    int64_t a = 0;
    int64_t b = 0;
    if (order < 0 || !text_to_int64(left, &a) || !text_to_int64(right, &b)) {
        return TRUTH_MAYBE;
    }
    return truth_of(((a > b) - (a < b) + 1 == order % 3) == (order < 3));
}

/* Any command but a test may succeed or fail. */
static Truth evaluate(Script *script, const char *const *words, guint count)
{
    if (count == 1 && (is(words[0], "true") || is(words[0], "false"))) {
        return truth_of(is(words[0], "true"));
    }
    /* Within [[ ]], && and || have cut the test into commands. */
    const bool opened = is(words[0], "[") || is(words[0], "[[") || is(words[0], "test");
    const bool closed = count > opened && (is(words[count - 1], "]") || is(words[count - 1], "]]"));
    const bool negated = count > (guint)opened + closed && is(words[opened], "!");
    words += opened + negated;
    count -= (guint)opened + closed + negated;
    Truth truth = TRUTH_MAYBE;
    if (count == 3) {
        truth = compare(script, words);
    } else if ((count == 1 && opened) ||
               (count == 2 && (is(words[0], "-z") || is(words[0], "-n")))) {
        g_autofree char *value = operand(script, words[count - 1], true);
        truth = value == NULL ? TRUTH_MAYBE
                              : truth_of((*value == '\0') == (count == 2 && is(words[0], "-z")));
    }
    return negated ? negate(truth) : truth;
}

static void append_unsure(GString *out, const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (!g_ascii_isspace(*c) && *c != MARK_UNSURE && (c == text || g_ascii_isspace(c[-1]))) {
            g_string_append_c(out, MARK_UNSURE);
        }
        g_string_append_c(out, *c);
    }
}

static void assign(Script *script, const char *name, const char *value, Truth runs)
{
    const char *old = g_hash_table_lookup(script->state.variables, name);
    old = old == NULL ? "" : old;
    GString *out = g_string_new(NULL);
    const size_t kept = strlen(old);
    if (runs == TRUTH_YES || strcmp(old, value) == 0) {
        g_string_append(out, value);
    } else if (g_str_has_prefix(value, old) && (kept == 0 || g_ascii_isspace(value[kept]))) {
        append_unsure(g_string_append(out, old), value + kept);
    } else {
        append_unsure(out, old);
        append_unsure(g_string_append_c(out, ' '), value);
    }
    script->state.budget_bytes -= (int64_t)out->len;
    g_hash_table_insert(script->state.variables, g_strdup(name), g_string_free(out, FALSE));
}

static void append_word(Script *script, GString *out, const char *word, Truth runs)
{
    g_autofree char *text = runs == TRUTH_NO ? NULL : shell_expand(&script->state, word);
    g_string_append(out, text == NULL ? "" : text);
}

/* NAME=value, NAME+=value or NAME=(words). False if the word is none of them. */
static bool read_assignment(Script *script, const char *word, Truth runs)
{
    const size_t length = shell_name_length(word);
    const bool adding = word[length] == '+';
    if (length == 0 || word[length + adding] != '=') {
        return false;
    }
    g_autofree char *name = g_strndup(word, length);
    const char *old = g_hash_table_lookup(script->state.variables, name);
    g_autoptr(GString) value = g_string_new(adding && runs != TRUTH_NO ? old : NULL);
    append_word(script, value, word + length + adding + 1, runs);
    if (peek(script)->sign == '(') {
        for (int64_t level = 0; !at_end(script);) {
            const Token *token = peek(script);
            script->next++;
            level += (token->sign == '(') - (token->sign == ')');
            if (level == 0) {
                break;
            }
            if (token->text != NULL) {
                append_word(script, g_string_append(value, value->len > 0 ? " " : ""), token->text,
                            runs);
            }
        }
    }
    if (runs != TRUTH_NO) {
        assign(script, name, value->str, runs);
    }
    return true;
}

static void finish_command(Script *script, GPtrArray *words, uint32_t line, Truth runs)
{
    const Truth result =
        words->len == 0 ? TRUTH_YES : evaluate(script, (const void *)words->pdata, words->len);
    if (script->joiner == '\0') {
        script->status = result;
    } else {
        script->status =
            script->joiner == '&' ? MIN(script->status, result) : MAX(script->status, result);
    }
    script->joiner = '\0';
    if (words->len > 0 && runs != TRUTH_NO) {
        g_ptr_array_add(words, NULL);
        const ShellCommand command = {g_strjoinv(" ", (char **)words->pdata), line};
        g_array_append_val(script->commands, command);
    }
}

static void read_command(Script *script)
{
    static const char *const declarers[] = {"export", "local", "readonly", "declare", NULL};
    const Truth reached = script->joiner == '|' ? negate(script->status) : script->status;
    const Truth runs = script->joiner == '\0' ? script->runs : MIN(script->runs, reached);
    const uint32_t line = peek(script)->line;
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    bool declaring = false;
    while (peek(script)->text != NULL || peek(script)->sign == '>') {
        const char *word = peek(script)->text;
        script->next++;
        if (word == NULL) {
            script->next += peek(script)->text != NULL;
            continue;
        }
        declaring = declaring || (words->len == 0 && g_strv_contains(declarers, word));
        if ((words->len > 0 || !read_assignment(script, word, runs)) && !declaring) {
            GString *text = g_string_new(NULL);
            append_word(script, text, word, runs);
            g_ptr_array_add(words, g_string_free(text, FALSE));
        }
    }
    finish_command(script, words, line, runs);
}

static void enter_branch(Script *script, Branching *branching, Truth chosen)
{
    script->runs = MIN(branching->outer, MIN(negate(branching->earlier), chosen));
    branching->earlier = MAX(branching->earlier, chosen);
}

static void read_patterns(Script *script, Branching *branching)
{
    Truth chosen = TRUTH_NO;
    for (; !at_end(script) && peek(script)->sign != ')'; script->next++) {
        if (peek(script)->text != NULL) {
            g_autofree char *pattern = shell_expand(&script->state, peek(script)->text);
            const char *const words[] = {branching->subject, "=", pattern};
            script->state.budget_bytes -= (int64_t)strlen(branching->subject);
            const Truth matches = is(pattern, "*") || script->state.budget_bytes < 0
                                      ? TRUTH_YES
                                      : compare(script, words);
            chosen = MAX(chosen, matches);
        }
    }
    branching->wants_pattern = false;
    enter_branch(script, branching, chosen);
}

static bool open_branching(Script *script, bool is_case, GError **error)
{
    if (script->depth == MAX_NESTING) {
        return fail_input(error, "line %u: conditions nest deeper than the limit of %d",
                          peek(script)->line, MAX_NESTING);
    }
    Branching *branching = &script->open[script->depth++];
    *branching = (Branching){.outer = script->runs, .wants_pattern = is_case};
    if (is_case) {
        const char *subject = peek(script)->text;
        branching->subject = shell_expand(&script->state, subject == NULL ? "" : subject);
        while (!at_end(script) && !is(peek(script)->text, "in")) {
            script->next++;
        }
        script->next++;
    }
    return true;
}

static bool read_keyword(Script *script, const Token *token, GError **error)
{
    if (is(token->text, "if") || is(token->text, "case")) {
        return open_branching(script, is(token->text, "case"), error);
    }
    if (script->depth == 0) {
        return fail_input(error, "line %u: \"%s\" has no \"if\" or \"case\" before it", token->line,
                          token->text);
    }
    Branching *branching = &script->open[script->depth - 1];
    if (is(token->text, "then") || is(token->text, "else")) {
        enter_branch(script, branching, is(token->text, "else") ? TRUTH_YES : script->status);
    } else if (is(token->text, "elif")) {
        script->runs = MIN(branching->outer, negate(branching->earlier));
    } else {
        script->runs = branching->outer;
        g_free(branching->subject);
        script->depth--;
    }
    return true;
}

static bool takes_arguments(const Script *script)
{
    static const char *const signs[] = {"$#", "${#}", "$@", "${@}", "$*", "getopts"};
    for (guint i = script->next; i < MIN(script->tokens->len, script->next + MAX_LOOP_HEAD); i++) {
        const char *word = g_array_index(script->tokens, Token, i).text;
        if (is(word, "do")) {
            break;
        }
        for (size_t k = 0; word != NULL && k < G_N_ELEMENTS(signs); k++) {
            if (strstr(word, signs[k]) != NULL) {
                return true;
            }
        }
    }
    return false;
}

static void skip_loop(Script *script)
{
    bool starts_command = false;
    for (int64_t level = 0; !at_end(script);) {
        const char *word = peek(script)->text;
        script->next++;
        level += starts_command && is(word, "do");
        if (starts_command && is(word, "done") && --level <= 0) {
            break;
        }
        starts_command = word == NULL;
    }
}

static void read_loop(Script *script)
{
    const bool counts = is(peek(script)->text, "for");
    script->next++;
    if (takes_arguments(script)) {
        script->has_options = true;
        skip_loop(script);
    } else if (counts && peek(script)->text != NULL && script->runs != TRUTH_NO) {
        const char *name = peek(script)->text;
        g_autofree char *mark = g_strdup_printf("%c$%s%c", MARK_COMPUTED, name, MARK_END);
        assign(script, name, mark, TRUTH_YES);
    }
}

static bool read_next(Script *script, GError **error)
{
    static const char *const keywords[] = {"if",   "case", "then", "elif",
                                           "else", "fi",   "esac", NULL};
    static const char *const openers[] = {"do", "{", "function", NULL};
    static const char *const loops[] = {"while", "until", "for", NULL};
    const Token *token = peek(script);
    Branching *branching = script->depth > 0 ? &script->open[script->depth - 1] : NULL;
    if (token->text == NULL) {
        script->next++;
        if (token->sign == '&' || token->sign == '|') {
            script->joiner = token->sign;
        } else if (token->sign == '#' && branching != NULL && branching->subject != NULL) {
            branching->wants_pattern = true;
        }
    } else if (g_strv_contains(keywords, token->text)) {
        script->next++;
        return read_keyword(script, token, error);
    } else if (branching != NULL && branching->wants_pattern) {
        read_patterns(script, branching);
    } else if (g_strv_contains(loops, token->text)) {
        read_loop(script);
    } else if (g_strv_contains(openers, token->text)) {
        script->next++;
    } else {
        read_command(script);
    }
    return script->state.budget_bytes >= 0 ||
           fail_input(error, "line %u: variables nest too deeply, or grow past the limit of %s",
                      token->line, text_from_bytes(MAX_EXPANDED_BYTES).text);
}

static void clear_command(gpointer item)
{
    g_free(((ShellCommand *)item)->text);
}

GArray *shell_read(const char *text, GHashTable *variables, GPtrArray *notes, GError **error)
{
    g_autofree char *unmarked = g_strdelimit(g_strdup(text), MARKS, ' ');
    g_autoptr(GArray) tokens = shell_tokens(unmarked, error);
    g_autoptr(GArray) commands = g_array_new(FALSE, FALSE, sizeof(ShellCommand));
    g_array_set_clear_func(commands, clear_command);
    g_autoptr(GString) tested = g_string_new(NULL);
    Script script = {.tokens = tokens,
                     .state = {variables, MAX_EXPANDED_BYTES, 0},
                     .commands = commands,
                     .tested = tested,
                     .runs = TRUTH_YES};
    bool good = tokens != NULL;
    while (good && !at_end(&script)) {
        good = read_next(&script, error);
    }
    good = good && (script.depth == 0 ||
                    fail_input(error, "the script stops before a \"fi\" or an \"esac\""));
    while (script.depth > 0) {
        g_free(script.open[--script.depth].subject);
    }
    if (script.has_options) {
        note_add(notes, "the script takes options, and is read with its defaults");
    }
    if (tested->len > 0) {
        note_add(notes, "the script tests variables that it does not set, taken as empty:%s",
                 tested->str);
    }
    return good ? g_steal_pointer(&commands) : NULL;
}
