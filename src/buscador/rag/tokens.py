"""How many tokens a text takes, where the language model's own tokenizer is not at hand."""

import re

# A short run of letters, a run of spaces that a word can't take with it, or any other character.
_PIECES = re.compile(r"[A-Za-z]{1,4}| {2,4}|[^ ]")


def estimate_tokens(text: str) -> int:
    """Errs on the high side for prose, figures and tables. Each further byte of a character counts as half."""
    further = 0 if text.isascii() else len(text.encode(errors="replace")) - len(text)
    return _PIECES.subn("", text)[1] + (further + 1) // 2
