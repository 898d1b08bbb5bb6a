"""Text to words."""

import re
import unicodedata

# Python's \w leaves out combining marks, which would cut Hindi or Thai words into pieces.
_MARKS = "".join(
    chr(code) for code in range(0x300, 0x1B00) if unicodedata.category(chr(code)).startswith("M")
)
_WORD = re.compile(rf"(?:[^\W_]|[{_MARKS}])+")
_ASCII_WORDS = bytes(
    ord(chr(code).lower() if code < 128 and chr(code).isalnum() else " ") for code in range(256)
)


def words(text: str) -> list[str]:
    """Return the runs of letters and digits, after NFKC and case folding. Accents stay."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
