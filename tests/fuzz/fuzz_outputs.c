/* Any rows (rows.c), through every exporter and the page. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (scratch_from_rows(bytes, size))
        ask_report(scratch_path(), ask_outputs);
    return 0;
}
