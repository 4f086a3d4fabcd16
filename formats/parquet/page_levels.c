#include "formats/parquet/page_levels.h"

#include "formats/parquet/rle_writer.h"

static void put_levels(struct buf *out, const struct levels *levels, bool repetition)
{
    uint16_t highest = repetition ? levels->repetition : levels->definition;
    if (!highest)
        return;
    uint32_t size = 0;
    size_t size_at = out->len;
    buf_add(out, &size, sizeof size);
    struct rle_writer rle = {.out = out, .width = bits_for(highest)};
    VEC_EACH (run, &levels->runs)
        rle_add(&rle, repetition ? run->repetition : run->definition, run->count);
    rle_finish(&rle);
    size = (uint32_t)(out->len - size_at - sizeof size);
    memcpy(out->data + size_at, &size, sizeof size);
}

static void encode(struct page_levels *page, struct levels *leaf)
{
    *page =
        (struct page_levels){page->encoded, .parent = leaf->parent, .from_row = leaf->rows_done};
    levels_catch_up(leaf);
    page->to_row = leaf->rows_done;
    VEC_EACH (run, &leaf->runs) {
        page->value_count += run->count;
        page->null_count += run->definition < leaf->definition ? run->count : 0;
    }
    page->encoded.bytes.len = page->encoded.zstd_block.len = 0;
    put_levels(&page->encoded.bytes, leaf, true);
    put_levels(&page->encoded.bytes, leaf, false);
    vec_release(&leaf->runs);
}

struct page_levels *page_levels_take(struct level_cache *cache, struct levels *leaf)
{
    struct levels *parent = leaf->parent;
    levels_catch_up(parent);
    enum presence presence = levels_presence(leaf);
    struct page_levels *page = &cache->latest[presence][leaf->definition > parent->definition];
    if (presence != PRESENCE_SOMETIMES && page->parent == parent &&
        page->from_row == leaf->rows_done && page->to_row == parent->rows_done)
        levels_pass_over(leaf);
    else
        encode(page, leaf);
    return page;
}

void level_cache_release(struct level_cache *cache)
{
    for (size_t presence = 0; presence < PRESENCE_COUNT; presence++)
        for (size_t i = 0; i < ARRAY_LEN(cache->latest[presence]); i++) {
            buf_release(&cache->latest[presence][i].encoded.bytes);
            buf_release(&cache->latest[presence][i].encoded.zstd_block);
        }
}
