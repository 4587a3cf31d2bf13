#include <string.h>

#include "runtime/symbols/names.h"
#include "tests/unit/unit.h"

static void symbols_read_as_their_source_does(void **state)
{
    const char *const cases[][2] = {
        {"main", "main"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"solve.constprop.0.isra.0", "solve"},
        {"solve.part.3.cold", "solve"},
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_Z5scaleIdEvPT_.cold", "scale<double>"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"main.partition", "main.partition"},
        {"main.part", "main.part"},
        {"__tracer_MOD_advect", "tracer::advect"},
        {"tracer_mp_advect_", "tracer::advect"},
        {"_QMtracerPadvect", "tracer::advect"},
        {"MAIN__", "main program"},
        {"dgemm_", "dgemm_"},
        {"__kmp_mp_", "__kmp_mp_"},
        {"main._omp_fn.2", "main [OpenMP region 2]"},
        {"__tracer_MOD_advect._omp_fn.0", "tracer::advect [OpenMP region 0]"},
        {"_ZN4Grid4stepEv._omp_fn.11.cold", "Grid::step [OpenMP region 11]"},
        {"_Z4stepv.omp_outlined", "step [OpenMP region]"},
        {".omp_outlined..7", "[OpenMP region 7]"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char name[NAME_SIZE];
        name_readable(name, cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

static void a_very_long_symbol_is_cut(void **state)
{
    static char symbol[100000];
    char name[NAME_SIZE];
    memset(symbol, 'x', sizeof symbol - 1);
    name_readable(name, symbol);
    assert_in_range(strlen(name), 900, NAME_SIZE - 1);
}

UNIT_GROUP("names", cmocka_unit_test(symbols_read_as_their_source_does), cmocka_unit_test(a_very_long_symbol_is_cut))
