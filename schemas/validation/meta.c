#include "schemas/validation/meta.h"

#include "schemas/validation/compiler.h"

#include <pthread.h>

/* JSON without a backslash before each quote. */
#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char draft4_text[] = JSON({
    "id": "http://json-schema.org/draft-04/schema#",
    "type": "object",
    "properties": {
        "$schema": {"type": "string"},
        "id": {"type": "string"},
        "title": {"type": "string"},
        "description": {"type": "string"},
        "default": {},
        "definitions": {"$ref": "#/definitions/schemaMap"},

        "type": {"anyOf": [
            {"$ref": "#/definitions/simpleTypes"},
            {"type": "array", "minItems": 1, "uniqueItems": true,
             "items": {"$ref": "#/definitions/simpleTypes"}}]},
        "enum": {"type": "array", "minItems": 1, "uniqueItems": true},
        "allOf": {"$ref": "#/definitions/schemaArray"},
        "anyOf": {"$ref": "#/definitions/schemaArray"},
        "oneOf": {"$ref": "#/definitions/schemaArray"},
        "not": {"$ref": "#"},

        "minimum": {"type": "number"},
        "maximum": {"type": "number"},
        "exclusiveMinimum": {"type": "boolean"},
        "exclusiveMaximum": {"type": "boolean"},
        "multipleOf": {"type": "number", "minimum": 0, "exclusiveMinimum": true},

        "minLength": {"$ref": "#/definitions/positiveIntegerDefault0"},
        "maxLength": {"$ref": "#/definitions/positiveInteger"},
        "pattern": {"type": "string"},
        "format": {"type": "string"},

        "minItems": {"$ref": "#/definitions/positiveIntegerDefault0"},
        "maxItems": {"$ref": "#/definitions/positiveInteger"},
        "uniqueItems": {"type": "boolean"},
        "items": {"anyOf": [{"$ref": "#"}, {"$ref": "#/definitions/schemaArray"}]},
        "additionalItems": {"$ref": "#/definitions/schemaOrBoolean"},

        "minProperties": {"$ref": "#/definitions/positiveIntegerDefault0"},
        "maxProperties": {"$ref": "#/definitions/positiveInteger"},
        "required": {"$ref": "#/definitions/stringArray"},
        "properties": {"$ref": "#/definitions/schemaMap"},
        "patternProperties": {"$ref": "#/definitions/schemaMap"},
        "additionalProperties": {"$ref": "#/definitions/schemaOrBoolean"},
        "dependencies": {"type": "object", "additionalProperties":
            {"anyOf": [{"$ref": "#"}, {"$ref": "#/definitions/stringArray"}]}}
    },
    "dependencies": {"exclusiveMinimum": ["minimum"], "exclusiveMaximum": ["maximum"]},
    "definitions": {
        "simpleTypes": {"type": "string",
            "enum": ["null", "boolean", "integer", "number", "string", "array", "object"]},
        "positiveInteger": {"type": "integer", "minimum": 0},
        "positiveIntegerDefault0": {"$ref": "#/definitions/positiveInteger"},
        "stringArray": {"type": "array", "minItems": 1, "uniqueItems": true,
            "items": {"type": "string"}},
        "schemaArray": {"type": "array", "minItems": 1, "items": {"$ref": "#"}},
        "schemaMap": {"type": "object", "additionalProperties": {"$ref": "#"}},
        "schemaOrBoolean": {"anyOf": [{"type": "boolean"}, {"$ref": "#"}]}
    }
});

static const char self_describing_text[] = JSON({
    "required": ["$schema", "self"],
    "properties": {
        "$schema": {"enum": [
            "http://iglucentral.com/schemas/com.snowplowanalytics.self-desc/schema/jsonschema/1-0-0#"
        ]},
        "self": {
            "type": "object",
            "required": ["vendor", "name", "format", "version"],
            "additionalProperties": false,
            "properties": {
                "vendor": {"type": "string", "pattern": "^[a-zA-Z0-9_.-]+$"},
                "name": {"$ref": "#/definitions/word"},
                "format": {"$ref": "#/definitions/word"},
                "version": {"$ref": "#/definitions/version"}
            }
        },
        "$supersededBy": {"$ref": "#/definitions/version"},
        "$supersedes": {"type": "array", "items": {"$ref": "#/definitions/version"}}
    },
    "definitions": {
        "word": {"type": "string", "pattern": "^[a-zA-Z0-9_-]+$"},
        "version": {"type": "string", "pattern": "^(0|[1-9][0-9]*)(-(0|[1-9][0-9]*)){2}$"}
    }
});
/* clang-format on */

static struct ruleset draft4, self_describing;

static void compile_both(void)
{
    struct violations flaws = {0};
    ruleset_compile(&draft4, view_of(draft4_text), &flaws);
    ruleset_compile(&self_describing, view_of(self_describing_text), &flaws);
    violations_release(&flaws);
}

void meta_check(const struct doc *schema, struct violations *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_both);

    struct text_index index = {0};
    text_index_build(&index, schema->text);
    struct subject subject = {lexer_over(&index, schema->text), "the schema"};
    struct validator *validator = validator_new();
    size_t known = out->count;
    validator_explain(validator, draft4.root, &subject, MAX_VIOLATIONS, out);
    if (out->count == known) {
        struct ruleset ruleset;
        ruleset_compile(&ruleset, schema->text, out);
        ruleset_release(&ruleset);
    }
    validator_explain(validator, self_describing.root, &subject, MAX_VIOLATIONS, out);
    validator_free(validator);
    text_index_release(&index);
}
