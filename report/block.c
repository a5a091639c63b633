#include "report/block.h"

#include <zlib.h>

uint32_t block_checksum(const void *bytes, size_t length)
{
    size_t skipped = offsetof(struct block_header, first);
    return crc32_z(0, (const unsigned char *)bytes + skipped, length - skipped);
}

void block_clear(struct block *block)
{
    array_each (string, &block->strings)
        free(string->text);
    block->strings.count = 0;
    for (int table = 0; table < TABLE_COUNT; table++)
        block->rows[table].count = 0;
}

void block_free(struct block *block)
{
    block_clear(block);
    array_free(&block->strings);
    for (int table = 0; table < TABLE_COUNT; table++)
        array_free(&block->rows[table]);
}
