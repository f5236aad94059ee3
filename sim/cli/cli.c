#include "cli/cli.h"

#include <stdio.h>
#include <string.h>

enum { MAX_THREADS = 1024 };

void cli_args_clear(CliArgs *args)
{
    g_strfreev(args->arguments);
    g_strfreev(args->sets);
}

static void add_common_options(GOptionContext *context, unsigned common, CliArgs *args)
{
    const struct {
        CliCommon flag;
        GOptionEntry entries[2];
    } options[] = {
        {CLI_SET,
         {{"set", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args->sets,
           "Override a key of the setup; may repeat", "KEY=VALUE"}}},
        {CLI_JSON, {{"json", 0, 0, G_OPTION_ARG_NONE, &args->json, "Print one JSON object", NULL}}},
        {CLI_THREADS,
         {{"threads", 0, 0, G_OPTION_ARG_INT, &args->threads,
           "Threads of the packet engine; results do not depend on it (default 1)", "N"}}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        if (common & options[i].flag) {
            g_option_context_add_main_entries(context, options[i].entries, NULL);
        }
    }
    const GOptionEntry rest[2] = {
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &args->arguments, NULL, NULL}};
    g_option_context_add_main_entries(context, rest, NULL);
}

static bool check_arguments(const Command *command, const CliArgs *args, GError **error)
{
    const uint32_t count = args->arguments == NULL ? 0 : g_strv_length(args->arguments);
    if (count < command->min_arguments) {
        return fail_input(error, "an argument is missing; usage: weft %s %s", command->name,
                          command->usage);
    }
    if (count > command->max_arguments) {
        const char *extra = args->arguments[command->max_arguments];
        return fail_input(error, "unexpected argument \"%s\"%s; usage: weft %s %s", extra,
                          strchr(extra, '=') != NULL ? " (each key needs its own --set)" : "",
                          command->name, command->usage);
    }
    return (args->threads >= 1 && args->threads <= MAX_THREADS) ||
           fail_input(error, "--threads is %d, but must be from 1 to %d", args->threads,
                      MAX_THREADS);
}

bool cli_parse(const Command *command, char **argv, const GOptionEntry *entries, CliArgs *args,
               GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->usage);
    g_autofree char *summary = g_strconcat(
        command->summary, command->details == NULL ? NULL : "\n\n", command->details, NULL);
    g_autofree char *example = g_strconcat("Example:\n", command->example, NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_set_description(context, example);
    if (entries != NULL) {
        g_option_context_add_main_entries(context, entries, NULL);
    }
    add_common_options(context, command->common, args);
    args->threads = 1;
    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause)) {
        return fail_input(error, "%s; see `weft %s --help`", cause->message, command->name);
    }
    return check_arguments(command, args, error);
}

const char *cli_argument(const CliArgs *args, uint32_t index)
{
    return args->arguments != NULL && index < g_strv_length(args->arguments)
               ? args->arguments[index]
               : NULL;
}

void cli_print_json(const cJSON *json)
{
    g_autofree char *text = json_print(json);
    fputs(text, stdout);
}

void cli_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "weft: %s\n", cli_defuse(text));
}

void cli_warnings(const cJSON *result)
{
    const cJSON *warning = NULL;
    cJSON_ArrayForEach(warning, json_at(result, "warnings"))
    {
        cli_note("warning: %s", warning->valuestring);
    }
}

void cli_notes(const GPtrArray *notes)
{
    for (guint i = 0; i < notes->len; i++) {
        cli_note("note: %s", (const char *)notes->pdata[i]);
    }
}

char *cli_defuse(char *text)
{
    for (char *p = text; *p != '\0'; p++) {
        if (g_ascii_iscntrl(*p) && *p != '\n') {
            *p = '?';
        }
    }
    return text;
}
