"""A Sphinx extension that typesets plain-text formulas as MathML.

Docstrings and pages write ‖X'λ‖_q' and Σ^(1/2), so that they read well in `help()` and in the
repository. Browsers draw MathML themselves, so the site needs no script or font.
"""

import re
from html import escape

from docutils import nodes
from sphinx.util import logging

LETTER = "[A-Za-zΑ-ωℓ𝒜ℬ]"
# After a single letter or a closing bracket; snake_case has longer words on one side.
SCRIPT = r"[_^](?:\((?:[^()]|\([^()]*\))*\)|q['′]|"
SCRIPT += r"[-−]?(?:[A-Za-z0-9Α-ω]{1,3}(?![A-Za-z0-9_])ᶜ?|(?<=r_)ridge|[∞*½]))"
IS_FORMULA = re.compile(rf"[Α-ω‖√𝒜ℬ∫⟨₊^]|(?:(?<![^\W\d])\w|[)*̂]){SCRIPT}|(?<!\w)[ℓdk]\*")
HYPHENATED = re.compile(r"[^‖^_]*(\w-[a-z]{2}|[a-z]{2}-\w)[^‖^_]*")
NAMES = "argmin|argmax|min|max|log|exp|sign|Tr|inf|alpha|diag|span|relu|arccos"
# These belong to a formula if they stand beside one.
JOINS = re.compile(
    r"(?!--)[-−+*=<>≤≥≈~/×∓∈→|∞(){}\[\]\d.,']+|[a-z]+\(\w\S*|"
    rf"[-−(<|]*(?:[B-HJ-Zb-z]|{NAMES})(?![A-Za-z]|-[a-z]{{2}})\S*"
)
ATOM = re.compile(rf"{SCRIPT}|[₀-₉ᵢ]+|[⁻⁰¹²³⁴-⁹ᵀᶜ]+|\d+(?:\.\d+)?|[A-Za-z]+|<=|>=|{LETTER}̂?|\s+|.")
SMALL = str.maketrans("₀₁₂₃₄₅₆₇₈₉ᵢ⁻⁰¹²³⁴⁵⁶⁷⁸⁹ᵀᶜ", "0123456789i−0123456789Tc")
SIGNS = {"<=": "≤", ">=": "≥", "-": "−", "'": "′", "*": "∗", "inf": "∞"}


def mathml(text):
    """Each item is [base, subscript, superscript]."""
    items = []
    for match in ATOM.finditer(re.sub(r"<([^<>=]+,[^<>=]+)>", r"⟨\1⟩", text)):
        atom, after = match[0], match.string[match.start() - 1 : match.start()]
        script = None
        if len(atom) > 1 and atom[0] in "_^":
            script = 1 + (atom[0] == "^"), atom[2:-1] if atom[1] == "(" else atom[1:]
        elif atom.translate(SMALL) != atom:
            script = 1 + (atom[0] not in "₀₁₂₃₄₅₆₇₈₉ᵢ"), atom.translate(SMALL)
        elif atom in "*'′" and re.fullmatch(rf"{LETTER}|[̂ᶜ]", after):
            script = 2, atom
        if script and items:
            items[-1][script[0]] += mathml(script[1].replace("Jc", "Jᶜ"))
        else:
            items.append([element(atom), "", ""])
    return "".join(scripted(*item) for item in items)


def element(atom):
    atom = SIGNS.get(atom, atom)
    if atom.isspace():
        return '<mspace width="0.25em"></mspace>'
    if atom.endswith("̂"):
        return f'<mover accent="true"><mi>{atom[0]}</mi><mo>^</mo></mover>'
    if atom[0].isalnum():
        tag = "mi" if atom[0].isalpha() else "mn"
        return f"<{tag}>{atom}</{tag}>"
    return f'<mo lspace="0" rspace="0" stretchy="false">{escape(atom)}</mo>'


def scripted(base, low, high):
    tag = f"m{'sub' * bool(low)}{'sup' * bool(high)}"
    rows = "".join(f"<mrow>{each}</mrow>" for each in (low, high) if each)
    return f"<{tag}>{base}{rows}</{tag}>" if rows else base


def pieces(text):
    """Text and formulas in turn. A formula ends at a line's end, and leaves its full stop out."""
    words = re.split(r"( +|\n)", text)
    inside = [bool(IS_FORMULA.search(w)) and not HYPHENATED.fullmatch(w) for w in words]
    for i, step in [(i, 2) for i in range(len(words))] + [(i, -2) for i in range(len(words))[::-1]]:
        j = i + step
        if inside[i] and not i % 2 and 0 <= j < len(words) and words[(i + j) // 2] != "\n":
            ended = words[min(i, j)].endswith((".", ":", ";"))
            if not ended and (inside[j] or JOINS.fullmatch(words[j])):
                inside[j] = inside[(i + j) // 2] = True
    marked = "".join(f"\0{w}\0" if m else w for w, m in zip(words, inside, strict=True))
    return re.sub(r"([.,:;])\0", "\0\\1", marked.replace("\0\0", "")).split("\0")


def typeset(app, doctree, docname):
    verbatim = nodes.literal, nodes.FixedTextElement, nodes.raw, nodes.title
    for emphasis in doctree.findall(nodes.emphasis):
        if "‖" in emphasis.astext():
            message = f"Markdown took two subscripts for emphasis; escape one: {emphasis.astext()}"
            logging.getLogger(__name__).warning(message, location=emphasis)
    for text in list(doctree.findall(nodes.Text)):
        ancestor = text.parent
        while ancestor is not None and not isinstance(ancestor, (*verbatim, nodes.paragraph)):
            ancestor = ancestor.parent
        if not isinstance(ancestor, nodes.paragraph) or len(parts := pieces(text.astext())) == 1:
            continue
        displayed = isinstance(ancestor.parent, nodes.block_quote)
        news = []
        for i, part in enumerate(parts):
            html = f"<math>{mathml(part)}</math>" if i % 2 else escape(part)
            news.append(
                nodes.raw("", html.replace("\n", "<br>" if displayed else "\n"), format="html")
            )
        text.parent.replace(text, news)


def escape_markup(app, what, name, obj, options, lines):
    """To reStructuredText, β* opens an emphasis, |x| a substitution and coef_ a link."""
    for i, line in enumerate(lines):
        if line == "Examples":
            break
        if not line.startswith("*"):  # a parameter, such as **params
            lines[i] = re.sub(
                r"`+[^`]*`+|([*|]|(?<=\w)_(?!\w))", lambda m: f"\\{m[1]}" if m[1] else m[0], line
            )


def setup(app):
    app.connect("autodoc-process-docstring", escape_markup, priority=100)
    app.connect("doctree-resolved", typeset)
    return {"parallel_read_safe": True}
