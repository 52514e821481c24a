"""The formulas of a docstring, which are plain text for `help`, in LaTeX for the site.

Letters are symbols, and longer words are text. `_` and `^` take one word, or what is in brackets.
`<a, b>` is an inner product, `a * b` is taken entry by entry, and two spaces are a wide gap.
"""

import re
import textwrap
import unicodedata

OPERATORS = "argmin|min|max|inf|log|exp|sin|cos|diag|sign|relu|span|Tr"
SIGNS = {
    "<=": r"\le ",
    ">=": r"\ge ",
    "...": r"\dots ",
    " * ": r"\odot ",
    "‖": r"\Vert ",
    "{": r"\{",
    "}": r"\}",
    "#": r"\#",
}
SCRIPTS = {"Jc": "J^c", "inf": r"\infty"}  # Jc is the complement of J
# A name such as head_error is one word, while margins_i has a subscript.
WORD = r"[A-Za-z]{2,}(?:_[a-z]{2,})*"
TOKEN = re.compile(
    rf"""(?P<sign>{"|".join(map(re.escape, SIGNS))})
    |(?P<taker>[_^√])
    |(?P<opening><(?=\S))|(?P<closing>(?<=\S)>)
    |(?P<star>\*(?P<power_follows>(?=[\^²]))?)
    |(?P<lowered>[₀-₉₊]+)|(?P<raised>[²¹⁻⁺ᵀ]+)
    |(?P<hatted>.\u0302)
    |(?P<sum>sum(?=_))
    |(?P<operator>(?:{OPERATORS})\b)
    |(?P<word>{WORD})
    |(?P<gap>\ {{2,}})
    |(?P<space>(?<=[^-+=<>/≈≲·(])\ (?=[^-+=/≈≲·<>]|<[^ =]))
    |.""",
    re.VERBOSE,
)
ARGUMENT = re.compile(r"\|[^|]*\||[A-Za-z0-9]+(?:_[a-z]{2,})*'?|\w")
LITERAL_BLOCK = re.compile(r"::\n\n((?: {4}.*(?:\n|$))+)")

# In a sentence, a formula is a run of terms. A term has no word, except within brackets.
BRACKETED = r"‖[^‖]+‖|<[^<>=\s][^<>]*>|\[[^][]*\]|\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
LETTER = r"(?<![A-Za-z])(?![aA]\s+[a-z]{2})[A-Za-z](?![A-Za-z])"  # but not the article
SYMBOL = r"[^\x00-\x7f–‖]|\d|[*^/]|(?<=q)'|_[A-Za-z0-9]+|_(?=\()"
FUNCTION = rf"(?:{OPERATORS})(?![a-z]|_[a-z]{{2}})|[a-z]+(?=\[)"  # but not min_norm
TERM = rf"-?(?:{BRACKETED}|{FUNCTION}|{LETTER}|{SYMBOL})+"
RELATION = r"<=|>=|[-+=<>/]"
RUN = rf"(?<![\w'-]){TERM}(?:\s+(?:(?:{RELATION})\s+(?:{TERM}|[a-z]+|\.\.\.)|{TERM}))*(?!\w)"
NO_SENTENCE = [
    r"::\n\n(?: {4}[^\n]*\n?)+",  # a literal block
    r"^>>>.*?(?:\n\n|\Z)",  # an example
    r"^\S[^\n]*(?=\n {4})|^\S[^\n]* : [^\n]*",  # the name and the type of a field
    r'`[^`]+`|"[^"]*"',  # a name or a quote
]
PROSE = re.compile(
    "|".join([r"``(?P<literal>.*?)``", *NO_SENTENCE, f"(?P<run>{RUN})"]), re.DOTALL | re.MULTILINE
)
# Without one of these a run, such as "q = 2", reads as well in plain text.
NEEDS_TYPESETTING = re.compile(r"[_^‖√ᵀ]|\w\*|<=|>=|<\S")
# A formula with bars is written as a literal, which is otherwise code.
IS_NO_CODE = re.compile(r"[|^‖ᵀβ]")


def typeset(docstring):
    """Each literal block becomes a `math` directive, and each formula in a sentence a role."""

    def role(match):
        run, literal = match["run"] or "", match["literal"] or ""
        if NEEDS_TYPESETTING.search(run) or IS_NO_CODE.search(literal):
            return f":math:`{latex(' '.join((run or literal).split())).strip()}`"
        return match[0]

    def directive(match):
        rows = []
        for line in textwrap.dedent(match[1]).splitlines():
            indent = r"\qquad " if line.startswith(" ") else ""
            rows.append(f"   & {indent}{latex(line.strip())}")
        body = " \\\\\n".join(rows)
        return f":\n\n.. math::\n\n   \\begin{{aligned}}\n{body}\n   \\end{{aligned}}\n"

    return LITERAL_BLOCK.sub(directive, PROSE.sub(role, docstring))


def latex(line):
    parts, place = [], 0
    while token := TOKEN.match(line, place):
        place = token.end()
        if token["taker"]:
            argument, place = argument_at(line, place)
            parts.append((r"\sqrt" if token[0] == "√" else token[0]) + f"{{{argument}}}")
        else:
            parts.append(translated(token))
    return "".join(parts)


def argument_at(line, start):
    """What a subscript, a power or a root applies to, in LaTeX, and the place where it ends."""
    if line[start] == "(":
        end = next(
            end
            for end in range(start + 1, len(line) + 1)
            if line.count("(", start, end) == line.count(")", start, end)
        )
        return latex(line[start + 1 : end - 1]), end
    text = ARGUMENT.match(line, start)[0]
    end = start + len(text)
    if text in SCRIPTS:
        return SCRIPTS[text], end
    return (text if len(text) <= 2 else latex(text)), end  # "ij" is two indices, and no word


def translated(token):
    text = token[0]
    match token.lastgroup:
        case "sign":
            return SIGNS[text]
        case "opening":
            return r"\langle "
        case "closing":
            return r"\rangle "
        case "star":
            return "^*" if token["power_follows"] is None else "^*{}"
        case "lowered":
            return f"_{{{unicodedata.normalize('NFKC', text)}}}"
        case "raised":
            return "^{" + unicodedata.normalize("NFKC", text).replace("T", r"\top") + "}"
        case "hatted":
            return rf"\hat {text[0]}"
        case "sum":
            return r"\sum\nolimits"
        case "operator":
            return rf"\operatorname{{{text}}}"
        case "word":
            return r"\mathrm{" + text.replace("_", r"\_") + "}"
        case "gap":
            return r"\quad "
        case "space":
            is_by_a_word = re.search(
                r"[a-z]{2} | [a-z]{2}", token.string[max(token.start() - 2, 0) : token.end() + 2]
            )
            return r"\ " if is_by_a_word else ""
    return text
