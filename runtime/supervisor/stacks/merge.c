#include "runtime/supervisor/stacks/merge.h"

static size_t count_evaluators(const struct chain *native, enum evaluator least)
{
    size_t count = 0;
    for (size_t i = 0; i < native->count; i++)
        count += native->links[i].evaluator >= least;
    return count;
}

/* A group is the Python frames that one call of the evaluator runs. */
static size_t count_groups(const struct chain *python)
{
    size_t count = 0;
    for (size_t i = 0; i < python->count; i++)
        count += python->links[i].is_entry || i + 1 == python->count;
    return count;
}

/* Adds the outermost group of the first `*left` frames. */
static uint32_t add_group(struct tree *tree, uint32_t stack, const struct chain *python, size_t *left)
{
    do
        stack = tree_stack(tree, stack, python->links[--*left].frame);
    while (*left && !python->links[*left - 1].is_entry);
    return stack;
}

uint32_t merge(struct tree *tree, const struct chain *native, const struct chain *python)
{
    size_t groups = count_groups(python), left = python->count;
    enum evaluator least = count_evaluators(native, EVALUATOR_YES) < groups ? EVALUATOR_MAYBE : EVALUATOR_YES;
    size_t evaluators = count_evaluators(native, least);

    uint32_t stack = python->is_cut && left ? tree_stack(tree, 0, tree_truncated_frame(tree)) : 0;
    /* Groups whose evaluators were not unwound come first. */
    bool is_whole = evaluators && !native->is_cut && !python->is_cut;
    for (; groups > evaluators && !is_whole; groups--)
        stack = add_group(tree, stack, python, &left);
    bool is_marked = python->is_cut && left && left == python->count;
    if (native->is_cut && !is_marked)
        stack = tree_stack(tree, stack, tree_truncated_frame(tree));

    /* Otherwise an evaluator too many is the innermost, caught before it pushed its frame or after it popped
     * it. */
    size_t unmatched = python->is_cut ? evaluators - groups : 0;
    for (size_t i = native->count; i-- > 0;) {
        stack = tree_stack(tree, stack, native->links[i].frame);
        if (native->links[i].evaluator < least || !left)
            continue;
        if (unmatched)
            unmatched--;
        else
            stack = add_group(tree, stack, python, &left);
        /* A generator that is being thrown into is linked in without an evaluator of its own. */
        for (evaluators--; !evaluators && left;)
            stack = add_group(tree, stack, python, &left);
    }
    return stack;
}
