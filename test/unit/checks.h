/* What the unit tests share: checks that name the failing case, a scratch folder, and seeded randomness. */
#pragma once

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

#include <cmocka.h>

#include "libdw/base/file.h"

/* Unlike cmocka's own, this tells the analyser that a failed check does not return. */
#define expect(condition, ...)                                                                                         \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            print_error(__VA_ARGS__);                                                                                  \
            fail();                                                                                                    \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

static inline void expect_text(const char *about, const char *got, const char *wanted)
{
    expect(dw_equal(got, wanted), "%s\n   got: %s\nwanted: %s\n", about, got ? got : "nothing", wanted);
}

static inline void expect_error(const char *about, bool ok, const dw_error *err, dw_code code, const char *words)
{
    expect(!ok && err->code == code && strstr(err->message, words), "%s\n   got: %d %s\nwanted: %d %s\n", about,
           err->code, ok ? "success" : err->message, code, words);
}

/* `wanted` is compact, with sorted keys, and has ' for ". */
static inline void expect_json(const json_t *got, const dw_error *err, const char *wanted)
{
    dw_autofree char *text = dw_json_dump(got, JSON_SORT_KEYS), *quoted = dw_replace(wanted, "'", "\"");
    expect_text(got ? "" : err->message, text, quoted);
}

static inline json_t *json_of(const char *single_quoted)
{
    dw_autofree char *text = dw_replace(single_quoted, "'", "\"");
    return json_loads(text, JSON_DECODE_ANY, NULL);
}

static inline void write_text(const char *path, const char *text)
{
    assert_true(dw_file_write(path, text, strlen(text), &(dw_error){ 0 }));
}

static inline int remove_entry(const char *path, DW_UNUSED const struct stat *status, DW_UNUSED int type,
                               DW_UNUSED struct FTW *at)
{
    return remove(path);
}

/* A group's set-up and tear-down: its tests run in a folder of their own. */
static inline int enter_scratch(void **folder)
{
    *folder = dw_format("%s/dw-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return mkdtemp(*folder) ? chdir(*folder) : -1;
}

static inline int leave_scratch(void **folder)
{
    dw_autofree char *path = *folder;
    return nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

/* Uniform in [0, 1). */
static inline double random_share(uint64_t *seed)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (double)(*seed >> 11) * 0x1p-53;
}
