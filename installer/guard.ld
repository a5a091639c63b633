/* Added to the linker's own script: the guard comes first, and the byte it looks for comes last. */

SECTIONS {
    .guard : { KEEP(*(.guard)) }
} INSERT BEFORE .init;

/* The data ends with a page. Otherwise the kernel clears the rest of that page, and kills a program whose
 * file lacks it. */
SECTIONS {
    .last : {
        . = ALIGN(ABSOLUTE(.) + 2, CONSTANT(MAXPAGESIZE)) - 1;
        guard_last_byte = .;
        BYTE(1)
    }
} INSERT BEFORE .bss;
