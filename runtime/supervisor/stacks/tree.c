#include "runtime/supervisor/stacks/tree.h"

enum {
    MAX_LINES = 1 << 17,
    MAX_STACKS = 500000,
};

uint32_t tree_new_frame(struct tree *tree)
{
    return ++tree->last_frame;
}

static uint32_t add_frame(struct tree *tree, struct frame_row row)
{
    row.id = tree_new_frame(tree);
    report_add(tree->writer, TABLE_FRAMES, &row);
    return row.id;
}

uint32_t tree_python_frame(struct tree *tree, string_id name, string_id file, uint32_t line)
{
    if (tree->lines.count >= MAX_LINES) {
        map_free(&tree->functions);
        map_free(&tree->lines);
    }
    struct map_entry *function = map_at(&tree->functions, map_pair(name, file));
    if (!function->value)
        function->value = tree->functions.count;
    struct map_entry *frame = map_at(&tree->lines, map_pair(function->value, line));
    if (!frame->value)
        frame->value = add_frame(
            tree, (struct frame_row){.kind = FRAME_PYTHON, .name = name, .file = file, .line = line});
    return frame->value;
}

static uint32_t fixed_frame(struct tree *tree, uint32_t *id, enum frame_kind kind, const char *name)
{
    if (!*id)
        *id = add_frame(tree, (struct frame_row){.kind = kind, .name = report_string(tree->writer, name)});
    return *id;
}

uint32_t tree_truncated_frame(struct tree *tree)
{
    return fixed_frame(tree, &tree->truncated, FRAME_TRUNCATED, TRUNCATED_NAME);
}

uint32_t tree_generated_frame(struct tree *tree)
{
    return fixed_frame(tree, &tree->generated, FRAME_NATIVE, "[generated code]");
}

uint32_t tree_stack(struct tree *tree, uint32_t parent, uint32_t frame)
{
    if (tree->stacks.count >= MAX_STACKS)
        map_free(&tree->stacks);
    struct map_entry *stack = map_at(&tree->stacks, map_pair(parent, frame));
    if (!stack->value) {
        stack->value = ++tree->last_stack;
        report_add(tree->writer, TABLE_STACKS, &(struct stack_row){tree->last_stack, parent, frame});
    }
    return stack->value;
}

void tree_free(struct tree *tree)
{
    map_free(&tree->functions);
    map_free(&tree->lines);
    map_free(&tree->stacks);
}
