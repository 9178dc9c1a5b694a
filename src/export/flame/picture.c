/* A flame graph in SVG, alone or in a page. It is whole without its script, which adds zoom and
 * search. Each frame is an <svg> of its own, which cuts off its text at any width. */
#include <inttypes.h>
#include <nettle/base64.h>
#include <nettle/sha2.h>
#include <string.h>

#include "export/flame/profile.h"
#include "table/text.h"

enum {
    ROW_HEIGHT = 18,
    HEAD_HEIGHT = 34,
    FOOT_HEIGHT = 54, /* a deep stack makes the picture tall, so its controls are by the root */
    NARROWEST_PARTS = 20000, /* a frame with less than one of these of the whole is left out */
};

/* viewer/embed.py writes this. */
extern const unsigned char weft_flame_script[];

struct frame {
    const char *name;
    size_t name_length;
    size_t depth;
    double left;
    double width;
    struct weights after;
    struct weights before;
};

struct drawing {
    const struct profile *profile;
    VECTOR(struct frame) open; /* from the root up */
    VECTOR(struct frame) frames;
    double whole;
    size_t depth;
    struct buffer name;
    struct buffer clean;
    struct buffer *out;
};

static double width_of(const struct profile_row *row)
{
    return (double)MAXIMUM(row->after.weight, row->before.weight);
}

static void close_frames(struct drawing *drawing, size_t depth)
{
    while (drawing->open.count > depth) {
        const struct frame *frame = &drawing->open.items[--drawing->open.count];
        if (frame->width > 0 && frame->width * NARROWEST_PARTS >= drawing->whole) {
            drawing->depth = MAXIMUM(drawing->depth, frame->depth);
            drawing->out->failed |= !VECTOR_PUSH(&drawing->frames, *frame);
        }
    }
}

static void add_row(struct drawing *drawing, const struct profile_row *row)
{
    const double left = drawing->open.items->width;
    size_t depth = 1;
    for (const char *name = row->stack; *name && !drawing->out->failed; depth++) {
        const size_t length = strcspn(name, ";");
        if (depth >= drawing->open.count || drawing->open.items[depth].name_length != length ||
            memcmp(drawing->open.items[depth].name, name, length) != 0) {
            close_frames(drawing, depth);
            drawing->out->failed |=
                !VECTOR_PUSH(&drawing->open, ((struct frame){name, length, depth, .left = left}));
        }
        name += length + (name[length] != '\0');
    }
    close_frames(drawing, depth);
    for (size_t i = 0; i < drawing->open.count; i++) {
        struct frame *frame = &drawing->open.items[i];
        frame->width += width_of(row);
        frame->after.weight += row->after.weight;
        frame->after.samples += row->after.samples;
        frame->before.weight += row->before.weight;
    }
}

static void put_text(struct drawing *drawing, const char *text, size_t length)
{
    drawing->name.length = drawing->clean.length = 0;
    weft_buffer_append(&drawing->name, text, length);
    weft_text_append_clean(&drawing->clean, drawing->name.failed ? "" : drawing->name.bytes,
                           WEFT_TEXT_FOR_TERMINAL);
    drawing->out->failed |= drawing->name.failed || drawing->clean.failed;
    for (size_t i = 0; i < drawing->clean.length; i++) {
        const char *at = drawing->clean.bytes + i;
        /* XML also has no U+FFFE and U+FFFF. */
        if (drawing->clean.length - i >= 3 && memcmp(at, "\xef\xbf", 2) == 0 &&
            (uint8_t)at[2] >= 0xbe) {
            weft_buffer_append_text(drawing->out, "?");
            i += 2;
        } else if (*at == '<' || *at == '>' || *at == '&') {
            weft_buffer_append_text(drawing->out, *at == '<'   ? "&lt;"
                                                  : *at == '>' ? "&gt;"
                                                               : "&amp;");
        } else {
            weft_buffer_append(drawing->out, at, 1);
        }
    }
}

