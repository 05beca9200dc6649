/* ${NAME} references. They are resolved at each use, by the process that uses them, and never stored. */
#include <ctype.h>

#include "libdw/base/file.h"
#include "libdw/config/config.h"

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

/* The value of a `NAME=value` line, as a shell or systemd would write it; NULL if the line sets another name. */
static const char *assigned_value(char *line, const char *name)
{
    char *equals = strchr(line, '=');
    if (!equals)
        return NULL;
    *equals = '\0';
    line = trim(line);
    if (!dw_equal(dw_starts_with(line, "export ") ? trim(line + strlen("export ")) : line, name))
        return NULL;
    char *value = trim(equals + 1);
    size_t length = strlen(value);
    if (length < 2 || !strchr("\"'", value[0]) || value[length - 1] != value[0])
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool add_variable(const dw_config *config, const char *name, dw_buf *out, dw_error *err)
{
    const char *value = getenv(name);
    dw_autofree char *path = dw_path_join(config->folder, "secrets.env");
    dw_auto(dw_buf) file = { 0 };
    if (!value && dw_file_stamp(path)) {
        if (!dw_file_read(path, DW_MIB, &file, err))
            return false;
        char *rest = file.data + dw_bom_length(file.data);
        for (char *line; (line = strsep(&rest, "\r\n"));) {
            const char *later = assigned_value(line, name);
            value = later ? later : value;
        }
    }
    if (!value)
        return dw_fail(err, DW_E_CONFIG, "${%s} is not set; add %s=... to %s, or export it before the conductor starts",
                       name, name, path);
    dw_buf_puts(out, value);
    return true;
}

char *dw_config_expand(const dw_config *config, const char *text, dw_error *err)
{
    dw_auto(dw_buf) out = { 0 };
    while (*text) {
        if (dw_starts_with(text, "$${")) {
            dw_buf_puts(&out, "${");
            text += 3;
        } else if (dw_starts_with(text, "${")) {
            const char *close = strchr(text, '}');
            if (!close)
                return dw_fail(err, DW_E_CONFIG, "a ${ has no closing brace; write $${ for a literal one");
            dw_autofree char *name = dw_strndup(text + 2, (size_t)(close - text) - 2);
            if (!add_variable(config, name, &out, err))
                return NULL;
            text = close + 1;
        } else {
            dw_buf_add(&out, text++, 1);
        }
    }
    return dw_buf_take(&out);
}

char *dw_config_path(const dw_config *config, const char *text, dw_error *err)
{
    dw_autofree char *path = dw_config_expand(config, text, err);
    if (path && dw_starts_with(path, "~/") && getenv("HOME"))
        return dw_path_join(getenv("HOME"), path + 2);
    return path ? dw_path_join(config->folder, path) : NULL;
}
