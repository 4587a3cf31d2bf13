#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "tests/unit/unit.h"

static void a_table_agrees_with_a_plain_array(void **state)
{
    struct row {
        int32_t key[2], value;
    };
    static row_id expected[60][60];
    struct table table;
    table_init(&table, sizeof(struct row), 2 * sizeof(int32_t));
    memset(expected, 0xff, sizeof expected);
    for (int turn = 0; turn < 20000; turn++) {
        struct row row = {{(int32_t)random_below(60), (int32_t)random_below(60)}, turn};
        row_id *known = &expected[row.key[0]][row.key[1]], next = table.count;
        assert_int_equal(table_find(&table, &row), *known);
        if (*known == NO_ROW && turn % 2) {
            assert_int_equal(table_append(&table, &row), *known = next);
            continue;
        }
        assert_int_equal(table_intern(&table, &row), *known == NO_ROW ? *known = next : *known);
    }
    table_clear(&table);
}

static void a_table_refuses_more_rows_than_its_ids_can_name(void **state)
{
    struct table table;
    table_init(&table, 4, 4);
    assert_null(table_extend(&table, (size_t)INT32_MAX + 1));
    assert_true(table.failed);
}

static void equal_texts_get_equal_ids(void **state)
{
    struct text_pool pool;
    text_pool_init(&pool);
    assert_int_equal(text_pool_intern(&pool, ""), NO_TEXT);
    for (int turn = 0; turn < 6000; turn++) {
        char text[16];
        snprintf(text, sizeof text, "t%d", turn % 2000);
        assert_int_equal(text_pool_intern(&pool, text), 1 + turn % 2000);
        assert_string_equal(text_pool_get(&pool, 1 + turn % 2000), text);
    }
    text_pool_clear(&pool);
}

static void any_bytes_become_valid_and_printable(void **state)
{
    static const unsigned char telling[] = {'a',  '\n', 0x1b, 0x7f, 0x80, 0x9b, 0xa0, 0xbf,
                                            0xc0, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xff};
    if (!setlocale(LC_CTYPE, "C.UTF-8"))
        skip(); /* libc's decoder is the judge, and needs that locale */
    for (int turn = 0; turn < 20000; turn++) {
        char bytes[9] = "", out[32];
        wchar_t wide[32];
        for (size_t i = 0; i < sizeof bytes - 1; i++)
            bytes[i] = (char)telling[random_below(sizeof telling)];
        size_t length = mbstowcs(wide, text_printable(out, 1 + random_below(sizeof out), bytes), LENGTH(wide));
        assert_in_range(length, 0, 8);
        for (size_t i = 0; i < length; i++)
            assert_true(wide[i] >= 0x20 && (wide[i] < 0x7f || wide[i] >= 0xa0) && wide[i] <= 0x10ffff);
    }
    char out[32];
    assert_string_equal(text_valid(out, sizeof out, "naïve\n語🙂"), "naïve\n語🙂");
    assert_string_equal(text_valid(out, 4, "a語"), "a");
}

static void words_are_quoted_as_a_shell_needs(void **state)
{
    const char *const cases[][2] = {
        {"./a-b_c=1", "./a-b_c=1"}, {"", "''"}, {"a b", "'a b'"}, {"it's", "'it'\\''s'"}, {"$(x)", "'$(x)'"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char out[32] = "";
        text_append_word(out, sizeof out, cases[i][0]);
        assert_string_equal(out, cases[i][1]);
    }
}

static void min_and_max_evaluate_once(void **state)
{
    int calls = 0;
    assert_int_equal(MIN(MAX(++calls, 0), 5), 1);
    assert_int_equal(calls, 1);
}

UNIT_GROUP("common", cmocka_unit_test(a_table_agrees_with_a_plain_array),
           cmocka_unit_test(a_table_refuses_more_rows_than_its_ids_can_name),
           cmocka_unit_test(equal_texts_get_equal_ids), cmocka_unit_test(any_bytes_become_valid_and_printable),
           cmocka_unit_test(words_are_quoted_as_a_shell_needs), cmocka_unit_test(min_and_max_evaluate_once))
