/* Linked with LLVM's archives, this brings in its whole optimizer. */
#include <llvm-c/Transforms/PassBuilder.h>
int main(void) {
    return LLVMRunPasses(0, "default<O2>", 0, LLVMCreatePassBuilderOptions()) != 0;
}