/* Not by printf's %f, whose point follows the locale. */
static void put_percentage(struct buffer *out, double share, unsigned digits)
{
    const uint64_t unit = digits == 2 ? 100 : 100000;
    const uint64_t parts = (uint64_t)(MINIMUM(share, 1e9) * 100 * (double)unit + 0.5);
    weft_buffer_printf(out, "%" PRIu64 ".%0*" PRIu64 "%%", parts / unit, (int)digits, parts % unit);
}

static void put_weight(const struct drawing *drawing, uint64_t weight)
{
    weft_buffer_append_text(
        drawing->out,
        weft_quantity_format((int64_t)MINIMUM(weight, INT64_MAX),
                             drawing->profile->is_untimed ? WEFT_UNIT_COUNT : WEFT_UNIT_DURATION,
                             (char[WEFT_QUANTITY_BYTES]){0}));
}

static void put_figures(const struct drawing *drawing, const struct frame *frame)
{
    struct buffer *out = drawing->out;
    const double before = (double)frame->before.weight;
    const double after = (double)frame->after.weight;
    if (!drawing->profile->is_differential) {
        put_weight(drawing, frame->after.weight);
        weft_buffer_append_text(out, ", ");
        put_percentage(out, frame->width / drawing->whole, 2);
        return;
    }
    put_weight(drawing, frame->before.weight);
    weft_buffer_append_text(out, " before, ");
    put_weight(drawing, frame->after.weight);
    weft_buffer_append_text(out, before == 0      ? " after, new"
                                 : after < before ? " after, -"
                                                  : " after, +");
    if (before > 0) {
        put_percentage(out, (after < before ? before - after : after - before) / before, 2);
    }
}

/* A function keeps its colour from one picture to the next. Labels, such as [disk], are blue. */
static void put_colour(const struct drawing *drawing, const struct frame *frame)
{
    unsigned hash = 0;
    for (size_t i = 0; i < frame->name_length; i++) {
        hash = (hash * 31 + (uint8_t)frame->name[i]) % 65521;
    }
    unsigned red = 235 + hash % 20;
    unsigned green = 130 + hash / 20 % 90;
    unsigned blue = 70 + hash / 1800;
    if (drawing->profile->is_differential) {
        const uint64_t least = MINIMUM(frame->before.weight, frame->after.weight);
        const uint64_t most = MAXIMUM(frame->before.weight, frame->after.weight);
        green = 110 + (unsigned)(125 * (double)least / (double)MAXIMUM(most, 1));
        red = frame->after.weight < frame->before.weight ? green : 235 + 20 * (least < most);
        blue = frame->after.weight > frame->before.weight ? green : 235 + 20 * (least < most);
    } else if (frame->name_length > 0 && frame->name[frame->name_length - 1] == ']' &&
               *frame->name == '[') {
        red = 130 + hash % 30;
        green = 180 + hash / 30 % 30;
        blue = 240;
    }
    weft_buffer_printf(drawing->out, "#%02x%02x%02x", red, green, blue);
}

static void put_frame(struct drawing *drawing, const struct frame *frame)
{
    struct buffer *out = drawing->out;
    weft_buffer_append_text(out, "<svg x=\"");
    put_percentage(out, frame->left / drawing->whole, 5);
    weft_buffer_printf(out, "\" y=\"%zu\" width=\"",
                       HEAD_HEIGHT + (drawing->depth - frame->depth) * ROW_HEIGHT);
    put_percentage(out, frame->width / drawing->whole, 5);
    weft_buffer_printf(out, "\" height=\"%d\"><title>", ROW_HEIGHT - 1);
    put_text(drawing, frame->name, frame->name_length);
    weft_buffer_append_text(out, " (");
    put_figures(drawing, frame);
    weft_buffer_append_text(out, ")</title><rect width=\"100%\" height=\"100%\" fill=\"");
    put_colour(drawing, frame);
    weft_buffer_append_text(out, "\"/><text x=\"4\" y=\"13\">");
    put_text(drawing, frame->name, frame->name_length);
    weft_buffer_append_text(out, "</text></svg>\n");
}

