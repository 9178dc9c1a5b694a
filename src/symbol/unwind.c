/* Unwinds a copy of a stack. libdw works out the rules at each address, once; applying them to the
 * copy is then a few loads for a frame. */
#include <elf.h>

#include "decode/bits.h"
#include "symbol/binary_inside.h"

enum {
    DEEPEST_EXPRESSION = 16
};

struct architecture {
    const char *machines; /* what `uname -m` may begin with, each followed by a space */
    bool is_32_bit;
    uint8_t elf_machine;
    uint8_t pc;            /* by perf's numbers */
    uint8_t stack_pointer; /* by DWARF's */
    uint8_t register_count;
    const uint8_t *perf_numbers; /* by DWARF's; NULL where they are the same */
};

static const uint8_t x86_64_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8};
static const uint8_t i386_numbers[] = {0, 2, 3, 1, 7, 6, 4, 5, 8};

static const struct architecture architectures[] = {
    {"x86_64 ", false, EM_X86_64, 8, 7, COUNT_OF(x86_64_numbers), x86_64_numbers},
    {"x86 i386 i586 i686 ", true, EM_386, 8, 4, COUNT_OF(i386_numbers), i386_numbers},
    {"aarch64 arm64 ", false, EM_AARCH64, 32, 31, 32, NULL},
    {"aarch64 arm ", true, EM_ARM, 15, 13, 16, NULL},
    {"riscv ", false, EM_RISCV, 0, 2, 32, NULL},
};

struct expression {
    const Dwarf_Op *operations;
    size_t count;
    unsigned target; /* the register that it restores */
};

struct rule {
    bool exists;
    bool is_outermost;
    bool is_signal_frame;
    unsigned return_register;
    struct expression frame_address;
    size_t count;
    struct expression restorers[];
};

static bool is_machine(const struct architecture *architecture, const char *machine)
{
    for (const char *name = architecture->machines; *name; name = strchr(name, ' ') + 1) {
        if (strncmp(machine, name, strcspn(name, " ")) == 0) {
            return true;
        }
    }
    return false;
}

static bool read_dumped(const struct user_dump *dump, unsigned number, uint64_t *value)
{
    const uint64_t bit = UINT64_C(1) << number;
    if (dump->register_mask & bit) {
        const size_t index = (size_t)__builtin_popcountll(dump->register_mask & (bit - 1));
        *value = weft_load_word(dump->registers + index * sizeof *value, dump->big_endian);
    }
    return dump->register_mask & bit;
}

bool weft_unwinding_begin(struct unwinding *unwinding, const char *machine,
                          const struct user_dump *dump)
{
    const struct architecture *found = NULL;
    for (size_t i = 0; machine && !found && i < COUNT_OF(architectures); i++) {
        const struct architecture *each = &architectures[i];
        found = each->is_32_bit == dump->is_32_bit && is_machine(each, machine) ? each : NULL;
    }
    *unwinding = (struct unwinding){.dump = dump, .architecture = found};
    for (unsigned i = 0; found && i < found->register_count; i++) {
        const unsigned number = found->perf_numbers ? found->perf_numbers[i] : i;
        unwinding->known |=
            read_dumped(dump, number, &unwinding->registers[i]) ? UINT64_C(1) << i : 0;
    }
    unwinding->stack_address = found ? unwinding->registers[found->stack_pointer] : 0;
    return found && read_dumped(dump, found->pc, &unwinding->pc);
}

struct making {
    struct binary *binary;
    uint64_t address;
    Dwarf_Frame *frame;
    struct rule *rule;
};

static bool keep(struct arena *arena, const Dwarf_Op *operations, size_t count,
                 struct expression *kept)
{
    kept->count = count;
    kept->operations = weft_arena_copy(arena, operations, count * sizeof *operations);
    return kept->operations != NULL;
}

