// A C++ template whose time is all in a function inlined into it, two levels down.
#include "burn.h"

namespace ocean
{
__attribute__((always_inline)) inline void innermost(double seconds)
{
    BURN(seconds); // line of innermost
}

__attribute__((always_inline)) inline void middle(double seconds)
{
    innermost(seconds); // line of middle
}

template <typename Number> struct Grid {
    KEPT void advect(Number seconds)
    {
        middle(seconds);
    }
};
} // namespace ocean

int main()
{
    ocean::Grid<double>().advect(0.4);
    return 0;
}
