/* Makes C out of names and messages that come from users. The caller frees each result. */
#ifndef TRIHEX_NAMES_H
#define TRIHEX_NAMES_H

#include <stdbool.h>

bool is_identifier(const char *text);
char *to_identifier(const char *text);
/* An identifier that is also no keyword of C or C++, and is unlikely to be a macro. */
char *to_member_name(const char *text);
/* With its quotes. It holds nothing that could end or continue a comment either. */
char *to_string_literal(const char *text);

#endif
