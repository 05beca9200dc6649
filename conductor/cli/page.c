#include "conductor/cli/page.h"

#include "libdw/base/log.h"

enum { PAGE_WIDTH = 100 };

void page_line(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *line = dw_vformat(format, args);
    va_end(args);
    puts(dw_printable(line, "\t"));
}

void page_heading(const char *title)
{
    printf("\n%s\n", title);
}

void page_paragraph(const char *lead, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    dw_autofree char *text = dw_vformat(format, args);
    va_end(args);
    int indent = (int)strlen(lead);
    size_t room = (size_t)DW_MAX(PAGE_WIDTH - indent, PAGE_WIDTH / 3);
    const char *rest = text;
    do {
        size_t length = strlen(rest);
        if (length > room) {
            const char *space = memrchr(rest, ' ', room + 1);
            length = space ? (size_t)(space - rest) : strcspn(rest, " ");
        }
        page_line("%-*s%.*s", indent, rest == text ? lead : "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    } while (*rest);
}

void page_verbatim(int indent, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        page_line("%*s%.*s", indent, "", (int)(length - (length && text[length - 1] == '\r')), text);
        text += length + (text[length] == '\n');
    }
}

const char *text_of(const json_t *object, const char *key)
{
    return dw_json_str_or(object, key, "");
}

dw_short_text time_of(const json_t *object, const char *key)
{
    dw_short_text full = dw_time_text(dw_json_int(object, key)), out;
    snprintf(out.text, sizeof out.text, "%.10s %.5s UTC", full.text, full.text + 11);
    return out;
}
