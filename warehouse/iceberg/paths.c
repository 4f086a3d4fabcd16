#include "warehouse/iceberg/paths.h"

#include "base/json_members.h"
#include "base/uri.h"

struct view without_end_slashes(const char *uri)
{
    struct view view = view_of(uri);
    while (view.len && view.data[view.len - 1] == '/')
        view.len--;
    return view;
}

json_t *path_from_key(const json_t *metadata, const char *key)
{
    struct view location = without_end_slashes(member_text(metadata, "location"));
    return xcheck(json_sprintf("%.*s/%s", VIEW_ARG(location), key));
}

json_t *path_beside(const json_t *metadata, const char *suffix)
{
    struct view location = without_end_slashes(member_text(metadata, "location"));
    return xcheck(json_sprintf("%.*s-%s", VIEW_ARG(location), suffix));
}

enum status path_to_key(const struct store *store, const json_t *metadata, const char *path,
                        const char **key, struct error *err)
{
    const char *roots[] = {member_text(metadata, "location"), store ? store->uri : NULL};
    for (size_t i = 0; i < ARRAY_LEN(roots) && roots[i]; i++) {
        const char *rest = uri_after_folder(path, roots[i]);
        if (rest && without_end_slashes(rest).len) {
            *key = rest + 1;
            /* A step like ".." would also hide from a vacuum that the file is in use. */
            return path_is_plain(without_end_slashes(*key))
                       ? STATUS_OK
                       : fail(err, STATUS_FATAL,
                              "the path '%s' has a segment that is empty, '.' or '..'", path);
        }
    }
    return fail(err, STATUS_FATAL, "'%s' lies outside the table's folder", path);
}

bool location_has_moved(const struct store *store, const json_t *metadata)
{
    const char *rest = uri_after_folder(member_text(metadata, "location"), store->uri);
    return !rest || without_end_slashes(rest).len;
}

enum status location_check_unchanged(const json_t *metadata, const char *before, struct error *err)
{
    const char *location = member_text(metadata, "location");
    if (!strcmp(location, before))
        return STATUS_OK;
    error_set(err, "its location has changed to '%s'", location);
    error_hint(err, "start Firn again");
    return STATUS_FATAL;
}
