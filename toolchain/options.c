#include "toolchain/options.h"

static const char *const math_names[] = {
    [MATH_STRICT] = "strict", [MATH_DEFAULT] = "default", [MATH_FAST] = "fast"};

const char *math_name(enum math_mode math)
{
    return math_names[math];
}

bool math_named(const char *name, enum math_mode *math)
{
    for (enum math_mode mode = MATH_STRICT; mode <= MATH_FAST; mode++)
        if (g_str_equal(name, math_names[mode])) {
            *math = mode;
            return true;
        }
    return false;
}

bool target_option(struct target *target, int option, char **argv)
{
    const char *word = argv[optind - 1];
    switch (option) {
    case OPTION_BOARD:
        target->board_name = optarg;
        return true;
    case OPTION_NO_HVX:
        target->hvx = false;
        return true;
    case OPTION_NO_PREFETCH:
        target->prefetches = false;
        return true;
    case OPTION_MATH:
        if (math_named(optarg, &target->math))
            return true;
        usage_error(argv[0], "--math takes strict, default or fast, not '%s'", optarg);
        return false;
    case ':':
        usage_error(argv[0], "option '%s' needs a value", word);
        return false;
    default:
        if (optopt > 0 && optopt < OPTION_BOARD && !g_str_has_prefix(word, "--"))
            usage_error(argv[0], "unknown option '-%c'", optopt);
        else
            usage_error(argv[0], "unknown option '%s'", word);
        return false;
    }
}

bool target_load(struct target *target, GError **error)
{
    if (!board_load(&target->board, target->board_name, error))
        return false;
    target->hvx = target->hvx && target->board.has_hvx;
    return true;
}

void target_clear(struct target *target)
{
    board_clear(&target->board);
}