static void put_page_head(struct drawing *drawing)
{
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    char text[BASE64_ENCODE_RAW_LENGTH(SHA256_DIGEST_SIZE) + 1] = "";
    sha256_init(&hash);
    sha256_update(&hash, strlen((const char *)weft_flame_script), weft_flame_script);
    sha256_digest(&hash, sizeof digest, digest);
    base64_encode_raw(text, sizeof digest, digest);
    weft_buffer_printf(drawing->out,
                       "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
                       "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                       "style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n<title>",
                       text);
    put_text(drawing, drawing->profile->title, strlen(drawing->profile->title));
    weft_buffer_append_text(drawing->out, "</title>\n<body>\n");
}

static void put_picture(struct drawing *drawing)
{
    struct buffer *out = drawing->out;
    const size_t height = HEAD_HEIGHT + (drawing->depth + 1) * ROW_HEIGHT + FOOT_HEIGHT;
    weft_buffer_printf(out,
                       "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%zu\" "
                       "font-family=\"sans-serif\" font-size=\"12\">\n"
                       "<style>#frames svg{cursor:pointer}#frames rect{stroke:#fff}"
                       "#frames svg:hover rect{stroke:#000}#frames .found rect{fill:#d060e0}"
                       "#frames .below{opacity:.5}#frames .away{display:none}</style>\n"
                       "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                       "<text x=\"4\" y=\"22\" font-size=\"17\">",
                       height);
    put_text(drawing, drawing->profile->title, strlen(drawing->profile->title));
    weft_buffer_printf(
        out,
        "</text>\n<foreignObject x=\"4\" y=\"%zu\" width=\"230\" height=\"26\">"
        "<input xmlns=\"http://www.w3.org/1999/xhtml\" id=\"search\" type=\"search\" "
        "aria-label=\"Search\" placeholder=\"Search (/)\" style=\"width:220px\"/></foreignObject>\n"
        "<text id=\"matches\" x=\"240\" y=\"%zu\">%s</text>\n"
        "<text id=\"details\" x=\"4\" y=\"%zu\">%s</text>\n<g id=\"frames\">\n",
        height - FOOT_HEIGHT + 4, height - FOOT_HEIGHT + 19,
        drawing->profile->is_differential ? "Red grew and blue shrank; a stack is as wide as "
                                            "the greater of its two figures."
                                          : "",
        height - 8,
        drawing->frames.count > 0 ? "Click a frame to zoom, and press Escape to go back."
                                  : "There are no stacks.");
    for (size_t left = drawing->frames.count; left > 0; left--) {
        put_frame(drawing, &drawing->frames.items[left - 1]);
    }
    weft_buffer_printf(out, "</g>\n<script><![CDATA[%s]]></script>\n</svg>\n",
                       (const char *)weft_flame_script);
}

void weft_profile_draw(const struct profile *profile, bool is_page, struct buffer *out)
{
    struct drawing drawing = {.profile = profile, .out = out};
    for (size_t i = 0; i < profile->rows.count; i++) {
        drawing.whole += width_of(&profile->rows.items[i]);
    }
    out->failed |=
        !VECTOR_PUSH(&drawing.open, ((struct frame){.name = "all", .name_length = strlen("all")}));
    for (size_t i = 0; !out->failed && i < profile->rows.count; i++) {
        add_row(&drawing, &profile->rows.items[i]);
    }
    close_frames(&drawing, 0);
    if (is_page) {
        put_page_head(&drawing);
    } else {
        weft_buffer_append_text(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    }
    put_picture(&drawing);
    VECTOR_RELEASE(&drawing.open);
    VECTOR_RELEASE(&drawing.frames);
    weft_buffer_release(&drawing.name);
    weft_buffer_release(&drawing.clean);
}
