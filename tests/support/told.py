"""Reads the text of a report."""


def sections(text: str) -> dict[str, list[str]]:
    """The lines under each heading, with single spaces."""
    found: dict[str, list[str]] = {}
    for line in text.splitlines():
        if line and not line.startswith(" "):
            lines = found.setdefault(line, [])
        elif line:
            lines.append(" ".join(line.split()))
    return found
