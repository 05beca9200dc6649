#include <ctype.h>

#include "agents/dw-context-catalog/store/store.h"

enum { MOST_WORDS = 32 };

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || (unsigned char)c >= 0x80;
}

char *fts_query(const char *text, bool all)
{
    dw_auto(dw_buf) query = { 0 };
    for (int words = 0; *text && words < MOST_WORDS; text += *text != '\0') {
        const char *word = text;
        while (is_in_word(*text))
            text++;
        if (text == word)
            continue;
        /* As a whole word too, which then ranks above the longer words that it only starts. */
        int length = (int)(text - word);
        dw_buf_separate(&query, all ? " AND " : " OR ");
        dw_buf_printf(&query, "(\"%.*s\" OR \"%.*s\"*)", length, word, length, word);
        words++;
    }
    return query.length ? dw_buf_take(&query) : NULL;
}
