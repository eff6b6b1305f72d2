"""Escaping of user text for LaTeX: it compiles with only the base fonts, and is never read as a command."""

import unicodedata
from itertools import batched

_CHARACTERS_PER_LINE_BREAK = 24
_SAFE_PUNCTUATION = frozenset(".,:;()+-=/*?!@[]<>| ")
# The typewriter font has its upright quote and its grave accent at other positions than ASCII does.
_TYPEWRITER_GLYPH_POSITIONS = {"'": 13, "`": 18}

_ACCENT_COMMANDS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}

# fmt: off
_MATH_SYMBOLS = {
    "α": r"\alpha", "β": r"\beta", "γ": r"\gamma", "δ": r"\delta", "ε": r"\epsilon", "ζ": r"\zeta",
    "η": r"\eta", "θ": r"\theta", "ι": r"\iota", "κ": r"\kappa", "λ": r"\lambda", "μ": r"\mu",
    "ν": r"\nu", "ξ": r"\xi", "π": r"\pi", "ρ": r"\rho", "ς": r"\varsigma", "σ": r"\sigma",
    "τ": r"\tau", "φ": r"\phi", "χ": r"\chi", "ψ": r"\psi", "ω": r"\omega", "\N{MICRO SIGN}": r"\mu",
    "Γ": r"\Gamma", "Δ": r"\Delta", "Θ": r"\Theta", "Λ": r"\Lambda", "Σ": r"\Sigma", "Φ": r"\Phi",
    "Ω": r"\Omega", "°": r"^\circ", "¹": "^1", "²": "^2", "³": "^3", "⁻": "^-",
    "±": r"\pm", "×": r"\times", "·": r"\cdot", "−": "-", "≤": r"\le", "≥": r"\ge",
}
# fmt: on


def escape_latex(text: str) -> str:
    r"""Return `text` in typewriter type, the only base font with all of ASCII. Long text can break lines.

    For characters outside the base fonts, the document must define \hanzi (those of GB 2312) and \rare
    (all others). Both take the character and its hexadecimal code point.
    """
    escaped_characters = map(_escape_character, unicodedata.normalize("NFC", text))
    chunks = map("".join, batched(escaped_characters, _CHARACTERS_PER_LINE_BREAK, strict=False))
    return r"\texttt{" + "\\allowbreak{}%\n".join(chunks) + "}"


def _escape_character(character: str) -> str:
    if not character.isprintable():
        return " "
    if character.isascii():
        if character.isalnum() or character in _SAFE_PUNCTUATION:
            return character
        glyph_position = _TYPEWRITER_GLYPH_POSITIONS.get(character, ord(character))
        return rf"{{\symbol{{{glyph_position}}}}}"
    if character in _MATH_SYMBOLS:
        return rf"\ensuremath{{{{{_MATH_SYMBOLS[character]}}}}}"

    base, *marks = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(marks) == 1 and marks[0] in _ACCENT_COMMANDS:
        return rf"\{_ACCENT_COMMANDS[marks[0]]}{{{base}}}"
    compatibility_form = unicodedata.normalize("NFKC", character)
    if compatibility_form != character:  # such as ℃, or a full-width bracket
        return "".join(map(_escape_character, compatibility_form))
    command = "hanzi" if character.encode("gb2312", "ignore") else "rare"
    return rf"\{command}{{{character}}}{{{ord(character):04X}}}"
