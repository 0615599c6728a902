/* The functions that hand the program a string to free. It must come from our heap, not the library's. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    return memcpy(calloc(length + 1, 1), text, length);
}

char *strdup(const char *text) { return strndup(text, strlen(text)); }

ssize_t getdelim(char **line, size_t *size, int end, FILE *file) {
    size_t length = 0;
    for (int next; (next = fgetc(file)) != EOF;) {
        if (!*line || length + 2 > *size) *line = realloc(*line, *size = 2 * length + 120);
        (*line)[length++] = next;
        (*line)[length] = 0;
        if (next == end) break;
    }
    return length ? length : -1;
}

ssize_t getline(char **line, size_t *size, FILE *file) { return getdelim(line, size, '\n', file); }
