#include "runtime/supervisor/stacks/rule.h"

#include "base/memory.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

static const uint8_t restored_registers[RESTORED_COUNT] = RESTORED_REGISTERS;
static const struct formula unknown = {.base = BASE_UNKNOWN};

static struct formula plus(struct formula formula, int64_t amount)
{
    if (formula.loads)
        return __builtin_add_overflow(formula.after, amount, &formula.after) ? unknown : formula;
    return __builtin_add_overflow(formula.offset, amount, &formula.offset) ? unknown : formula;
}

static struct formula loaded(struct formula formula)
{
    return formula.loads ? unknown : (struct formula){formula.base, true, 0, formula.offset};
}

static struct formula constant(int64_t value)
{
    return plus((struct formula){.base = BASE_ZERO}, value);
}

/* The linker describes its stubs by the program counter's low bits, which loading leaves as they are. */
static struct formula in_register(uint64_t number, uint64_t address)
{
    if (number == REGISTER_PC)
        return constant((int64_t)(address & 0xfff));
    return number < WIRE_REGISTERS ? (struct formula){.base = number} : unknown;
}

static struct formula combine(uint8_t operation, struct formula left, struct formula right)
{
    if (right.base != BASE_ZERO || right.loads)
        return unknown;
    if (operation == DW_OP_plus || operation == DW_OP_minus)
        return plus(left, operation == DW_OP_plus ? right.offset : -(int64_t)right.offset);
    if (left.base != BASE_ZERO || left.loads)
        return unknown;
    if (operation == DW_OP_and)
        return constant(left.offset & right.offset);
    if (operation == DW_OP_ge)
        return constant(left.offset >= right.offset);
    bool shifts = operation == DW_OP_shl && right.offset >= 0 && right.offset < 32;
    return shifts ? constant(left.offset * (INT64_C(1) << right.offset)) : unknown;
}

/* Reduces a DWARF expression to a formula. Unless told otherwise, a register's gives where it is stored. */
static struct formula reduce(const Dwarf_Op *steps, size_t count, uint64_t address, bool gives_place)
{
    struct formula stack[8];
    size_t depth = 0;
    for (const Dwarf_Op *step = steps; step < steps + count; step++) {
        uint8_t atom = step->atom;
        if (depth == LENGTH(stack))
            return unknown;
        if (atom == DW_OP_regx)
            return in_register(step->number, address);
        if (atom == DW_OP_call_frame_cfa)
            stack[depth++] = (struct formula){.base = BASE_FRAME};
        else if (atom == DW_OP_bregx)
            stack[depth++] = plus(in_register(step->number, address), (int64_t)step->number2);
        else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
            stack[depth++] = plus(in_register(atom - DW_OP_breg0, address), (int64_t)step->number);
        else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
            stack[depth++] = constant(atom - DW_OP_lit0);
        else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
            stack[depth++] = constant((int64_t)step->number);
        else if (atom == DW_OP_stack_value)
            gives_place = false;
        else if (atom == DW_OP_deref && depth)
            stack[depth - 1] = loaded(stack[depth - 1]);
        else if (atom == DW_OP_plus_uconst && depth)
            stack[depth - 1] = plus(stack[depth - 1], (int64_t)step->number);
        else if (depth >= 2 && depth--)
            stack[depth - 1] = combine(atom, stack[depth - 1], stack[depth]);
        else
            return unknown;
    }
    if (!depth)
        return unknown;
    return gives_place ? loaded(stack[depth - 1]) : stack[depth - 1];
}

bool rule_from_cfi(struct rule *rule, Dwarf_CFI *cfi, uint64_t address)
{
    auto_free Dwarf_Frame *frame = NULL;
    *rule = (struct rule){.kind = RULE_NONE};
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    Dwarf_Op scratch[3], *steps;
    size_t count;
    bool is_signal;
    int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    if (return_column < 0 || return_column >= WIRE_REGISTERS || dwarf_frame_cfa(frame, &steps, &count) != 0)
        return true;
    rule->frame = reduce(steps, count, address, false);
    if (rule->frame.base >= WIRE_REGISTERS)
        return true;
    rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
    for (int i = 0; i < RESTORED_COUNT; i++) {
        bool is_pc = restored_registers[i] == REGISTER_PC;
        int column = is_pc ? return_column : restored_registers[i];
        if (dwarf_frame_register(frame, column, scratch, &steps, &count) != 0)
            rule->restored[i] = unknown;
        else if (count)
            rule->restored[i] = reduce(steps, count, address, true);
        else if (is_pc && steps) /* libdw's way of saying "undefined" */
            rule->kind = RULE_OUTERMOST;
        else
            rule->restored[i] = (struct formula){.base = column};
    }
    return true;
}

static struct formula stored_at(uint8_t base, int32_t offset)
{
    return (struct formula){.base = base, .loads = true, .offset = offset};
}

struct rule rule_for_sigreturn(void)
{
    static const int32_t offsets[RESTORED_COUNT] = SIGNAL_FRAME_OFFSETS;
    struct rule rule = {.kind = RULE_SIGNAL, .frame = stored_at(REGISTER_SP, SIGNAL_FRAME_SP_OFFSET)};
    for (int i = 0; i < RESTORED_COUNT; i++)
        rule.restored[i] = stored_at(REGISTER_SP, offsets[i]);
    return rule;
}

struct rule rule_for_frame_pointer(void)
{
    struct rule rule = {.kind = RULE_CALL, .frame = {.base = REGISTER_FP, .offset = 16}};
    for (int i = 0; i < RESTORED_COUNT; i++)
        rule.restored[i] = restored_registers[i] == REGISTER_FP ? stored_at(REGISTER_FP, 0) : unknown;
    rule.restored[RESTORED_COUNT - 1] = stored_at(REGISTER_FP, 8);
    return rule;
}

/* `value` is left alone on failure. */
static bool evaluate(struct formula formula, const struct cursor *cursor, uint64_t frame, uint64_t *value)
{
    if (formula.base > BASE_FRAME)
        return false;
    uint64_t result = (formula.base == BASE_FRAME ? frame : cursor->registers[formula.base]) + formula.offset;
    if (formula.loads) {
        uint64_t within = result - cursor->stack_start;
        if (cursor->stack_size < sizeof result || within > cursor->stack_size - sizeof result)
            return false;
        memcpy(&result, cursor->stack + within, sizeof result);
    }
    *value = result + formula.after;
    return true;
}

bool rule_apply(const struct rule *rule, struct cursor *cursor)
{
    uint64_t frame, values[RESTORED_COUNT], *registers = cursor->registers;
    if (rule->kind == RULE_NONE || !evaluate(rule->frame, cursor, 0, &frame))
        return false;
    for (int i = 0; i < RESTORED_COUNT; i++) {
        /* In an epilogue, a register that is said to lie below the stack pointer has already been popped. */
        values[i] = registers[restored_registers[i]];
        if (!evaluate(rule->restored[i], cursor, frame, &values[i]) && restored_registers[i] == REGISTER_PC)
            return false;
    }
    uint64_t *pc = &values[RESTORED_COUNT - 1];
    *pc &= CODE_ADDRESS_MASK;
    bool advances =
        frame > registers[REGISTER_SP] || (frame == registers[REGISTER_SP] && *pc != registers[REGISTER_PC]);
    if (!advances && rule->kind != RULE_SIGNAL)
        return false;
    for (int i = 0; i < RESTORED_COUNT; i++)
        registers[restored_registers[i]] = values[i];
    registers[REGISTER_SP] = frame;
    return true;
}
