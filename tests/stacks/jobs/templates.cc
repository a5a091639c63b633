// Spends its time in a method whose symbol is longer than the demangler's own limit.
#include "tests/stacks/jobs/burn.h"

template <int... Numbers> struct List {};

namespace tensor {
template <typename Element> struct Kernel {
    template <int... Numbers> static NAMED void run(List<__integer_pack(400)...>) { burn(0.15); }
};
} // namespace tensor

int main()
{
    tensor::Kernel<float>::run({});
}
