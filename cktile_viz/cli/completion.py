"""What the shell is offered beyond the commands and options, which typer completes itself."""

import os

from cktile_viz.gallery import PREFIX, gallery_names


def complete_file(incomplete: str) -> list[str]:
    """Offered nothing, the shell completes paths."""
    return [PREFIX + name for name in gallery_names()] if incomplete.startswith(PREFIX) else []


def complete_after_a_colon() -> list[str] | None:
    """Bash cuts `gallery:NAME` into three words, and wants only the last completed."""
    words = os.environ.get("COMP_WORDS", "").split()[: int(os.environ.get("COMP_CWORD", 0)) + 1]
    if "".join(words[-2:]) == PREFIX and len(words) > int(os.environ["COMP_CWORD"]):
        return gallery_names()
    if "".join(words[-3:-1]) == PREFIX:
        return [name for name in gallery_names() if name.startswith(words[-1])]
    return None
