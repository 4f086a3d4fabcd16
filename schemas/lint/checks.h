/* The one table of checks. Their names are in users' scripts, so none may change. docs/lint.md has
 * a row for each. */
#ifndef SCHEMAS_LINT_CHECKS_H
#define SCHEMAS_LINT_CHECKS_H

/* X(constant, name, severity, what it finds) */
#define CHECKS(X) FILE_CHECKS(X) IGLUCTL_CHECKS(X) WAREHOUSE_CHECKS(X) EVOLUTION_CHECKS(X)

#define FILE_CHECKS(X)                                                                             \
    X(JSON, "json", ERROR, "A file that is not JSON")                                              \
    X(DUPLICATE_KEY, "duplicateKey", ERROR, "A key that an object has twice")                      \
    X(META_SCHEMA, "metaSchema", ERROR, "What its draft of JSON Schema, or Iglu, does not allow")  \
    X(UNCHECKED_KEYWORD, "uncheckedKeyword", WARNING, "A keyword that validation ignores")         \
    X(SELF_PATH, "selfPath", ERROR, "A 'self' that differs from the file's path")                  \
    X(DUPLICATE_SCHEMA, "duplicateSchema", ERROR, "Two files that differ, for one schema version") \
    X(IGNORED_FILE, "ignoredFile", WARNING, "A file among versions that the loader does not read") \
    X(VERSION_GAP, "versionGap", ERROR, "A version whose predecessor is missing")                  \
    X(PUBLISHED_EDITED, "publishedEdited", ERROR, "A published schema that was edited")            \
    X(PUBLISHED_REMOVED, "publishedRemoved", ERROR, "A published schema that was removed")

#define IGLUCTL_CHECKS(X)                                                                          \
    X(SCHEMA_URI, "schemaUri", ERROR, "A '$schema' that is missing or not Iglu's")                 \
    X(NUMERIC_MINIMUM_MAXIMUM, "numericMinimumMaximum", ERROR, "A minimum above the maximum")      \
    X(STRING_MIN_MAX_LENGTH, "stringMinMaxLength", ERROR, "A minLength above the maxLength")       \
    X(ARRAY_MIN_MAX_ITEMS, "arrayMinMaxItems", ERROR, "A minItems above the maxItems")             \
    X(NUMERIC_PROPERTIES, "numericProperties", ERROR, "A keyword for numbers on another type")     \
    X(STRING_PROPERTIES, "stringProperties", ERROR, "A keyword for strings on another type")       \
    X(ARRAY_PROPERTIES, "arrayProperties", ERROR, "A keyword for arrays on another type")          \
    X(OBJECT_PROPERTIES, "objectProperties", ERROR, "A keyword for objects on another type")       \
    X(REQUIRED_PROPERTIES_EXIST, "requiredPropertiesExist", ERROR,                                 \
      "A required property that is forbidden")                                                     \
    X(ROOT_OBJECT, "rootObject", WARNING, "A root that is not an object with properties")          \
    X(UNKNOWN_FORMATS, "unknownFormats", WARNING, "A format that is not known")                    \
    X(NUMERIC_MIN_MAX, "numericMinMax", WARNING, "A number without both bounds")                   \
    X(STRING_LENGTH, "stringLength", WARNING, "A string of any length")                            \
    X(STRING_MAX_LENGTH_RANGE, "stringMaxLengthRange", WARNING, "A maxLength above 65535")         \
    X(BQ_DISALLOWED_CHARACTERS, "bqDisallowedCharacters", WARNING,                                 \
      "A character that no column has")                                                            \
    X(BQ_ILLEGAL_START, "bqIllegalStart", WARNING, "A first character that no column has")         \
    X(OPTIONAL_NULL, "optionalNull", NOTE, "An optional property that cannot be null")             \
    X(DESCRIPTION, "description", NOTE, "A missing description")

#define WAREHOUSE_CHECKS(X)                                                                        \
    X(UNUSABLE_SCHEMA, "unusableSchema", ERROR, "A schema that cannot be given a column")          \
    X(FIELD_COLLISION, "fieldCollision", ERROR, "Two properties with one field name")              \
    X(COLUMN_COLLISION, "columnCollision", ERROR, "Two families with one column name")             \
    X(COLUMN_NAME, "columnName", ERROR, "A name that BigQuery refuses")                            \
    X(NESTING_DEPTH, "nestingDepth", WARNING, "Nesting that BigQuery cannot hold")                 \
    X(TABLE_WIDTH, "tableWidth", WARNING, "More fields than one table can hold")                   \
    X(JSON_FALLBACK, "jsonFallback", WARNING, "A field that is stored as JSON")                    \
    X(IGNORED_KEYWORD, "ignoredKeyword", WARNING, "A keyword that gives no field or type")         \
    X(TABLE_CONFLICT, "tableConflict", ERROR, "A version that does not fit the live table")

#define EVOLUTION_CHECKS(X)                                                                        \
    X(RECOVERY_COLUMN, "recoveryColumn", ERROR, "A version whose events go to a recovery column")  \
    X(REJECTS_EARLIER_DATA, "rejectsEarlierData", WARNING,                                         \
      "A version that rejects more than its number admits")                                        \
    X(REMOVED_PROPERTY, "removedProperty", WARNING, "A property that was removed or renamed")      \
    X(SUPERSEDES, "supersedes", ERROR, "A $supersedes or $supersededBy that cannot take effect")
#endif
