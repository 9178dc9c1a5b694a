#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/plugin.h>

#include "analysis/analysis.h"
#include "frame.h"

#define COMMAND(name) extern const struct command weft_##name##_command;
#include "commands.inc"
#undef COMMAND

static const struct command *const built_in[] = {
#define COMMAND(name) &weft_##name##_command,
#include "commands.inc"
#undef COMMAND
};

static enum weft_status add_sync_modules(struct catalog *catalog, const struct weft_plugin *plugin,
                                         struct weft_error **error)
{
    for (const struct weft_sync_module *const *module = weft_plugin_sync_modules(plugin); *module;
         module++) {
        const struct weft_sync_module **grown =
            reallocarray(catalog->sync_modules, catalog->sync_module_count + 2,
                         sizeof(struct weft_sync_module *));
        if (!grown) {
            return FAIL_MEMORY(error);
        }
        grown[catalog->sync_module_count++] = *module;
        grown[catalog->sync_module_count] = NULL;
        catalog->sync_modules = grown;
    }
    return WEFT_OK;
}

/* This comes before parsing, since a plugin brings commands, options and their choices. */
static enum weft_status load_plugins(struct catalog *catalog, int argc, char **argv,
                                     struct weft_error **error)
{
    static const char joined[] = "--plugin=";
    catalog->plugins = calloc((size_t)argc + 1, sizeof(struct weft_plugin *));
    if (!catalog->plugins) {
        return FAIL_MEMORY(error);
    }
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        const char *path = NULL;
        if (strncmp(argv[i], joined, strlen(joined)) == 0) {
            path = argv[i] + strlen(joined);
        } else if (strcmp(argv[i], "--plugin") == 0) {
            path = argv[++i];
        }
        if (path) {
            struct weft_plugin **plugin = &catalog->plugins[catalog->plugin_count++];
            TRY(weft_plugin_open(path, plugin, error));
            TRY(weft_plugin_add_analyses(*plugin, catalog->registry, error));
            TRY(add_sync_modules(catalog, *plugin, error));
        }
    }
    return WEFT_OK;
}

static enum weft_status list_commands(struct catalog *catalog, size_t built_in_count,
                                      struct weft_error **error)
{
    const size_t analysis_count = weft_registry_count(catalog->registry);
    size_t option_count = 1;
    for (size_t i = 0; i < analysis_count; i++) {
        option_count += weft_cli_analysis_option_count(weft_registry_at(catalog->registry, i)) + 1;
    }
    catalog->commands = calloc(COUNT_OF(built_in) + analysis_count, sizeof *catalog->commands);
    catalog->analysis_options = calloc(option_count, sizeof *catalog->analysis_options);
    if (!catalog->commands || !catalog->analysis_options) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        catalog->commands[catalog->count++] = *built_in[i];
    }
    struct command_option *options = catalog->analysis_options;
    for (size_t i = 0; i < analysis_count; i++) {
        const struct weft_analysis *analysis = weft_registry_at(catalog->registry, i);
        const struct command *own = weft_cli_catalog_find(catalog, analysis->name);
        if (own && i >= built_in_count) {
            return FAIL(error, WEFT_ERROR_INVALID,
                        "a plugin's analysis is named '%s', as one of the commands is",
                        analysis->name);
        }
        const size_t place = own ? (size_t)(own - catalog->commands) : catalog->count++;
        catalog->commands[place] = weft_cli_analysis_command(analysis, own, options);
        options += weft_cli_analysis_option_count(analysis) + 1;
    }
    return WEFT_OK;
}

enum weft_status weft_cli_catalog_open(struct catalog *catalog, int argc, char **argv,
                                       struct weft_error **error)
{
    TRY(weft_registry_create(&catalog->registry, error));
    const size_t built_in_count = weft_registry_count(catalog->registry);
    TRY(load_plugins(catalog, argc, argv, error));
    return list_commands(catalog, built_in_count, error);
}

void weft_cli_catalog_close(struct catalog *catalog)
{
    weft_registry_destroy(catalog->registry);
    for (size_t i = 0; i < catalog->plugin_count; i++) {
        weft_plugin_close(catalog->plugins[i]);
    }
    free(catalog->plugins);
    free(catalog->sync_modules);
    free(catalog->commands);
    free(catalog->analysis_options);
}

const struct command *weft_cli_catalog_find(const struct catalog *catalog, const char *name)
{
    for (size_t i = 0; i < catalog->count; i++) {
        if (strcmp(catalog->commands[i].name, name) == 0) {
            return &catalog->commands[i];
        }
    }
    return NULL;
}

enum weft_status weft_cli_catalog_choose(const struct catalog *catalog, const char *word,
                                         const struct command **command, struct weft_error **error)
{
    *command = weft_cli_catalog_find(catalog, word);
    if (*command) {
        return WEFT_OK;
    }
    if (word[0] == '-') {
        return FAIL(error, WEFT_ERROR_USAGE, "a command must come before '%s'", word);
    }
    if (access(word, F_OK) == 0) {
        return FAIL(error, WEFT_ERROR_USAGE, "'%s' is not a command; try 'weft report %s'", word,
                    word);
    }
    struct nearest nearest = {.typed = word, .typed_length = strlen(word)};
    for (size_t i = 0; i < catalog->count; i++) {
        weft_cli_offer(&nearest, catalog->commands[i].name);
    }
    return nearest.name ? FAIL(error, WEFT_ERROR_USAGE, "unknown command '%s'; did you mean '%s'?",
                               word, nearest.name)
                        : FAIL(error, WEFT_ERROR_USAGE, "unknown command '%s'", word);
}
