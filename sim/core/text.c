#include "core/text.h"

#include "core/file.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_COMPARED_NAME = 96 };

/* NULL for UTF-8. Text without a mark is taken to start with an ASCII character. */
static const char *find_encoding(const char *bytes, size_t length)
{
    if (length >= 4 &&
        (memcmp(bytes, "\xff\xfe\0\0", 4) == 0 || memcmp(bytes, "\0\0\xfe\xff", 4) == 0)) {
        return "UTF-32";
    }
    if (length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) {
        return "UTF-16";
    }
    if (length >= 4 && bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) {
        return "UTF-16LE";
    }
    if (length >= 4 && bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) {
        return "UTF-16BE";
    }
    return g_utf8_validate_len(bytes, length, NULL) ? NULL : "WINDOWS-1252";
}

static void normalise(char *text)
{
    char *out = text;
    for (const char *in = text; *in != '\0';) {
        if (in[0] == '\r') {
            *out++ = '\n';
            in += in[1] == '\n' ? 2 : 1;
        } else if (in[0] == '\xef' && in[1] == '\xbb' && in[2] == '\xbf') {
            in += 3;
        } else if (in[0] == '\xc2' && in[1] == '\xa0') {
            *out++ = ' ';
            in += 2;
        } else if (in[0] == '\x1a' && in[1] == '\0') { /* DOS's end of file */
            in++;
        } else {
            *out++ = *in++;
        }
    }
    *out = '\0';
}

/* ASCII that needs no change, as large files mostly are. */
static bool is_plain(const char *bytes, size_t length)
{
    uint64_t all = 0;
    for (size_t at = 0; at < length; at += sizeof all) {
        uint64_t word = 0;
        if (length - at >= sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
        } else {
            memcpy(&word, bytes + at, length - at);
        }
        all |= word;
    }
    return (all & UINT64_C(0x8080808080808080)) == 0 && memchr(bytes, '\0', length) == NULL &&
           memchr(bytes, '\r', length) == NULL && (length == 0 || bytes[length - 1] != '\x1a');
}

/* Takes the bytes, which a NUL follows, so that a large text is not held twice. */
static char *decode(char *bytes, size_t length, const char *name, GError **error)
{
    if (is_plain(bytes, length)) {
        return bytes;
    }
    const char *encoding = find_encoding(bytes, length);
    gsize decoded = length;
    char *text = bytes;
    if (encoding != NULL) {
        text = g_convert(bytes, (gssize)length, "UTF-8", encoding, NULL, &decoded, NULL);
        g_free(bytes);
    }
    if (text == NULL || strlen(text) != decoded) {
        g_free(text);
        weft_set_error(error, WEFT_ERROR_INPUT,
                       "%s: not a text file (is it compressed, or a workbook?)", name);
        return NULL;
    }
    normalise(text);
    return text;
}

char *text_read(const char *path, int64_t max_bytes, GError **error)
{
    size_t length = 0;
    char *bytes = file_read(path, max_bytes, &length, error);
    return bytes == NULL ? NULL : decode(bytes, length, path, error);
}

char *text_read_start(const char *path, size_t max_bytes)
{
    FILE *file = fopen(path, "rbe");
    if (file == NULL) {
        return NULL;
    }
    char *bytes = g_malloc(max_bytes + 1);
    size_t length = fread(bytes, 1, max_bytes, file);
    fclose(file);
    /* Half a character would make UTF-8 look like another encoding. */
    while (length > 0 && (unsigned char)bytes[length - 1] > 0x7f) {
        length--;
    }
    bytes[length] = '\0';
    return decode(bytes, length, path, NULL);
}

static const char *skip_spaces(const char *text)
{
    while (g_ascii_isspace(*text)) {
        text++;
    }
    return text;
}

/* Returns what follows a finite decimal number and its spaces, or NULL. */
static const char *scan_double(const char *text, double *value)
{
    char *end = NULL;
    *value = g_ascii_strtod(text, &end);
    const size_t length = (size_t)(end - text);
    if (length == 0 || !isfinite(*value) || memchr(text, 'x', length) != NULL ||
        memchr(text, 'X', length) != NULL) {
        return NULL;
    }
    return skip_spaces(end);
}

static bool to_whole(double real, int64_t *value)
{
    if (real != floor(real) || fabs(real) >= 0x1p63) {
        return false;
    }
    *value = (int64_t)real;
    return true;
}

