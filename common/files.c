#include "common/files.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/text.h"

bool file_read(char *text, size_t size, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, size - 1);
    if (descriptor >= 0)
        close(descriptor);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool file_beside_self(char *path, const char *name, struct error *error)
{
    static const char anchor;
    Dl_info info;
    struct link_map *self = NULL;
    dladdr1(&anchor, &info, (void **)&self, RTLD_DL_LINKMAP);
    if (!realpath(self && *self->l_name ? self->l_name : "/proc/self/exe", path))
        return fail(error, "cannot find where psprofile is installed: %m");
    strrchr(path, '/')[1] = '\0';
    return text_append(path, PATH_MAX, "%s", name) || fail(error, "the path of %s is too long", name);
}
