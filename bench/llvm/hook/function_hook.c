/* Hooks an x86-64 function by overwriting its first instructions, in memory, with a jump. libLLVM
 * binds its internal calls directly, so a preloaded symbol of the same name would not be called. */
#include "llvm/hook/hook.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The jump is `jmp *0(%rip)` followed by the target address, so it modifies no register. */
static constexpr size_t JUMP_BYTES = 14;
static constexpr size_t TRAMPOLINE_BYTES = 64;
static constexpr size_t MAX_HOOKS = 8;

static struct hook {
    unsigned char *function, original_code[JUMP_BYTES];
} hooks[MAX_HOOKS];
static size_t hook_count;

/* Returns the length of the instruction at `code`, which has a ModRM byte at `modrm_offset` and
 * ends with an immediate of `immediate_bytes`. Returns 0 if an operand is RIP-relative. */
static size_t get_modrm_instruction_length(const unsigned char *code, size_t modrm_offset,
                                           size_t immediate_bytes) {
    const unsigned mode = code[modrm_offset] >> 6;
    unsigned base_register = code[modrm_offset] & 7;
    size_t length = modrm_offset + 1 + immediate_bytes;
    const bool has_sib_byte = mode != 3 && base_register == 4;
    if (has_sib_byte) {
        base_register = code[modrm_offset + 1] & 7;
        length++;
    }
    if (mode == 0 && base_register == 5) /* RIP-relative, or with a SIB byte, absolute */
        return has_sib_byte ? length + 4 : 0;
    if (mode == 1) /* 8-bit displacement */
        return length + 1;
    if (mode == 2) /* 32-bit displacement */
        return length + 4;
    return length;
}

/* Returns the length of the instruction at `code` if it is a position-independent instruction that
 * is common in prologues, and otherwise 0. */
static size_t get_relocatable_length(const unsigned char *code) {
    /* The second bytes of endbr64, and of the vector moves and xors. */
    static const unsigned char two_byte_opcodes[] = {0x1e, 0x10, 0x11, 0x28, 0x29,
                                                     0x57, 0x6f, 0x7f, 0xef};
    size_t opcode_offset = 0;
    const bool has_legacy_prefix = *code == 0x64 || *code == 0x66 || *code == 0xf3;
    if (has_legacy_prefix)
        opcode_offset++;
    const bool has_rex_prefix = (code[opcode_offset] & 0xf0) == 0x40;
    if (has_rex_prefix)
        opcode_offset++;

    const unsigned char opcode = code[opcode_offset];
    const size_t next_offset = opcode_offset + 1;
    if (opcode == 0x0f && memchr(two_byte_opcodes, code[next_offset], sizeof two_byte_opcodes))
        return get_modrm_instruction_length(code, next_offset + 1, 0);
    if (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d || opcode == 0x31) /* mov, lea, xor */
        return get_modrm_instruction_length(code, next_offset, 0);
    if (has_legacy_prefix) /* the prefix may change the size of an immediate */
        return 0;
    if (opcode >= 0x50 && opcode <= 0x57) /* push */
        return next_offset;
    if (opcode >= 0xb8 && opcode <= 0xbf) { /* mov of an immediate to a register */
        const bool has_rex_w = has_rex_prefix && (*code & 8) != 0;
        return next_offset + (has_rex_w ? 8 : 4);
    }
    if (opcode == 0x83) /* arithmetic with an 8-bit immediate */
        return get_modrm_instruction_length(code, next_offset, 1);
    const bool is_xbegin = opcode == 0xc7 && code[next_offset] == 0xf8;
    if ((opcode == 0x81 || opcode == 0xc7) && !is_xbegin) /* arithmetic or mov, 32-bit immediate */
        return get_modrm_instruction_length(code, next_offset, 4);
    return 0;
}

static void encode_jump(unsigned char *code, const void *target) {
    static const unsigned char jump[JUMP_BYTES] = {0xff, 0x25};
    memcpy(code, jump, sizeof jump);
    memcpy(code + JUMP_BYTES - sizeof target, &target, sizeof target);
}

static bool overwrite_prologue(unsigned char *function, const unsigned char code[JUMP_BYTES]) {
    const size_t page_offset = (uintptr_t)function % (size_t)sysconf(_SC_PAGESIZE);
    unsigned char *const page = function - page_offset;
    // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): other threads may run in this page
    if (mprotect(page, page_offset + JUMP_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    memcpy(function, code, JUMP_BYTES);
    mprotect(page, page_offset + JUMP_BYTES, PROT_READ | PROT_EXEC);
    return true;
}

const char *install_hook(void *function, void *replacement, void **original) {
    unsigned char *const code = function;
    size_t relocated_bytes = 0;
    while (relocated_bytes < JUMP_BYTES) {
        const size_t instruction_bytes = get_relocatable_length(code + relocated_bytes);
        if (instruction_bytes == 0)
            return "it starts with an instruction that is not known to be relocatable";
        relocated_bytes += instruction_bytes;
    }
    unsigned char *trampoline =
        mmap(nullptr, TRAMPOLINE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (trampoline == MAP_FAILED || hook_count == MAX_HOOKS)
        return "cannot allocate a trampoline";
    memcpy(trampoline, code, relocated_bytes);
    encode_jump(trampoline + relocated_bytes, code + relocated_bytes);
    *original = trampoline;

    unsigned char jump[JUMP_BYTES];
    encode_jump(jump, replacement);
    hooks[hook_count].function = code;
    memcpy(hooks[hook_count].original_code, code, JUMP_BYTES);
    if (mprotect(trampoline, TRAMPOLINE_BYTES, PROT_READ | PROT_EXEC) != 0 ||
        !overwrite_prologue(code, jump))
        return "mprotect failed, so the system does not let a process modify its code";
    hook_count++;
    return nullptr;
}

void remove_hooks(void) {
    for (; hook_count > 0; hook_count--)
        overwrite_prologue(hooks[hook_count - 1].function, hooks[hook_count - 1].original_code);
}
