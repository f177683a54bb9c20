/* The main of an image that has cases and none of its own. SELFTEST names its self-test. */
#include "selftest.h"

#include <trihex/board.h>

trihex_selftest SELFTEST;

__attribute__((weak)) int main(void)
{
    struct trihex_launch launch = trihex_board_launch(1, 1, 1);
    return SELFTEST(&launch, trihex_board_threads()) != 0;
}
