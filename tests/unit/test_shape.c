#include "schemas/types/names.h"
#include "schemas/types/shape.h"
#include "tests/unit/unit.h"

/* Schemas here are written with ' for ". */
static struct doc parse(struct arena *arena, const char *schema)
{
    char *text = arena_string(arena, view_of(schema));
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct error err = ERROR_INIT;
    struct doc doc;
    CHECK_OK(doc_parse(arena, view_of(text), &doc, &err), &err);
    return doc;
}

static void check_type(const char *schema, enum role role, enum shape_mode mode, const char *want)
{
    struct arena arena = ARENA_INIT;
    struct error err = ERROR_INIT;
    struct buf type = BUF_INIT;
    struct doc doc = parse(&arena, schema);
    const struct field *shape;
    CHECK_OK(shape_build(&doc, role, mode, &arena, &shape, &err), &err);
    buf_add_type(&type, shape);
    CHECK(!strcmp(buf_string(&type), want), "%s gave %s, not %s", schema, type.data, want);
    buf_release(&type);
    arena_release(&arena);
}

TEST(types_in_both_modes)
{
    static const struct {
        const char *schema, *type, *legacy;
    } cases[] = {
        {"{'type':'integer','minimum':0,'maximum':2147483647}", "int32", "int64"},
        {"{'type':'integer','minimum':0,'maximum':2147483648}", "int64", "int64"},
        {"{'type':'integer','minimum':0,'maximum':9223372036854775808}", "decimal(38,0)", "int64"},
        {"{'type':'integer','minimum':0,'maximum':1e999999999999}", "double", "int64"},
        {"{'type':'number','multipleOf':1.0}", "int64", "double"},
        {"{'type':'number','multipleOf':0.010,'minimum':0,'maximum':9}", "decimal(9,3)", "double"},
        {"{'enum':[1e-10]}", "decimal(18,10)", "double"},
        {"{'type':['null','string'],'format':'date'}", "date", "date"},
        {"{'type':['string','integer']}", "json", "string"},
        {"{'type':'object'}", "json", "string"},
        {"{'type':'object','additionalProperties':false}", "struct<>", "string"},
        {"{'type':['array','null']}", "list<json>", "string"},
        {"{'type':['array','null'],'items':{'type':['boolean','null']}}", "list<boolean>",
         "list<boolean>"},
        {"{'type':'array','items':[{'type':'integer'},{'type':'number'}]}", "list<double not null>",
         "string"},
        {"{'type':'object','oneOf':[{'properties':{'a':{'type':'string'}},'required':['a']},"
         "{'properties':{'b':{'type':'boolean'}}}]}",
         "struct<a: string, b: boolean>", "string"},
        {"{'type':'object','required':['y','z'],'properties':{'':{},'z':{},"
         "'y':{'type':['object','null'],'properties':{'a':{}}}}}",
         "struct<_: json, y: struct<a: json>, z: json>",
         "struct<y: struct<a: string>, z: string not null, _: string>"},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        check_type(cases[i].schema, ROLE_EVENT, SHAPE_FAMILY, cases[i].type);
        check_type(cases[i].schema, ROLE_EVENT, SHAPE_LEGACY, cases[i].legacy);
    }
}

TEST(only_an_entity_s_struct_has_the_schema_version)
{
    const char *clashing = "{'type':'object','properties':{'_schemaVersion':{}}}";
    check_type(clashing, ROLE_ENTITY, SHAPE_FAMILY,
               "list<struct<_schema_version: string not null, _schema_version_: json> not null>");
    check_type(clashing, ROLE_EVENT, SHAPE_FAMILY, "struct<_schema_version: json>");
    check_type("{'type':'object'}", ROLE_ENTITY, SHAPE_FAMILY, "list<json not null>");
}

TEST(names)
{
    static const char *const properties[][2] = {
        {"gSAInstallationID", "g_sa_installation_id"},
        {"myHTTPCall", "my_http_call"},
        {"2fa", "_2fa"},
        {"größe", "gr__e"},
    };
    struct arena arena = ARENA_INIT;
    for (size_t i = 0; i < ARRAY_LEN(properties); i++)
        assert_string_equal(property_field_name(&arena, view_of(properties[i][0])),
                            properties[i][1]);
    struct schema_key key = {"com.myCo-x", "myHTTPCall-V2Beta", "jsonschema", {10, 0, 0}};
    assert_string_equal(family_column_name(&arena, &key, ROLE_ENTITY),
                        "contexts_com_myco_x_my_httpcall_v2_beta_10");
    arena_release(&arena);
}

TEST(the_recovery_hash_is_fixed_for_ever)
{
    struct arena arena = ARENA_INIT;
    struct doc doc = parse(&arena, "{'$schema':'x','$supersededBy':'1-0-2','type':'object',"
                                   "'self':{'vendor':'com.acme','name':'ad_click',"
                                   "'format':'jsonschema','version':'1-0-1'},"
                                   "'properties': {'a': {'type': 'string'}}}");
    assert_int_equal(recovery_hash(doc.root), 0xf1d2e4eb);
    arena_release(&arena);
}

/* At each level, four properties share the type of the level below: 4^15 fields in 2 kB. */
TEST(folding_that_multiplies_is_refused)
{
    struct arena arena = ARENA_INIT;
    const char *schema = "{'type':'string'}";
    for (int level = 0; level < 15; level++)
        schema = arena_printf(&arena,
                              "{'oneOf':[{'type':'object','additionalProperties':%s},"
                              "{'type':'object','properties':{'a':{'type':'null'},'b':{'type':"
                              "'null'},'c':{'type':'null'},'d':{'type':'null'}}}]}",
                              schema);
    struct doc doc = parse(&arena, schema);
    struct error err = ERROR_INIT;
    const struct field *shape;
    assert_int_equal(shape_build(&doc, ROLE_EVENT, SHAPE_FAMILY, &arena, &shape, &err),
                     STATUS_BAD_EVENT);
    CHECK_CONTAINS(err.text, "too many");
    arena_release(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_in_both_modes),
        cmocka_unit_test(only_an_entity_s_struct_has_the_schema_version),
        cmocka_unit_test(names),
        cmocka_unit_test(the_recovery_hash_is_fixed_for_ever),
        cmocka_unit_test(folding_that_multiplies_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
