// Spends its time in a method whose symbol is longer than the demangler's own limit.
#include "tests/stacks/jobs/burn.h"

template <int... Numbers> struct List {};

namespace tensor {
template <typename Element> struct Kernel {
    template <int... Numbers> static NAMED void run(List<Numbers...>) { burn(0.15); }
};
} // namespace tensor

template <int Count> static inline __attribute__((always_inline)) void call()
{
    tensor::Kernel<float>::run(List<__integer_pack(Count)...>());
}

int main()
{
    call<400>();
}
