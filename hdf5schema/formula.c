#include "hdf5schema/formula.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NESTING 32

bool formula_is_variable(const char *name)
{
    return strcasecmp(name, VARIABLE_CPU_SECONDS) == 0 || strcasecmp(name, VARIABLE_WALL_SECONDS) == 0 ||
           strcasecmp(name, VARIABLE_LINE_BYTES) == 0;
}

const char *event_usual_name(const char *name)
{
    return strcasecmp(name, "PAPI_TOT_CYC") == 0   ? "cycles"
           : strcasecmp(name, "PAPI_TOT_INS") == 0 ? "instructions"
                                                   : name;
}

bool event_names_equal(const char *a, const char *b)
{
    return strcasecmp(event_usual_name(a), event_usual_name(b)) == 0;
}

/* One pass serves both ends: without values it collects the names, and with them it computes. */
struct parser {
    const char *at;
    const struct formula *formula;
    struct formula *collecting;
    const double *values;
    int nesting;
    const char *expected; /* what was wanted where the text went wrong */
};

static double give_up(struct parser *parser, const char *expected)
{
    parser->expected = parser->expected ? parser->expected : expected;
    return NAN;
}

static bool accept(struct parser *parser, char wanted)
{
    parser->at += strspn(parser->at, " \t");
    bool found = !parser->expected && *parser->at == wanted;
    parser->at += found;
    return found;
}

/* A hyphen between letters belongs to the name, as in page-faults. PAPI's presets have none. */
static size_t name_length(const char *name)
{
    bool has_hyphens = strncasecmp(name, "PAPI_", 5) != 0;
    const char *end = name;
    while (isalnum((unsigned char)*end) || (*end && strchr("_:.=", *end)) ||
           (*end == '-' && has_hyphens && isalpha((unsigned char)end[1])))
        end++;
    return (size_t)(end - name);
}

static double parse_name(struct parser *parser)
{
    char name[EVENT_NAME_SIZE];
    size_t length = name_length(parser->at);
    if (length >= sizeof name)
        return give_up(parser, "a shorter name");
    snprintf(name, sizeof name, "%.*s", (int)length, parser->at);
    int index = 0;
    while (index < parser->formula->count && !event_names_equal(name, parser->formula->names[index]))
        index++;
    if (index == FORMULA_MAX_NAMES)
        return give_up(parser, "no more than 16 different names");
    if (index == parser->formula->count && parser->collecting)
        memcpy(parser->collecting->names[parser->collecting->count++], name, sizeof name);
    parser->at += length;
    return parser->values ? parser->values[index] : 1;
}

// NOLINTBEGIN(misc-no-recursion)
static double parse_sum(struct parser *parser);

static double parse_factor(struct parser *parser)
{
    double sign = accept(parser, '-') ? -1 : 1;
    if (accept(parser, '(')) {
        double value = ++parser->nesting > MAX_NESTING ? give_up(parser, "fewer parentheses") : parse_sum(parser);
        parser->nesting--;
        return accept(parser, ')') ? sign * value : give_up(parser, "a )");
    }
    if (isalpha((unsigned char)*parser->at) || *parser->at == '_')
        return sign * parse_name(parser);
    char *end = NULL;
    double number = isdigit((unsigned char)parser->at[*parser->at == '.']) ? strtod(parser->at, &end) : 0;
    if (!end)
        return give_up(parser, "a name, a number or a (");
    parser->at = end;
    return sign * number;
}

static double parse_product(struct parser *parser)
{
    double value = parse_factor(parser);
    for (bool is_times; (is_times = accept(parser, '*')) || accept(parser, '/');) {
        double factor = parse_factor(parser);
        value = is_times ? value * factor : factor == 0 ? NAN : value / factor;
    }
    return value;
}

static double parse_sum(struct parser *parser)
{
    double value = parse_product(parser);
    for (bool is_plus; (is_plus = accept(parser, '+')) || accept(parser, '-');)
        value += (is_plus ? 1 : -1) * parse_product(parser);
    return value;
}
// NOLINTEND(misc-no-recursion)

bool formula_parse(struct formula *formula, const char *text, struct error *error)
{
    formula->text = text;
    formula->count = 0;
    struct parser parser = {.at = text, .formula = formula, .collecting = formula};
    parse_sum(&parser);
    if (!parser.expected && *parser.at)
        give_up(&parser, "one of + - * /");
    if (!parser.expected)
        return true;
    return *parser.at ? fail(error, "expected %s at \"%.40s\"", parser.expected, parser.at)
                      : fail(error, "expected %s at the end of the formula", parser.expected);
}

double formula_evaluate(const struct formula *formula, const double *values)
{
    double value = parse_sum(&(struct parser){.at = formula->text, .formula = formula, .values = values});
    return isfinite(value) ? value : NAN;
}