static bool find_frame(struct making *making)
{
    struct binary *binary = making->binary;
    binary->cfi = binary->cfi ? binary->cfi : dwarf_getcfi_elf(binary->elf);
    return dwarf_cfi_addrframe(binary->cfi, making->address, &making->frame) == 0 ||
           dwarf_cfi_addrframe(dwarf_getcfi(binary->dwarf), making->address, &making->frame) == 0;
}

static bool make_rule(void *context)
{
    struct making *making = context;
    struct arena *arena = &making->binary->arena;
    struct expression restorers[UNWOUND_REGISTERS];
    struct rule rule = {0};
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    rule.exists =
        find_frame(making) && dwarf_frame_cfa(making->frame, &operations, &count) == 0 && count > 0;
    if (rule.exists) {
        rule.return_register =
            (unsigned)dwarf_frame_info(making->frame, NULL, NULL, &rule.is_signal_frame);
        if (!keep(arena, operations, count, &rule.frame_address)) {
            return false;
        }
    }
    for (unsigned i = 0; rule.exists && i < UNWOUND_REGISTERS; i++) {
        Dwarf_Op room[3];
        if (dwarf_frame_register(making->frame, (int)i, room, &operations, &count) != 0) {
            rule.is_outermost |= i == rule.return_register;
        } else if (count == 0) {
            /* Undefined, as opposed to unchanged. */
            rule.is_outermost |= i == rule.return_register && operations;
        } else if (keep(arena, operations, count, &restorers[rule.count])) {
            restorers[rule.count++].target = i;
        } else {
            return false;
        }
    }
    making->rule = weft_arena_array(arena, 1, sizeof rule + rule.count * sizeof *restorers);
    if (making->rule) {
        *making->rule = rule;
        memcpy(making->rule->restorers, restorers, rule.count * sizeof *restorers);
    }
    return making->rule != NULL;
}

static bool read_stack(const struct unwinding *unwinding, uint64_t address, uint64_t *value)
{
    const struct user_dump *dump = unwinding->dump;
    const uint64_t offset = address - unwinding->stack_address;
    if (offset >= dump->stack_bytes || dump->stack_bytes - offset < (dump->is_32_bit ? 4 : 8)) {
        return false;
    }
    const uint64_t word = weft_load_word(dump->stack + offset, dump->big_endian);
    *value = !dump->is_32_bit ? word : dump->big_endian ? word >> 32 : (uint32_t)word;
    return true;
}

static bool read_register(const struct unwinding *unwinding, uint64_t number, uint64_t *value)
{
    const bool is_known = number < UNWOUND_REGISTERS && unwinding->known >> number & 1;
    *value = is_known ? unwinding->registers[number] : 0;
    return is_known;
}

/* The operations that push a value. False for any other, and for an unknown register. */
static bool push(const struct unwinding *unwinding, const Dwarf_Op *operation,
                 uint64_t frame_address, uint64_t *value)
{
    const unsigned atom = operation->atom;
    if (atom == DW_OP_bregx || (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)) {
        const bool is_known = read_register(
            unwinding, atom == DW_OP_bregx ? operation->number : atom - DW_OP_breg0, value);
        *value += atom == DW_OP_bregx ? operation->number2 : operation->number;
        return is_known;
    }
    const bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
    *value = is_literal                     ? atom - DW_OP_lit0
             : atom == DW_OP_call_frame_cfa ? frame_address
                                            : operation->number;
    return is_literal || atom == DW_OP_call_frame_cfa ||
           (atom >= DW_OP_const1u && atom <= DW_OP_consts);
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    default:
        return false;
    }
}

/* These are the operations that compilers and linkers use for frames. */
static bool evaluate(const struct unwinding *unwinding, const struct expression *expression,
                     uint64_t frame_address, uint64_t *value)
{
    uint64_t values[DEEPEST_EXPRESSION + 1] = {0};
    uint64_t *top = values;
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < expression->count; i++) {
        const Dwarf_Op *operation = &expression->operations[i];
        if (operation->atom == DW_OP_plus_uconst) {
            *top += operation->number;
        } else if (operation->atom == DW_OP_deref) {
            is_sound = read_stack(unwinding, *top, top);
        } else if (top > values + 1 && combine(operation->atom, top - 1, *top)) {
            top--;
        } else if (operation->atom != DW_OP_stack_value) {
            is_sound = top < values + DEEPEST_EXPRESSION &&
                       push(unwinding, operation, frame_address, ++top);
        }
    }
    *value = unwinding->dump->is_32_bit ? (uint32_t)*top : *top;
    return is_sound && top > values;
}

