/* The schema of the pod template as DataDog's controller encodes it: Kubernetes 1.31's fields, in Go struct order. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    VALUE_STRING,
    VALUE_INT,
    VALUE_BOOL,
    VALUE_PORT, /* a number or a name */
    VALUE_QUANTITY,
    VALUE_TIME,
    VALUE_OBJECT,
} ValueType;

typedef enum { CARDINALITY_SINGLE, CARDINALITY_LIST, CARDINALITY_MAP } Cardinality;

typedef enum {
    WRITE_UNLESS_EMPTY,
    WRITE_IF_PRESENT,
    WRITE_ALWAYS, /* an absent field is written as the zero value of its type */
    WRITE_OR_NULL,
    WRITE_NEVER,
} WriteRule;

typedef struct Schema Schema;

typedef struct {
    const char *key;
    Cardinality cardinality;
    ValueType type;
    const Schema *schema; /* VALUE_OBJECT only */
    WriteRule rule;
    const char *default_json; /* the default in DataDog's CRD, or NULL */
} SchemaField;

struct Schema {
    SchemaField *fields;
    size_t field_count;
    bool pruned; /* DataDog's CRD prunes all fields of this object */
};

/* Returns the schema `name`, such as "Template" or "NodeProfile". Schemas are built on first use and never freed. */
const Schema *template_schema_get(const char *name);
