#include "format/ctf/metadata/tsdl/attribute.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_named(const struct attribute *attribute, const char *name)
{
    return attribute->name->text[0] == name[0] && strcmp(attribute->name->text, name) == 0;
}

enum weft_status weft_tsdl_find(const struct block *block, const char *name,
                                const struct attribute **attribute)
{
    *attribute = NULL;
    for (size_t i = 0; i < block->count; i++) {
        if (!is_named(&block->attributes[i], name)) {
            continue;
        }
        if (*attribute) {
            return weft_draft_fail(block->draft, block->attributes[i].offset, "%s has `%s` twice",
                                   block->title, name);
        }
        *attribute = &block->attributes[i];
    }
    return WEFT_OK;
}

bool weft_tsdl_has(const struct block *block, const char *name)
{
    for (size_t i = 0; i < block->count; i++) {
        if (is_named(&block->attributes[i], name)) {
            return true;
        }
    }
    return false;
}

enum weft_status weft_tsdl_require(const struct block *block, const char *name)
{
    return weft_tsdl_has(block, name)
               ? WEFT_OK
               : weft_draft_fail(block->draft, block->offset, "%s has no `%s`", block->title, name);
}

enum weft_status weft_tsdl_get_unsigned(const struct block *block, const char *name,
                                        uint64_t *value)
{
    const struct attribute *attribute = NULL;
    TRY(weft_tsdl_find(block, name, &attribute));
    if (!attribute) {
        return WEFT_OK;
    }
    if (attribute->kind != VALUE_NUMBER || attribute->is_negative) {
        return weft_tsdl_wrong_value(block, attribute, "an unsigned integer");
    }
    *value = attribute->magnitude;
    return WEFT_OK;
}

enum weft_status weft_tsdl_get_signed(const struct block *block, const char *name, int64_t *value)
{
    const struct attribute *attribute = NULL;
    TRY(weft_tsdl_find(block, name, &attribute));
    if (!attribute) {
        return WEFT_OK;
    }
    if (attribute->kind != VALUE_NUMBER ||
        attribute->magnitude > (uint64_t)INT64_MAX + attribute->is_negative) {
        return weft_tsdl_wrong_value(block, attribute, "a signed integer of 64 bits");
    }
    *value = (int64_t)(attribute->is_negative ? 0 - attribute->magnitude : attribute->magnitude);
    return WEFT_OK;
}

enum weft_status weft_tsdl_get_text(const struct block *block, const char *name, const char **value)
{
    const struct attribute *attribute = NULL;
    TRY(weft_tsdl_find(block, name, &attribute));
    if (!attribute) {
        return WEFT_OK;
    }
    if (attribute->kind != VALUE_STRING && attribute->kind != VALUE_WORDS) {
        return weft_tsdl_wrong_value(block, attribute, "a string");
    }
    *value = attribute->text->text;
    return WEFT_OK;
}

enum weft_status weft_tsdl_get_type(const struct block *block, const char *name,
                                    const struct draft_type **value)
{
    const struct attribute *attribute = NULL;
    TRY(weft_tsdl_find(block, name, &attribute));
    if (!attribute) {
        return WEFT_OK;
    }
    if (attribute->kind != VALUE_TYPE) {
        return weft_tsdl_wrong_value(block, attribute, "a type, given with `:=`");
    }
    *value = attribute->type;
    return WEFT_OK;
}

enum weft_status weft_tsdl_get_choice(const struct block *block, const char *name,
                                      const struct spelling *spellings, const char *wanted,
                                      int *value)
{
    const struct attribute *attribute = NULL;
    TRY(weft_tsdl_find(block, name, &attribute));
    if (!attribute) {
        return WEFT_OK;
    }
    char digits[sizeof "18446744073709551615"] = "";
    const char *text = digits;
    if (attribute->kind == VALUE_STRING || attribute->kind == VALUE_WORDS) {
        text = attribute->text->text;
    } else if (attribute->kind == VALUE_NUMBER && !attribute->is_negative) {
        (void)snprintf(digits, sizeof digits, "%" PRIu64, attribute->magnitude);
    }
    for (; spellings->text; spellings++) {
        if (strcmp(spellings->text, text) == 0) {
            *value = spellings->meaning;
            return WEFT_OK;
        }
    }
    return weft_tsdl_wrong_value(block, attribute, wanted);
}

enum weft_status weft_tsdl_get_boolean(const struct block *block, const char *name, bool *value)
{
    static const struct spelling spellings[] = {
        {"true", 1}, {"TRUE", 1}, {"1", 1}, {"false", 0}, {"FALSE", 0}, {"0", 0}, {NULL, 0},
    };
    int meaning = *value;
    TRY(weft_tsdl_get_choice(block, name, spellings, "true or false", &meaning));
    *value = meaning;
    return WEFT_OK;
}

enum weft_status weft_tsdl_get_byte_order(const struct block *block, int *value)
{
    static const struct spelling spellings[] = {
        {"le", ORDER_LITTLE},     {"be", ORDER_BIG}, {"network", ORDER_BIG},
        {"native", ORDER_NATIVE}, {NULL, 0},
    };
    return weft_tsdl_get_choice(block, "byte_order", spellings, "le, be, network or native", value);
}
