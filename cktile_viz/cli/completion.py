"""Shell completion for FILE arguments. typer completes the commands and options itself."""

import os

from cktile_viz.gallery import PREFIX, gallery_names


def complete_file(incomplete: str) -> list[str]:
    """Completes gallery names. If this returns nothing, the shell completes paths."""
    return [PREFIX + name for name in gallery_names()] if incomplete.startswith(PREFIX) else []


def complete_after_a_colon() -> list[str] | None:
    """Bash splits `gallery:NAME` into three words, and expects completions of the last only."""
    words = os.environ.get("COMP_WORDS", "").split()[: int(os.environ.get("COMP_CWORD", 0)) + 1]
    if "".join(words[-2:]) == PREFIX and len(words) > int(os.environ["COMP_CWORD"]):
        return gallery_names()
    if "".join(words[-3:-1]) == PREFIX:
        return [name for name in gallery_names() if name.startswith(words[-1])]
    return None
