/* A row of the timeline: items in lanes, and their description for the page. */
#pragma once

#include "analysis/page/builder.h"

struct lane {
    item_list items;
    int64_t end; /* before which it has no room */
};

/* A zeroed one is empty. */
struct track {
    ARRAY(struct lane) lanes;
};

/* Items must come in the order of their starts. Each goes in the first lane with room, so they nest. */
void track_add(struct track *track, struct item item);
/* The same for items in no order; those that start together keep the longer, then the earlier, on top. */
void track_add_all(struct track *track, item_list *items);
/* A lane, for callers that place items themselves. */
item_list *track_lane(struct track *track, size_t depth);

struct track_look {
    const char *title;
    const char *style;   /* "blocks" unless given */
    const char *meaning; /* may be NULL */
    size_t shown;        /* lanes until the reader asks for more; 0 for all */
    bool approximate;    /* its finest levels may be dropped when they are large */
};

/* Moves the items into chunks, and adds the track to a group. Does nothing and returns NULL if it is empty.
 */
cJSON *track_finish(struct builder *builder, struct track *track, cJSON *group, struct track_look look);
/* Adds a track that has only words. Frees the note, which may be NULL for none. */
void group_add_note(cJSON *group, const char *title, char *note);

/* A group in no list yet. */
cJSON *group_new(const char *kind, const char *title, const char *subtitle, bool open, uint32_t marks);
/* Appends a group to a list, or frees it if it holds nothing. */
void group_keep(cJSON *list, cJSON *group);
