#include "loader/sources/files/selection.h"

#include "base/log.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

enum { SHOWN_PATHS = 10 };

/* A link such as `latest` comes and goes, and a replay knows a file by its name. */
static int rank_of(const struct listing *listing, const struct listed_file *file)
{
    const struct map *preferred = listing->preferred_names;
    return 2 * (preferred && map_get(preferred, view_of(file->name))) + !file->is_aliased;
}

void listing_offer(struct listing *listing, struct view identity, struct listed_file file)
{
    const size_t *index = map_get(&listing->indexes, identity);
    if (!index) {
        map_put(&listing->indexes, identity,
                arena_copy(&listing->arena, &listing->count, sizeof listing->count));
        vec_push(listing, file);
        return;
    }
    struct listed_file *listed = &listing->items[*index];
    bool replaces = rank_of(listing, &file) > rank_of(listing, listed);
    vec_push(&listing->repeated, replaces ? listed->path : file.path);
    if (replaces)
        *listed = file;
}

bool is_marker_name(struct view name)
{
    static const char *const markers[] = {
        "_SUCCESS*",       "_started_*", "_committed_*", "_metadata", "_common_metadata",
        "_spark_metadata", ".*.crc",     ".DS_Store",    "._*",       ".git*",
        ".keep",
    };
    char text[NAME_MAX + 1];
    snprintf(text, sizeof text, "%.*s", VIEW_ARG(name));
    for (size_t i = 0; i < ARRAY_LEN(markers); i++)
        if (fnmatch(markers[i], text, 0) == 0)
            return true;
    return false;
}

/* The values of `mentioned`. */
static char as_hidden, as_input;

void listing_pass_over(struct listing *listing, struct view path)
{
    if (map_get(&listing->mentioned, path))
        return;
    map_put(&listing->mentioned, path, &as_hidden);
    vec_push(&listing->hidden, arena_string(&listing->arena, path));
}

void listing_note_input(struct listing *listing, const char *path)
{
    struct view bare = view_of(path);
    while (bare.len && bare.data[bare.len - 1] == '/')
        bare.len--;
    map_put(&listing->mentioned, bare, &as_input);
}

static void note_paths(const struct paths *paths, const char *reason)
{
    for (size_t i = 0; i < MIN(paths->count, SHOWN_PATHS); i++)
        log_note("passed over '%s', because %s", paths->items[i], reason);
    if (paths->count > SHOWN_PATHS)
        log_note("passed over %zu more for the same reason", paths->count - SHOWN_PATHS);
}

void listing_report(const struct listing *listing)
{
    struct paths hidden = {0};
    VEC_EACH (path, &listing->hidden)
        if (map_get(&listing->mentioned, view_of(*path)) == &as_hidden)
            vec_push(&hidden, *path);
    note_paths(&listing->repeated, "the input has that file already, and it is read once");
    note_paths(&hidden, "its name begins with '.' or '_'");
    if (hidden.count)
        log_hint("to read such a file or folder, rename it, or give its path as the input");
    vec_release(&hidden);
}
