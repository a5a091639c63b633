#include "runtime/supervisor/stacks/symbols.h"

#include "base/memory.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <libiberty/demangle.h>
#include <zlib.h>

enum {
    SYMBOLS_AT_ONCE = 2048,
    MAX_NAME = 8192,
};

static bool has_checksum(const struct elf_file *file, GElf_Word expected)
{
    unsigned char piece[1 << 16];
    uLong sum = 0;
    for (size_t offset = 0, length; (length = elf_file_read(file, offset, piece, sizeof piece));
         offset += length)
        sum = crc32(sum, piece, length);
    return sum == expected;
}

/* Frees the path. Without a build id, the checksum in .gnu_debuglink says whether the two belong together. */
static bool try_debug_file(struct elf_file *debug, char *path, const struct build_id *id, GElf_Word checksum)
{
    GElf_Shdr table;
    if (elf_file_open(debug, path)) {
        struct build_id found = elf_file_build_id(debug);
        if (!build_id_equal(&found, id) || !elf_file_section(debug, ".symtab", &table) ||
            (!id->length && !has_checksum(debug, checksum)))
            elf_file_close(debug);
    }
    free(path);
    return debug->elf;
}

static bool open_by_build_id(struct elf_file *debug, const struct build_id *id)
{
    char hex[2 * sizeof id->bytes + 1];
    for (uint32_t i = 0; i < id->length; i++)
        snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
    auto_free char *folders = text_format("%s:/usr/lib/debug", getenv(DEBUG_PATH_VARIABLE) ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));)
        if (*folder &&
            try_debug_file(debug, text_format("%s/.build-id/%.2s/%s.debug", folder, hex, hex + 2), id, 0))
            return true;
    return false;
}

static bool open_debug_file(struct elf_file *debug, const struct elf_file *file, const char *path)
{
    struct build_id id = elf_file_build_id(file);
    if (id.length && open_by_build_id(debug, &id))
        return true;
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);
    int folder = (int)(text_basename(path) - path);
    return link &&
           (try_debug_file(debug, text_format("%.*s%s", folder, path, link), &id, checksum) ||
            try_debug_file(debug, text_format("%.*s.debug/%s", folder, path, link), &id, checksum) ||
            try_debug_file(debug, text_format("/usr/lib/debug%.*s%s", folder, path, link), &id, checksum));
}

static bool is_code(const Elf64_Sym *symbol)
{
    int type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_name &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && symbol->st_size));
}

/* Lower is better. Of a function's aliases, the one its callers wrote is seldom local or underscored. */
static int alias_rank(const struct elf_file *file, uint64_t names, const Elf64_Sym *symbol)
{
    char start[4] = "";
    elf_file_read(file, names + symbol->st_name, start, sizeof start - 1);
    return 2 * (int)strspn(start, "_") + (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL);
}

static void offer(const struct elf_file *file, uint64_t names, const Elf64_Sym *symbol,
                  const struct symbol_query *queries, Elf64_Sym *best, size_t count)
{
    size_t found = bisect(i, 0, count, queries[i].address < symbol->st_value);
    /* A symbol without a size names its own address alone. */
    for (size_t i = found; i < count && queries[i].address - symbol->st_value < (symbol->st_size ?: 1); i++)
        if (!best[i].st_name || symbol->st_value > best[i].st_value ||
            (symbol->st_value == best[i].st_value &&
             alias_rank(file, names, symbol) < alias_rank(file, names, &best[i])))
            best[i] = *symbol;
}

static void append_piece(const char *piece, size_t length, void *name)
{
    if (((buffer *)name)->count < MAX_NAME)
        buffer_append(name, piece, length);
}

/* Without parameters, a version, or the suffix of a piece that the compiler split off or specialised. */
static char *readable(char *symbol)
{
    static const char *const suffixes[] = {"@",           ".cold",      ".warm",  ".part.",     ".isra.",
                                           ".constprop.", ".lto_priv.", ".llvm.", ".localalias"};
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *suffix = strstr(symbol + 1, suffixes[i]);
        const char *next = suffix ? suffix + strlen(suffixes[i]) : "";
        if (suffix && (*suffix == '@' || !*next || strchr(".0123456789", *next)))
            *suffix = '\0';
    }
    /* The demangler's own limit refuses any name over 1024 bytes, as many of PyTorch's are. */
    buffer name = {0};
    bool demangled = rust_demangle_callback(symbol, 0, append_piece, &name);
    if (!demangled) {
        name.count = 0;
        demangled =
            cplus_demangle_v3_callback(symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append_piece, &name);
    }
    auto_free char *text = buffer_take(&name);
    return xstrdup(demangled ? text : symbol);
}

static void search(const struct elf_file *file, const GElf_Shdr *table, struct symbol_query *queries,
                   size_t count)
{
    GElf_Shdr names;
    if (!gelf_getshdr(elf_getscn(file->elf, table->sh_link), &names))
        return;
    auto_free Elf64_Sym *best = xcalloc(count, sizeof *best),
                        *piece = xcalloc(SYMBOLS_AT_ONCE, sizeof *piece);
    for (uint64_t done = 0, length; done < table->sh_size; done += length) {
        uint64_t left = table->sh_size - done, most = SYMBOLS_AT_ONCE * sizeof *piece;
        if (!(length = elf_file_read(file, table->sh_offset + done, piece, left < most ? left : most)))
            break;
        for (size_t i = 0; i < length / sizeof *piece; i++)
            if (is_code(&piece[i]))
                offer(file, names.sh_offset, &piece[i], queries, best, count);
    }
    for (size_t i = 0; i < count; i++) {
        char name[MAX_NAME];
        size_t length =
            best[i].st_name ? elf_file_read(file, names.sh_offset + best[i].st_name, name, MAX_NAME - 1) : 0;
        name[length] = '\0';
        if (*name && !queries[i].name)
            queries[i].name = readable(name);
    }
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct symbol_query *)a)->address, ((const struct symbol_query *)b)->address);
}

void symbols_find(const struct elf_file *file, const char *path, struct symbol_query *queries, size_t count)
{
    if (!file->elf || !count || elf_file_changed(file))
        return;
    qsort(queries, count, sizeof *queries, by_address);
    GElf_Shdr table;
    struct elf_file debug = {0};
    if (elf_file_section(file, ".symtab", &table))
        search(file, &table, queries, count);
    else if (open_debug_file(&debug, file, path) && elf_file_section(&debug, ".symtab", &table))
        search(&debug, &table, queries, count);
    elf_file_close(&debug);
    /* A partly stripped file has exports that its table lacks. */
    bool unanswered = false;
    for (size_t i = 0; i < count; i++)
        unanswered |= !queries[i].name;
    if (unanswered && elf_file_section(file, ".dynsym", &table))
        search(file, &table, queries, count);
}
