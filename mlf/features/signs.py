"""Short names that only capitals or symbols tell from other words: US, C++, .NET and R&D.

The tokenizer drops both. So each sign is first rewritten, in names and texts, as a word of its own.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from mlf.features.languages import stop_list
from mlf.parts import Part

# It ends a sign's word. It is a letter, so it stays in the word, and no language writes it.
MARK = "ʭ"

_LETTER = "0-9A-Za-zÀ-ɏ"
_ALONE = rf"(?<![{_LETTER}&].)"
_END = rf"(?![{_LETTER}+#&])"
# US, U.S., NGOs and Nato. It starts with a set of letters, which `re` searches for fastest.
_CAPITALS = re.compile(rf"[A-Z]{_ALONE}(?:(?:\.[A-Z])+|[A-Z]{{1,3}}s?|[a-z]{{3}}|){_END}")
_ANY_CASE = re.compile(rf"(?i)[a-z]{_ALONE}(?:(?:\.[a-z])+|[a-z]{{0,3}}){_END}")
_WITH_SYMBOLS = re.compile(
    rf"(?<![{_LETTER}])(?:[A-Za-z]+(?:\+\+|[+#](?!\d))|\.[A-Za-z]+|[A-Za-z] & [A-Za-z]"
    rf"|[A-Za-z]{{1,2}}&[A-Za-z]{{1,2}})(?![A-Za-z])"
)
_HAS_SYMBOLS = re.compile(rf"[+#&.](?:(?<!\.)|(?<![{_LETTER}].)[A-Za-z])")
_SPELT = str.maketrans("+#&.", "1234")


@dataclass(frozen=True, eq=False)
class Signs(Part, kind="signs"):
    """The signs among a vocabulary's names, in capitals."""

    known: tuple[str, ...] = ()
    # Those that are also function words, as US and WHO are. Only capitals among small letters
    # make these signs. The others count too in a text that is all in one case.
    common: tuple[str, ...] = ()

    @classmethod
    def among(cls, names: Sequence[str]) -> "Signs":
        function_words = {word.upper() for word in stop_list("auto", "en") if len(word) > 1}
        is_cased = not all(name == name.upper() for name in names)
        known = set()
        for name in names:
            known.update(map(_with_symbols, _WITH_SYMBOLS.findall(name)))
            # Capitals tell nothing in a heading such as OIL AND GAS, or where all names have them.
            if not _is_shouted(name):
                own = {_initials(x) for x in _CAPITALS.findall(name) if x[:2].isupper()}
                known |= own if is_cased else own & function_words
        return cls(tuple(sorted(known)), tuple(sorted(known & function_words)))

    def in_name(self, name: str) -> str:
        def word(found: re.Match[str]) -> str:
            is_sign = found[0][:2].isupper() and (sign := _initials(found[0])) in self._words
            return f" {self._words[sign]} " if is_sign else found[0]

        spelt = self._symbols(name)
        return spelt if _is_shouted(name) else _CAPITALS.sub(word, spelt)

    def in_text(self, text: str) -> str:
        """A sign in letters also stays the word that it spells, which another name may have."""
        if not self.known:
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

        may_have = self._has_symbols and _HAS_SYMBOLS.search(text)
        return _WITH_SYMBOLS.sub(word, text) if may_have else text

    @cached_property
    def _words(self) -> dict[str, str]:
        return {sign: sign.lower().translate(_SPELT) + MARK for sign in self.known}

    @cached_property
    def _rare_words(self) -> dict[str, str]:
        return {sign: word for sign, word in self._words.items() if sign not in self.common}

    @cached_property
    def _has_symbols(self) -> bool:
        return not all(map(str.isalpha, self.known))


def _is_shouted(name: str) -> bool:
    return name.isupper() and len(re.findall(r"\w\w+", name)) > 1


def _initials(written: str) -> str:
    """Return US for U.S., NGO for NGOs, and NATO for Nato."""
    if written[:2].isupper():
        return written.removesuffix("s").replace(".", "")
    return written.upper()


def _with_symbols(written: str) -> str:
    return written.upper().replace(" ", "")
