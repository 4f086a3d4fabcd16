#include "storage/bucket/azure_listing.h"

#include "base/calendar.h"
#include "base/number.h"
#include "net/xml.h"

#include <strings.h>
#include <time.h>

/* Azure percent-encodes a name only if XML cannot hold it. */
static const char *name_of(struct arena *arena, const struct node *item)
{
    return listed_name(arena, xml_text(item, "Name"),
                       !strcmp(xml_text(item, "Name@Encoded"), "true"));
}

/* A hierarchical namespace marks a folder with both ResourceType and hdi_isfolder. Hadoop's wasb
 * driver sets only hdi_isfolder, in any account. */
static bool is_folder(const struct node *blob)
{
    return !strcmp(xml_text(node_get(blob, "Properties"), "ResourceType"), "directory") ||
           !strcasecmp(xml_text(node_get(blob, "Metadata"), "hdi_isfolder"), "true");
}

static bool read_blob(struct arena *arena, const struct node *blob, struct store_object *out)
{
    const struct node *properties = node_get(blob, "Properties");
    struct tm time = {0};
    int64_t size;
    if (!parse_int64(view_of(xml_text(properties, "Content-Length")), &size) || size < 0 ||
        !strptime(xml_text(properties, "Last-Modified"), HTTP_DATE, &time))
        return false;
    *out = (struct store_object){.key = name_of(arena, blob),
                                 .size_bytes = (uint64_t)size,
                                 .modified_at = timegm(&time) * MICROS_PER_SECOND,
                                 .etag = bare_etag(arena, view_of(xml_text(properties, "Etag")))};
    return *out->key;
}

bool azure_read_listing(struct view text, struct listing_page *page)
{
    const struct node *result = node_get(xml_parse(&page->arena, text), "EnumerationResults");
    const struct node *blobs = node_get(result, "Blobs");
    if (!blobs)
        return false;
    NODE_EACH (item, blobs) {
        if (view_is(item->key, "BlobPrefix"))
            vec_push(page, (struct store_object){.key = name_of(&page->arena, item)});
        else if (view_is(item->key, "Blob") && !is_folder(item) &&
                 !read_blob(&page->arena, item, vec_next(page)))
            return false;
    }
    const char *marker = xml_text(result, "NextMarker");
    page->next_token = *marker ? marker : NULL;
    return true;
}
