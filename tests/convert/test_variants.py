"""Variants in CTF 2, as Trace Compass needs them."""

import json

from support.scene import write_service


def variants_in(value, members=()):
    """Each with the members of the structure around it."""
    if isinstance(value, dict):
        if value.get("type") == "variant":
            yield value, members
        members = value.get("member-classes", members)
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from variants_in(part, members)


def test_each_option_is_named_like_its_label(weft, copy, tmp_path):
    original = write_service(tmp_path / "in", 3, {}, {}) / "client"
    folder = copy("ctf2", original)
    fragments = [json.loads(text) for text in (folder / "metadata").read_text().split("\x1e")[1:]]
    names = set()
    for variant, members in variants_in(fragments):
        [selector] = [member["field-class"] for member in members
                      if member["name"] == variant["selector-field-location"]["path"][-1]]
        for option in variant["options"]:
            assert selector["mappings"][option["name"]] == option["selector-field-ranges"]
            names.add(option["name"])
    assert "_ipv4" in names

    options = "print", "--format", "jsonl", "--filter", "has(network_header.ipv4.saddr)"
    expected = weft(*options, original).stdout
    assert expected and weft(*options, folder).stdout == expected
    assert weft(*options, copy("ctf2", folder)).stdout == expected
    assert weft(*options, copy("ctf", folder)).stdout == expected
