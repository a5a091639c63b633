/* The page that `cprof view` shows: a script, and numbered resources that the script asks for as it needs
 * them. viewer/src/data/format.ts describes what the resources hold. */
#pragma once

#include "analysis/export/output.h"
#include "analysis/filters.h"
#include "analysis/page/resources.h"

/* What a page that is one file may weigh, unless the user says otherwise. */
#define DEFAULT_PAGE_BYTES ((size_t)60 * 1000 * 1000)
#define PAGE_UNLIMITED SIZE_MAX

struct page {
    resource_list resources;
    size_t bytes;                   /* of the page as one file, at most */
    bool cut;                       /* it could not hold every event */
    int64_t resolution;             /* then, how long the events that it merges may be */
    int64_t detail_from, detail_to; /* and where it still holds them all; equal for nowhere */
};

/* The tables cover the whole run, under every combination of filters. The view's filters and range are what
 * the page opens with, and the range is what it keeps in detail when not all fits in `most_bytes`. */
void page_build(struct page *page, const struct view *view, size_t most_bytes);
void page_free(struct page *page);

/* One file that holds everything. */
void page_write(const struct page *page, struct output *output);
/* Whether a file is such a page, which can always be made again. */
bool page_is_at(const char *path);
/* The document alone, in new memory. It fetches resource N from the relative address "rN". */
char *page_document_for_server(void);
/* What the document, and a resource in it, add to a file. */
size_t page_document_bytes(void);
size_t page_resource_bytes(const struct resource *resource);