static bool restore(const struct unwinding *unwinding, const struct expression *restorer,
                    uint64_t frame_address, uint64_t *value)
{
    const Dwarf_Op *last = &restorer->operations[restorer->count - 1];
    if (last->atom == DW_OP_regx) {
        return read_register(unwinding, last->number, value);
    }
    if (!evaluate(unwinding, restorer, frame_address, value)) {
        return false;
    }
    if (last->atom == DW_OP_stack_value) {
        return true;
    }
    /* An epilogue has popped it, and compilers leave its rule as it was. */
    if (*value < unwinding->stack_address) {
        return read_register(unwinding, restorer->target, value);
    }
    return read_stack(unwinding, *value, value);
}

static enum unwind_step apply(const struct rule *rule, struct unwinding *unwinding)
{
    const struct architecture *architecture = unwinding->architecture;
    uint64_t frame_address = 0;
    if (rule->is_outermost || !evaluate(unwinding, &rule->frame_address, 0, &frame_address)) {
        return UNWIND_END;
    }
    uint64_t restored[UNWOUND_REGISTERS] = {0};
    uint64_t known = unwinding->known;
    for (size_t i = 0; i < rule->count; i++) {
        const uint64_t bit = UINT64_C(1) << rule->restorers[i].target;
        const bool is_known = restore(unwinding, &rule->restorers[i], frame_address, &restored[i]);
        known = is_known ? known | bit : known & ~bit;
    }
    uint64_t *stack_pointer = &unwinding->registers[architecture->stack_pointer];
    const uint64_t old_stack_pointer = *stack_pointer;
    const uint64_t old_pc = unwinding->pc;
    *stack_pointer = frame_address;
    for (size_t i = 0; i < rule->count; i++) {
        unwinding->registers[rule->restorers[i].target] = restored[i];
    }
    unwinding->known = known;
    unwinding->is_return = !rule->is_signal_frame;
    const bool has_pc = read_register(unwinding, rule->return_register, &unwinding->pc);
    /* Arm signs return addresses in their top bits, and marks Thumb code in the lowest. */
    unwinding->pc &= architecture->elf_machine == EM_AARCH64 ? weft_low_mask(48)
                     : architecture->elf_machine == EM_ARM   ? ~UINT64_C(1)
                                                             : UINT64_MAX;
    const bool has_moved = *stack_pointer > old_stack_pointer ||
                           (*stack_pointer == old_stack_pointer && unwinding->pc != old_pc);
    const bool is_in_dump =
        *stack_pointer - unwinding->stack_address <= unwinding->dump->stack_bytes;
    return has_pc && unwinding->pc != 0 && has_moved && is_in_dump ? UNWIND_CALLER : UNWIND_END;
}

enum unwind_step weft_binary_unwind(struct binary *binary, uint64_t address,
                                    struct unwinding *unwinding)
{
    if (binary->machine != unwinding->architecture->elf_machine) {
        return UNWIND_NO_RULE;
    }
    const struct rule *rule = weft_map_get(&binary->unwind_rules, address);
    if (!rule) {
        struct making making = {binary, address, NULL, NULL};
        const bool is_made = weft_guard_libdw(make_rule, &making);
        free(making.frame);
        if (!is_made || !weft_map_put(&binary->unwind_rules, address, making.rule)) {
            return UNWIND_NO_MEMORY;
        }
        rule = making.rule;
    }
    return rule->exists ? apply(rule, unwinding) : UNWIND_NO_RULE;
}
