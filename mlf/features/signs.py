"""Short names that only capitals or symbols tell from other words: US, C++, .NET and R&D.

The tokenizer drops both. So each sign is first rewritten, in names and texts, as a word of its own.
"""

import re
from collections.abc import Sequence
from functools import cache

from mlf.features.languages import stop_list

# It ends a sign's word. It is a letter, so it stays in the word, and no language writes it.
MARK = "ʭ"

_LETTER = "0-9A-Za-zÀ-ɏ"
_ALONE = rf"(?<![{_LETTER}&].)"
_END = rf"(?![{_LETTER}+#&])"
# A sentence that starts with "A" is not about vitamin A.
_NO_FIRST_WORD = r"(?!(?<=[AI])(?:(?<![^\n].)|(?<=[.:?!] .)) )"
# US, U.S., NGOs and Nato. It starts with a set of letters, which `re` searches for fastest.
_CAPITALS = re.compile(
    rf"[A-Z]{_ALONE}{_NO_FIRST_WORD}(?:(?:\.[A-Z])+|[A-Z]{{1,3}}s?|[a-z]{{3}}|){_END}"
)
_ANY_CASE = re.compile(rf"(?i)[a-z]{_ALONE}(?:(?:\.[a-z])+|[a-z]{{0,3}}){_END}")
_WITH_SYMBOLS = re.compile(
    rf"(?<![{_LETTER}])(?:[A-Za-z]+(?:\+\+|[+#](?!\d))|\.[A-Za-z]+|[A-Za-z] & [A-Za-z]"
    rf"|[A-Za-z]{{1,2}}&[A-Za-z]{{1,2}})(?![A-Za-z])"
)
_LEADING_DOT = re.compile(rf"\.(?<![{_LETTER}].)[A-Za-z]")
_SPELT = str.maketrans("+#&.", "1234")


def signs_among(names: Sequence[str]) -> tuple[str, ...]:
    """Return the signs, in capitals."""
    is_cased = any(name != name.upper() for name in names)
    # Capitals tell nothing in a heading such as OIL AND GAS, or where all names have them.
    quiet = "\n".join(name for name in names if not _is_shouted(name))
    letters = {_initials(own) for own in _CAPITALS.findall(quiet) if own[:2].isupper()}
    symbols = set(map(_with_symbols, _WITH_SYMBOLS.findall("\n".join(names))))
    return tuple(sorted(symbols | (letters if is_cased else letters & _function_words())))


class Signs:
    def __init__(self, signs: Sequence[str]) -> None:
        self._words = {sign: sign.lower().translate(_SPELT) + MARK for sign in signs}
        self._has_symbols = not all(map(str.isalpha, signs))
        # These count in a text that is all in one case too. US and WHO need their capitals.
        self._rare_words = {x: self._words[x] for x in signs if x not in _function_words()}

    def in_name(self, name: str) -> str:
        def word(found: re.Match[str]) -> str:
            is_sign = found[0][:2].isupper() and (sign := _initials(found[0])) in self._words
            return f" {self._words[sign]} " if is_sign else found[0]

        spelt = self._symbols(name)
        return spelt if _is_shouted(name) else _CAPITALS.sub(word, spelt)

    def in_text(self, text: str) -> str:
        """A sign in letters also stays the word that it spells, which another name may have."""
        if not self._words:
            return text
        is_one_case = text.islower() or (text.isupper() and len(text.split(maxsplit=3)) > 3)
        pattern, words = (_ANY_CASE, self._rare_words) if is_one_case else (_CAPITALS, self._words)

        def both(found: re.Match[str]) -> str:
            own = self._words if "." in found[0] else words
            word = own.get(_initials(found[0].upper() if is_one_case else found[0]))
            return f" {found[0].replace('.', '')} {word} " if word else found[0]

        return pattern.sub(both, self._symbols(text))

    def shown(self, word: str) -> str:
        return next((sign for sign, own in self._words.items() if own == word), word)

    def _symbols(self, text: str) -> str:
        def word(found: re.Match[str]) -> str:
            own = self._words.get(_with_symbols(found[0]))
            return f" {own} " if own else found[0]

        may_have = "+" in text or "#" in text or "&" in text or _LEADING_DOT.search(text)
        return _WITH_SYMBOLS.sub(word, text) if may_have and self._has_symbols else text


@cache
def _function_words() -> set[str]:
    return {word.upper() for word in stop_list("auto", "en") if len(word) > 1}


def _is_shouted(name: str) -> bool:
    return name.isupper() and len(re.findall(r"\w\w+", name)) > 1


def _initials(written: str) -> str:
    """Return US for U.S., NGO for NGOs, and NATO for Nato."""
    if written[:2].isupper():
        return written.removesuffix("s").replace(".", "")
    return written.upper()


def _with_symbols(written: str) -> str:
    return written.upper().replace(" ", "")
