#include <ctype.h>

#include "libdw/base/base.h"

enum { LONGEST_NAME = 255 };

/* Levenshtein's distance, without regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[LONGEST_NAME + 1] = { 0 }, width = strlen(b);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            size_t shifted = DW_MIN(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = DW_MIN(replaced, shifted);
        }
    }
    return row[width];
}

void dw_nearest_offer(dw_nearest *nearest, const char *name)
{
    size_t length = strlen(nearest->wanted);
    if (!name || length > LONGEST_NAME || strlen(name) > LONGEST_NAME)
        return;
    size_t distance = edit_distance(nearest->wanted, name);
    bool contained = length >= 3 && strcasestr(name, nearest->wanted);
    bool unrelated = distance >= DW_MAX(length, strlen(name)); /* as any two short names are within two edits */
    if (unrelated || (distance > DW_MAX((size_t)2, length / 3) && !contained))
        return;

    for (size_t i = 0; name && i < DW_COUNT(nearest->names); i++) {
        const char *held = nearest->names[i];
        size_t held_distance = nearest->distances[i];
        if (dw_equal(held, name))
            return;
        if (held && held_distance <= distance)
            continue;
        nearest->names[i] = name;
        nearest->distances[i] = distance;
        name = held;
        distance = held_distance;
    }
}

void *dw_nearest_advise(const dw_nearest *nearest, const char *otherwise, dw_error *err)
{
    dw_auto(dw_buf) names = { 0 };
    for (size_t i = 0; i < DW_COUNT(nearest->names) && nearest->names[i]; i++) {
        dw_buf_separate(&names, " or ");
        dw_buf_puts(&names, nearest->names[i]);
    }
    if (names.length)
        dw_error_suffix(err, "did you mean %s?", names.data);
    else
        dw_error_suffix(err, "%s", otherwise);
    return NULL;
}