/* Digits alone, too few to overflow or be rounded: nearly every number of a large file. */
static bool scan_plain(const char *text, int64_t *value)
{
    int length = 0;
    for (*value = 0; length < DBL_DIG && text[length] >= '0' && text[length] <= '9'; length++) {
        *value = 10 * *value + (text[length] - '0');
    }
    return length > 0 && text[length] == '\0';
}

bool text_to_double(const char *text, double *value)
{
    int64_t whole = 0;
    if (scan_plain(text, &whole)) {
        *value = (double)whole;
        return true;
    }
    const char *rest = scan_double(text, value);
    return rest != NULL && *rest == '\0';
}

bool text_to_int64(const char *text, int64_t *value)
{
    if (scan_plain(text, value)) {
        return true;
    }
    char *end = NULL;
    errno = 0;
    *value = g_ascii_strtoll(text, &end, 10);
    if (end != text && *skip_spaces(end) == '\0') {
        return errno == 0;
    }
    double real = 0;
    return text_to_double(text, &real) && to_whole(real, value);
}

bool text_to_bytes(const char *text, int64_t *bytes)
{
    static const struct {
        const char *name;
        double bytes;
    } units[] = {
        {"", 1},         {"B", 1},        {"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
        {"TB", 1e12},    {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},   {"T", 0x1p40},
        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
    };
    double count = 0;
    const char *rest = scan_double(text, &count);
    if (rest == NULL) {
        return false;
    }
    g_autofree char *unit = g_strchomp(g_strdup(rest));
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (g_ascii_strcasecmp(unit, units[i].name) == 0) {
            return to_whole(units[i].bytes > 1 ? round(count * units[i].bytes) : count, bytes);
        }
    }
    return false;
}

ShortText text_from_double(double value)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    ShortText out;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        g_ascii_formatd(out.text, sizeof out.text, formats[i], value);
        if (g_ascii_strtod(out.text, NULL) == value) {
            break;
        }
    }
    return out;
}

ShortText text_from_count(int64_t count)
{
    char digits[24];
    const int length = g_snprintf(digits, sizeof digits, "%" G_GINT64_FORMAT, count);
    ShortText out = {{0}};
    for (int i = 0, end = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0) {
            out.text[end++] = ',';
        }
        out.text[end++] = digits[i];
    }
    return out;
}

ShortText text_from_seconds(double seconds)
{
    ShortText out;
    const double size = fabs(seconds);
    if (size >= 5400) {
        g_snprintf(out.text, sizeof out.text, "%.1f h", seconds / 3600);
    } else if (seconds >= 120) {
        const int whole = (int)lround(seconds);
        g_snprintf(out.text, sizeof out.text, whole % 60 == 0 ? "%d min" : "%d min %d s",
                   whole / 60, whole % 60);
    } else if (size >= 0.9995 || size == 0) {
        g_snprintf(out.text, sizeof out.text, "%.3g s", seconds);
    } else if (size >= 0.9995e-3) {
        g_snprintf(out.text, sizeof out.text, "%.3g ms", seconds * 1e3);
    } else {
        g_snprintf(out.text, sizeof out.text, "%.3g us", seconds * 1e6);
    }
    return out;
}

ShortText text_from_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++) {
        bytes /= 1024;
    }
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%.4g %s", bytes, units[unit]);
    return out;
}

int text_find_name(const char *const *names, const char *name)
{
    for (int i = 0; names[i] != NULL; i++) {
        if (text_same_name(names[i], name)) {
            return i;
        }
    }
    return -1;
}

size_t text_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, LONGEST_COMPARED_NAME);
    const size_t columns = strnlen(b, LONGEST_COMPARED_NAME);
    uint8_t cost[LONGEST_COMPARED_NAME + 1][LONGEST_COMPARED_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                best = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN(best, cost[i - 1][j - 1] + (text_fold(a[i - 1]) != text_fold(b[j - 1])));
            }
            if (i > 1 && j > 1 && text_fold(a[i - 1]) == text_fold(b[j - 2]) &&
                text_fold(a[i - 2]) == text_fold(b[j - 1])) {
                best = MIN(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *text_nearest(const char *const *names, const char *name)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    for (; *names != NULL; names++) {
        const size_t distance = text_distance(*names, name);
        if (distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}
